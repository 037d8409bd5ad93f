import { createContext } from "preact";

export interface Session {
  /** Shows the sign-in form in the place of the view. */
  askForToken: () => void;
}

export const SessionContext = createContext<Session>({ askForToken: () => undefined });
