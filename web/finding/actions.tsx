/** Answering a regression. Acknowledging takes one tap; what silences it asks first. */
import type { VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

import type { Query } from "../address";
import { ask, asRefusal, type Refusal } from "../api/client";
import type { Action, Finding } from "../api/types";
import { forgetAnswers } from "../api/use_answer";
import { Segments } from "../parts/controls";
import { Failure } from "../parts/loaded";
import { recall, remember } from "../storage";
import { DONE } from "./feedback";

const FORMS = {
  mute: {
    button: "Mute",
    title: "Mute this regression",
    text: "Nobody is alerted meanwhile. If it is still open then, it fires again.",
  },
  expected: {
    button: "Expected",
    title: "Mark as expected",
    text: "The cost is real and accepted. The alert ends, and the data set records this.",
  },
  false_alarm: {
    button: "False alarm",
    title: "Mark as a false alarm",
    text: "There is no such regression. The alert ends, and the data set records this.",
  },
};
const MUTES = [
  ["1h", "1 hour"],
  ["8h", "8 hours"],
  ["1d", "1 day"],
  ["7d", "7 days"],
] as const;

type FormAction = keyof typeof FORMS;

interface FormProps {
  action: FormAction;
  error: Refusal | null;
  onSend: (query: Query) => void;
  onClose: () => void;
}

function Form({ action, error, onSend, onClose }: FormProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [span, setSpan] = useState("8h");
  const titleId = useId();

  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);

  const submit = (event: SubmitEvent): void => {
    const fields = Object.fromEntries(new FormData(event.target as HTMLFormElement)) as Record<
      "by" | "note",
      string
    >;
    event.preventDefault();
    remember("name", fields.by.trim(), "device");
    onSend({ note: fields.note.trim(), for: action === "mute" ? span : null });
  };
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <form onSubmit={submit}>
        <h2 id={titleId}>{FORMS[action].title}</h2>
        <p class="note">{FORMS[action].text}</p>
        {action === "mute" && (
          <Segments label="For how long" options={MUTES} value={span} onChange={setSpan} />
        )}
        <label class="field">
          Why (optional)
          <input name="note" maxLength={500} autocomplete="off" />
        </label>
        <label class="field">
          Your name (optional)
          <input name="by" maxLength={60} defaultValue={recall("name")} autocomplete="name" />
        </label>
        {error && <Failure error={error} />}
        <div class="tools">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button type="submit" class="primary">
            {action === "mute" ? "Mute" : FORMS[action].title}
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function Actions({ finding, onChange }: { finding: Finding; onChange: () => void }): VNode {
  const [form, setForm] = useState<FormAction | null>(null);
  const [error, setError] = useState<Refusal | null>(null);
  const [news, setNews] = useState("");
  const isSending = useRef(false);

  const send = async (action: Action, query: Query = {}): Promise<void> => {
    if (isSending.current) return;
    isSending.current = true;
    setError(null);
    try {
      await ask(
        "feedback",
        { id: finding.id, action, by: recall("name"), ...query },
        { method: "POST" },
      );
      forgetAnswers();
      setForm(null);
      setNews(DONE[action]);
      onChange();
    } catch (cause) {
      setError(asRefusal(cause));
    }
    isSending.current = false;
  };
  const isOpen = finding.state === "open";
  const offered: FormAction[] = isOpen
    ? ["mute", "expected", "false_alarm"]
    : ["expected", "false_alarm"];
  return (
    <div class="actions" role="group" aria-label="Actions">
      {error && !form && <Failure error={error} lead="Nothing was changed." />}
      <div class="tools">
        {(isOpen || finding.feedback) && (
          <button
            type="button"
            class={finding.feedback ? "" : "primary"}
            onClick={() => void send(finding.feedback ? "clear" : "acknowledge")}
          >
            {finding.feedback ? "Undo" : "Acknowledge"}
          </button>
        )}
        {offered.map((action) => (
          <button
            key={action}
            type="button"
            aria-haspopup="dialog"
            onClick={() => {
              setError(null);
              setForm(action);
            }}
          >
            {FORMS[action].button}
          </button>
        ))}
      </div>
      <span class="unseen" role="status">
        {news}
      </span>
      {form && (
        <Form
          action={form}
          error={error}
          onSend={(query) => void send(form, query)}
          onClose={() => setForm(null)}
        />
      )}
    </div>
  );
}
