/** What the browser remembers for this collector. A browser may refuse; then it lasts for the visit. */
import { ROOT } from "./address";

type Name = "token" | "name";

const visit = new Map<Name, string>();
const keyOf = (name: Name): string => `stackshift ${name} ${ROOT}`;

export function recall(name: Name): string {
  try {
    return (
      visit.get(name) ??
      sessionStorage.getItem(keyOf(name)) ??
      localStorage.getItem(keyOf(name)) ??
      ""
    );
  } catch {
    return "";
  }
}

/** An empty value forgets it. */
export function remember(name: Name, value: string, scope: "tab" | "device"): void {
  try {
    sessionStorage.removeItem(keyOf(name));
    localStorage.removeItem(keyOf(name));
    if (value) (scope === "tab" ? sessionStorage : localStorage).setItem(keyOf(name), value);
  } catch {
    visit.set(name, value);
  }
}
