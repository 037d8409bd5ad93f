import type { VNode } from "preact";

import type { Action, Feedback } from "../api/types";
import { Age, Moment } from "../parts/layout";

export const DONE: Record<Action, string> = {
  acknowledge: "Acknowledged",
  mute: "Muted",
  expected: "Marked as expected",
  false_alarm: "Marked as a false alarm",
  clear: "Undone",
};

export function FeedbackLine({ feedback }: { feedback: Feedback }): VNode {
  const { action, at, by, note, until } = feedback;
  return (
    <p class="feedback">
      <strong>{DONE[action]}</strong>
      {by !== null && (
        <>
          {" "}
          by <bdi>{by}</bdi>
        </>
      )}
      , <Age time={at} />
      {until !== null && (
        <>
          , until <Moment time={until} />
        </>
      )}
      {note !== null && (
        <>
          :{" "}
          <q>
            <bdi>{note}</bdi>
          </q>
        </>
      )}
    </p>
  );
}
