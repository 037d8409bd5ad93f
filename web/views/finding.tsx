import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { address } from "../address";
import type { Evidence, Explanation } from "../api/types";
import { useAnswer } from "../api/use_answer";
import { Actions } from "../finding/actions";
import { Sheet } from "../finding/sheet";
import { functionOf } from "../finding/wording";
import { Link } from "../navigation";
import { Download } from "../parts/controls";
import { Loaded } from "../parts/loaded";
import { Missing } from "./missing";

function comparisonOf(service: string, { baseline, candidate }: Evidence): string {
  return address("compare", {
    service,
    baseline: baseline.release,
    "baseline-from": baseline.from,
    "baseline-to": baseline.to,
    candidate: candidate.release,
    "candidate-from": candidate.from,
    "candidate-to": candidate.to,
  });
}

function Further({
  finding,
  evidence,
}: {
  finding: Explanation;
  evidence: Evidence | undefined;
}): VNode {
  const { id, service } = finding;
  return (
    <div class="tools">
      <Link class="button" to={address("service", { service, function: functionOf(finding) })}>
        Open the service
      </Link>
      {evidence?.flame?.baseline && (
        <Link class="button" to={comparisonOf(service, evidence)}>
          Compare all functions
        </Link>
      )}
      <Download
        label="Save as a report"
        route="report"
        query={{ id }}
        file={`stackshift-${id}.html`}
      />
    </div>
  );
}

/** The first value is no change. */
function useOnChange(value: string | undefined, react: () => void): void {
  const last = useRef(value);
  useEffect(() => {
    if (last.current !== undefined && last.current !== value) react();
    last.current = value;
  }, [value, react]);
}

export function FindingView({ id }: { id: string }): VNode {
  const answer = useAnswer("explain", { id }, { isLive: true });
  const evidence = useAnswer("evidence", { id });
  const { value } = answer;
  useOnChange(value && `${value.state} ${value.rollout} ${value.measured_to}`, evidence.reload);

  if (answer.error?.status === 404)
    return <Missing title="No such finding" cause={answer.error.message} />;
  return (
    <Loaded answer={answer}>
      {(finding) => (
        <>
          <Sheet
            finding={finding}
            evidence={evidence}
            actions={
              finding.kind === "regression" && (
                <Actions finding={finding} onChange={answer.reload} />
              )
            }
          />
          <Further finding={finding} evidence={evidence.value} />
        </>
      )}
    </Loaded>
  );
}
