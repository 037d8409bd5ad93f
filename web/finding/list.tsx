import type { VNode } from "preact";

import type { Finding } from "../api/types";
import { percent, signed, wholePercent } from "../format";
import { Link } from "../navigation";
import { useFirst } from "../parts/controls";
import { Age } from "../parts/layout";
import { monthlyCost, StatusBadge, Subject } from "./verdict";
import {
  culpritOf,
  functionOf,
  isOpenRegression,
  originOf,
  predicateOf,
  sharesOf,
  toneOf,
} from "./wording";

export function byCost(a: Finding, b: Finding): number {
  return (b.delta_cores ?? 0) - (a.delta_cores ?? 0);
}

function Item({ finding }: { finding: Finding }): VNode {
  const { before, after } = sharesOf(finding);
  const culprit = culpritOf(finding);
  return (
    <Link to={`findings/${encodeURIComponent(finding.id)}`} class="finding">
      <span class="cost">
        <b class={toneOf(finding)}>{signed(finding.delta_cores)}</b> <span class="note">cores</span>
        <span class="note money">{monthlyCost(finding)}</span>
      </span>
      <span class="what">
        <strong>
          <Subject finding={finding} /> {predicateOf(finding)}
        </strong>
        <span class="note">
          <bdi class="service">{finding.service}</bdi> · <bdi>{originOf(finding)}</bdi>
          {functionOf(finding) !== null && ` · ${percent(before)} → ${percent(after)}`}
          {isOpenRegression(finding) && ` · on ${wholePercent(finding.rollout)} of hosts`}
        </span>
        {culprit && (
          <span class="note">
            <code>{culprit.commit.slice(0, 10)}</code> <bdi>{culprit.subject}</bdi>
          </span>
        )}
      </span>
      <span class="state">
        <StatusBadge finding={finding} />
        <span class="note">
          <Age time={finding.time} />
        </span>
      </span>
    </Link>
  );
}

export function FindingList({
  findings,
  first,
}: {
  findings: readonly Finding[];
  first: number;
}): VNode {
  const [shown, more] = useFirst(findings, first);
  return (
    <>
      <ul class="findings">
        {shown.map((finding) => (
          <li key={finding.id}>
            <Item finding={finding} />
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}
