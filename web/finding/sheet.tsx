/** One finding in full, for the page and for a report. It fetches nothing itself. */
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";

import type { Evidence, Explanation } from "../api/types";
import type { Answer } from "../api/use_answer";
import { TimeChart } from "../chart/time_chart";
import { FlameGraph } from "../flame/flame_graph";
import { useTitle } from "../navigation";
import { Card } from "../parts/layout";
import { Empty, Loaded } from "../parts/loaded";
import { historyOf } from "./history";
import { Particulars } from "./particulars";
import { Suspects } from "./suspects";
import { Verdict } from "./verdict";
import { functionOf, KIND_NAMES, subjectOf } from "./wording";

interface Exhibit {
  finding: Explanation;
  evidence: Evidence;
}

function chartTitle({ pattern, measure }: Explanation): string {
  if (pattern === "slowdown") return "Cores a host";
  return measure === "self" ? "Its own code's share of the CPU" : "Its share of the service's CPU";
}

function History({ finding, evidence }: Exhibit): VNode {
  const chart = useMemo(() => historyOf(finding, evidence), [finding, evidence]);
  return <TimeChart label={chartTitle(finding)} chart={chart} />;
}

function Stacks({ finding, evidence: { flame } }: Exhibit): VNode {
  if (!flame) return <Empty>The stacks of that time are no longer stored.</Empty>;
  const scale = finding.pattern === "slowdown" ? 1 + finding.delta_normalised : undefined;
  return (
    <>
      {!flame.baseline && (
        <p class="notice">
          The stacks from before the change are no longer stored; these are from after it.
        </p>
      )}
      <FlameGraph flame={flame} focus={functionOf(finding) ?? undefined} scale={scale} />
    </>
  );
}

interface Props {
  finding: Explanation;
  evidence: Answer<Evidence>;
  actions?: ComponentChildren;
}

export function Sheet({ finding, evidence, actions }: Props): VNode {
  useTitle(
    `${KIND_NAMES[finding.kind]}: ${functionOf(finding) ?? subjectOf(finding)} in ${finding.service}`,
  );
  const yardstick =
    finding.pattern === "slowdown"
      ? "the hosts that run the old release"
      : "the code that did not move";
  return (
    <>
      <Verdict finding={finding}>{actions}</Verdict>
      <div class="sheet">
        <Card title={chartTitle(finding)}>
          <Loaded answer={evidence}>
            {(value) => <History finding={finding} evidence={value} />}
          </Loaded>
        </Card>
        {finding.pattern !== "stack_quality" && <Suspects finding={finding} />}
        <Card
          title="Where the CPU went"
          note={`Callers are above their callees. Changes are measured against ${yardstick}.`}
        >
          <Loaded answer={evidence}>
            {(value) => <Stacks finding={finding} evidence={value} />}
          </Loaded>
        </Card>
      </div>
      <Particulars finding={finding} />
    </>
  );
}
