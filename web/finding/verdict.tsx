/** The top of a finding: all that a decision needs, on one screen of a phone. */
import type { ComponentChildren, VNode } from "preact";

import { address } from "../address";
import type { Finding } from "../api/types";
import { count, duration, money, percent, secondsOf, signed, wholePercent } from "../format";
import { Link, OutsideLink } from "../navigation";
import { Age, Badge, Bar, Figure } from "../parts/layout";
import { FeedbackLine } from "./feedback";
import {
  adviceOn,
  culpritOf,
  functionOf,
  isOpenRegression,
  KIND_NAMES,
  originOf,
  predicateOf,
  sharesOf,
  STATUS_NAMES,
  statusOf,
  subjectOf,
  toneOf,
} from "./wording";

export function Subject({ finding }: { finding: Finding }): VNode {
  const name = functionOf(finding);
  return name === null ? <>{subjectOf(finding)}</> : <code>{name}</code>;
}

export function StatusBadge({ finding }: { finding: Finding }): VNode {
  if (finding.kind !== "regression")
    return <Badge tone={toneOf(finding)}>{KIND_NAMES[finding.kind]}</Badge>;
  const status = statusOf(finding);
  return <Badge tone={status === "firing" ? "worse" : "plain"}>{STATUS_NAMES[status]}</Badge>;
}

export function monthlyCost({ kind, cost_per_month: cost, currency }: Finding): string | null {
  if (typeof cost !== "number" || !currency || kind === "cost_shift") return null;
  return `${cost < 0 ? "saves " : ""}${money(cost, currency)} a month`;
}

function Blame({ finding }: { finding: Finding }): VNode | null {
  const culprit = culpritOf(finding);
  const commits = finding.range?.commits;
  if (!culprit) {
    return commits && isOpenRegression(finding) ? (
      <p>None of its {count(commits, "commit")} is blamed with confidence.</p>
    ) : null;
  }
  return (
    <p>
      {finding.confirmed ? "Cause" : "Likely cause"}:{" "}
      <OutsideLink url={culprit.url}>
        <code>{culprit.commit.slice(0, 10)}</code>
      </OutsideLink>{" "}
      <q>
        <bdi>{culprit.subject}</bdi>
      </q>{" "}
      <span class="note">
        (
        {"confidence" in culprit
          ? `${wholePercent(culprit.confidence)} confidence`
          : "confirmed by bisection"}
        )
      </span>
    </p>
  );
}

function Figures({ finding }: { finding: Finding }): VNode {
  const { before, after } = sharesOf(finding);
  const interval = `${signed(finding.delta_cores_low)} to ${signed(finding.delta_cores_high)}`;
  return (
    <dl class="figures">
      <Figure
        label={finding.kind === "cost_shift" ? "Net cost" : "Cost on all hosts"}
        tone={toneOf(finding)}
        note={monthlyCost(finding) ?? interval}
      >
        {signed(finding.delta_cores)} <small>cores</small>
      </Figure>
      {functionOf(finding) !== null && (
        <Figure
          label="Share of the service"
          note={
            finding.measure === "self"
              ? `in its own code; ${percent(finding.share_before)} → ${percent(finding.share_after)} with what it calls`
              : "with what it calls"
          }
        >
          {percent(before)} <small>→</small> {percent(after)}
        </Figure>
      )}
      <Figure label="Began" note={<bdi>{originOf(finding)}</bdi>}>
        <Age time={finding.time} />
      </Figure>
      {finding.resolved_at === null ? (
        <Figure
          label="Hosts that have it"
          note={<Bar share={finding.rollout} tone={toneOf(finding)} />}
        >
          {wholePercent(finding.rollout)}
        </Figure>
      ) : (
        <Figure
          label="Ended"
          note={`after ${duration(secondsOf(finding.resolved_at) - secondsOf(finding.time))}`}
        >
          <Age time={finding.resolved_at} />
        </Figure>
      )}
    </dl>
  );
}

export function Verdict({
  finding,
  children,
}: {
  finding: Finding;
  children?: ComponentChildren;
}): VNode {
  const { lead, rest } = adviceOn(finding);
  return (
    <div class="verdict">
      <div class="title">
        <div>
          <p class="eyebrow">
            <StatusBadge finding={finding} />
            <span>
              {finding.kind === "regression" && "Regression "}in{" "}
              <Link to={address("service", { service: finding.service })}>
                <bdi>{finding.service}</bdi>
              </Link>
            </span>
          </p>
          <h1>
            <Subject finding={finding} /> {predicateOf(finding)}
          </h1>
        </div>
        {children}
      </div>
      <div class={`advice ${toneOf(finding)}`}>
        <p>
          <strong>{lead}</strong> {rest}
        </p>
        <Blame finding={finding} />
        {finding.feedback && <FeedbackLine feedback={finding.feedback} />}
      </div>
      <Figures finding={finding} />
    </div>
  );
}
