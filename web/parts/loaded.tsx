/** What stands in the place of an answer that is on its way, or that failed. */
import type { ComponentChildren, VNode } from "preact";
import { useContext } from "preact/hooks";

import type { Refusal } from "../api/client";
import { SessionContext } from "../api/session";
import type { Answer } from "../api/use_answer";
import { sentence } from "../format";
import { Prose } from "./layout";

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <p class="empty">{children}</p>;
}

interface FailureProps {
  error: Refusal;
  lead?: string;
  retry?: () => void;
}

export function Failure({ error, lead, retry }: FailureProps): VNode {
  const { askForToken } = useContext(SessionContext);
  const needsToken =
    error.status === 401 || (error.status === 403 && error.message.includes("token"));
  const mayPass = !error.status || error.status >= 429;
  return (
    <div class="notice worse" role="alert">
      <p>
        {lead && <strong>{lead} </strong>}
        <Prose text={sentence(error.message)} />
      </p>
      {needsToken && (
        <button type="button" onClick={askForToken}>
          Use another token
        </button>
      )}
      {mayPass && retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

interface LoadedProps<Value> {
  answer: Answer<Value>;
  children: (value: Value) => ComponentChildren;
}

export function Loaded<Value>({ answer, children }: LoadedProps<Value>): VNode {
  const { value, error, isLoading, reload } = answer;
  if (value !== undefined) {
    return (
      <div class="loaded" aria-busy={isLoading}>
        {error && <Failure error={error} lead="This may be out of date." retry={reload} />}
        {children(value)}
      </div>
    );
  }
  if (error?.status === 404)
    return (
      <Empty>
        <Prose text={sentence(error.message)} />
      </Empty>
    );
  if (error) return <Failure error={error} retry={reload} />;
  return <div class="skeleton" role="status" aria-label="Loading" aria-busy="true" />;
}
