import type { VNode } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";

import type { Query } from "../address";
import { asRefusal, download } from "../api/client";
import { sentence } from "../format";

const TYPING_PAUSE_MS = 200;

/** Pairs of a value and its label. */
export type Options = readonly (readonly [string, string])[];

interface ChoiceProps {
  label: string;
  options: Options;
  value: string;
  onChange: (value: string) => void;
}

export function Segments({ label, options, value, onChange }: ChoiceProps): VNode {
  return (
    <div class="segments" role="group" aria-label={label}>
      {options.map(([key, text]) => (
        <button key={key} type="button" aria-pressed={key === value} onClick={() => onChange(key)}>
          {text}
        </button>
      ))}
    </div>
  );
}

/** A value from the address that is not among the options is shown all the same. */
export function Select({ label, options, value, onChange }: ChoiceProps): VNode {
  const id = useId();
  const all = options.some(([key]) => key === value)
    ? options
    : [...options, [value, value] as const];
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {all.map(([key, text]) => (
          <option key={key} value={key}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

/** Reports its text once typing pauses. The key "/" leads to the first one of a view. */
export function Search({ label, value, onChange }: Omit<ChoiceProps, "options">): VNode {
  const [text, setText] = useState(value);
  const timer = useRef<number>();

  useEffect(() => {
    if (timer.current === undefined) setText(value);
  }, [value]);
  useEffect(() => () => clearTimeout(timer.current), []);

  const type = (typed: string): void => {
    setText(typed);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      timer.current = undefined;
      onChange(typed);
    }, TYPING_PAUSE_MS);
  };
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={text}
      autocapitalize="off"
      autocomplete="off"
      spellcheck={false}
      onInput={(event) => type(event.currentTarget.value)}
    />
  );
}

export function Command({ text }: { text: string }): VNode {
  const [label, setLabel] = useState("Copy");
  const block = useRef<HTMLPreElement>(null);

  // Browsers offer no clipboard to a page that came over plain HTTP.
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setLabel("Copied");
    } catch {
      if (block.current) getSelection()?.selectAllChildren(block.current);
      setLabel("Selected");
    }
  };
  return (
    <div class="command">
      <pre ref={block} role="group" aria-label="Command" tabIndex={0}>
        {text}
      </pre>
      <button
        type="button"
        class="small"
        onClick={() => void copy()}
        onBlur={() => setLabel("Copy")}
      >
        {label}
      </button>
    </div>
  );
}

export function Download(props: {
  label: string;
  route: string;
  query: Query;
  file: string;
}): VNode {
  const [problem, setProblem] = useState("");
  const start = (): void => {
    setProblem("");
    download(props.route, props.query, props.file).catch((error: unknown) => {
      setProblem(sentence(asRefusal(error).message));
    });
  };
  return (
    <>
      <button type="button" onClick={start}>
        {props.label}
      </button>
      {problem && (
        <span class="worse" role="alert">
          {problem}
        </span>
      )}
    </>
  );
}

/** The first `step` of a long list, and a button that shows ever more. */
export function useFirst<Item>(items: readonly Item[], step: number): [Item[], VNode | null] {
  const [shown, setShown] = useState(step);
  const isAll = items.length <= 1.25 * shown;
  const more = (
    <button type="button" class="more" onClick={() => setShown(4 * shown)}>
      Show {items.length <= 5 * shown ? items.length - shown : 3 * shown} more
    </button>
  );
  return isAll ? [[...items], null] : [items.slice(0, shown), more];
}
