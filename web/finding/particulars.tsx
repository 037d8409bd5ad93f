/** What a second look at a finding asks for. */
import type { VNode } from "preact";

import type { Explanation } from "../api/types";
import { count, percent, points, signed } from "../format";
import { useFirst } from "../parts/controls";
import { Card, Moment } from "../parts/layout";
import { FeedbackLine } from "./feedback";

const FIRST_FRAMES = 8;

interface Props {
  finding: Explanation;
}

function CallPath({ finding }: Props): VNode {
  const [shown, more] = useFirst([...finding.path].reverse(), FIRST_FRAMES);
  return (
    <Card title="Call path" note="The heaviest one, from the inside out">
      <ol class="path">
        {shown.map((name, at) => (
          <li key={at} class={name === finding.function ? "key" : ""}>
            <code>{name}</code>
          </li>
        ))}
      </ol>
      {more}
    </Card>
  );
}

/** Its callers always move with it, and the call path has them. */
function Folded({ finding }: Props): VNode | null {
  const [shown, more] = useFirst(
    finding.folded.filter(({ relation }) => relation !== "caller"),
    FIRST_FRAMES,
  );
  if (!shown.length) return null;
  return (
    <Card title="Moved with it" note="In points of the service's CPU">
      <ul class="pairs">
        {shown.map((other, at) => (
          <li key={at}>
            <span>
              <code>{other.function}</code>{" "}
              <span class="note">
                {other.relation.replaceAll("_", " ")}
                {other.measure === "self" && ", own code"}
              </span>
            </span>
            <b>{points(other.delta_normalised)}</b>
          </li>
        ))}
      </ul>
      {more}
    </Card>
  );
}

function Measurement({ finding }: Props): VNode {
  const unit = finding.pattern === "slowdown" ? "% of CPU time" : "% of the service's earlier CPU";
  return (
    <Card title="Measurement" note="With 95% intervals">
      <dl class="facts">
        <dt>Change</dt>
        <dd>
          {points(finding.delta_normalised)}
          {unit} ({points(finding.delta_normalised_low)} to {points(finding.delta_normalised_high)})
        </dd>
        <dt>Cores</dt>
        <dd>
          {signed(finding.delta_cores)} ({signed(finding.delta_cores_low)} to{" "}
          {signed(finding.delta_cores_high)})
        </dd>
        <dt>GCPU</dt>
        <dd>
          {percent(finding.gcpu_before)} → {percent(finding.gcpu_after)} of the fleet
        </dd>
        <dt>Before</dt>
        <dd>
          {count(finding.samples_before, "sample")} from <Moment time={finding.measured_from} />
        </dd>
        <dt>After</dt>
        <dd>
          {count(finding.samples_after, "sample")} to <Moment time={finding.measured_to} />
        </dd>
        <dt>Found</dt>
        <dd>
          <Moment time={finding.detected_at} />
        </dd>
        {finding.file !== null && (
          <>
            <dt>File</dt>
            <dd>
              <code>{finding.file}</code>
            </dd>
          </>
        )}
        <dt>Id</dt>
        <dd>
          <code>{finding.id}</code>
        </dd>
      </dl>
    </Card>
  );
}

export function Particulars({ finding }: Props): VNode {
  const answers = finding.feedback_history ?? [];
  return (
    <div class="columns">
      {finding.path.length > 0 && <CallPath finding={finding} />}
      <Folded finding={finding} />
      <Measurement finding={finding} />
      {answers.length > 0 && (
        <Card title="Answers">
          {answers.map((feedback, at) => (
            <FeedbackLine key={at} feedback={feedback} />
          ))}
        </Card>
      )}
    </div>
  );
}
