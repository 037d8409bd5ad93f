/** An answer as a component's state. Recent ones are kept, so that going back is instant. */
import { useContext, useEffect, useReducer, useState } from "preact/hooks";

import { address, type Query } from "../address";
import { ask, asRefusal, type Refusal } from "./client";
import { SessionContext } from "./session";
import type { Answers } from "./types";

const FRESH_MS = 30_000;
const KEPT_ANSWERS = 24;

const kept = new Map<string, { value: unknown; at: number }>();

export function forgetAnswers(): void {
  kept.clear();
}

function keep(key: string, value: unknown): void {
  kept.delete(key);
  kept.set(key, { value, at: Date.now() });
  for (const oldest of [...kept.keys()].slice(0, -KEPT_ANSWERS)) kept.delete(oldest);
}

export interface Answer<Value> {
  /** While a changed query loads, this is still the earlier one's. */
  value: Value | undefined;
  /** Beside a value, it says that a refresh failed. */
  error: Refusal | undefined;
  isLoading: boolean;
  reload: () => void;
}

function useRefresh(isLive: boolean, reload: () => void): void {
  useEffect(() => {
    if (!isLive) return undefined;
    const refresh = (): void => {
      if (!document.hidden) reload();
    };
    const timer = setInterval(refresh, FRESH_MS);
    document.addEventListener("visibilitychange", refresh);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", refresh);
    };
  }, [isLive, reload]);
}

interface Outcome<Value> {
  key: string;
  value?: Value | undefined;
  error?: Refusal;
}

/** A null query waits. A live answer is asked again while the page is in view. */
export function useAnswer<Name extends keyof Answers>(
  name: Name,
  query: Query | null,
  { isLive = false } = {},
): Answer<Answers[Name]> {
  const key = query ? address(name, query) : "";
  const { askForToken } = useContext(SessionContext);
  const [outcome, setOutcome] = useState<Outcome<Answers[Name]>>({ key: "" });
  const [round, nextRound] = useReducer((count: number) => count + 1, 0);
  const reload = nextRound as () => void;

  useRefresh(isLive, reload);
  useEffect(() => {
    if (!key) return undefined;
    const known = kept.get(key);
    const aborter = new AbortController();
    if (known) setOutcome({ key, value: known.value as Answers[Name] });
    if (known && !round && Date.now() - known.at < FRESH_MS) return undefined;

    ask(name, Object.fromEntries(new URLSearchParams(key.slice(name.length))), {
      signal: aborter.signal,
    }).then(
      (value) => {
        keep(key, value);
        if (!aborter.signal.aborted) setOutcome({ key, value });
      },
      (cause: unknown) => {
        const error = asRefusal(cause);
        if (aborter.signal.aborted) return;
        if (error.status === 401) askForToken();
        setOutcome((last) => ({ key, error, value: last.key === key ? last.value : undefined }));
      },
    );
    return () => {
      aborter.abort();
    };
  }, [name, key, round, askForToken]);

  if (key && outcome.key === key)
    return { value: outcome.value, error: outcome.error, isLoading: false, reload };
  const known = kept.get(key)?.value as Answers[Name] | undefined;
  return { value: known ?? outcome.value, error: undefined, isLoading: !known, reload };
}
