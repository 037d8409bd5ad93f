/** What a finding means, in words. They claim no more than the detector does. */
import type { Finding, Status, Suspect } from "../api/types";
import { amount, percent, releaseName, wholePercent } from "../format";
import type { Tone } from "../parts/layout";

/** From this confidence on a commit is blamed, as in detector/blame/suspects.h. */
const BLAME_CONFIDENCE = 0.5;

export const KIND_NAMES: Record<Finding["kind"], string> = {
  regression: "Regression",
  improvement: "Improvement",
  cost_shift: "Cost shift",
  transient: "Transient",
};

export const STATUS_NAMES: Record<Status, string> = {
  firing: "Firing",
  acknowledged: "Acknowledged",
  muted: "Muted",
  expected: "Expected",
  false_alarm: "False alarm",
  resolved: "Resolved",
};

export function statusOf(finding: Finding): Status {
  return finding.status ?? (finding.state === "open" ? "firing" : "resolved");
}

export function isOpenRegression({ kind, state }: Finding): boolean {
  return kind === "regression" && state === "open";
}

export function toneOf(finding: Finding): Tone {
  if (finding.kind === "improvement") return "better";
  return isOpenRegression(finding) ? "worse" : "plain";
}

export function isBlamed({ confidence }: Suspect): boolean {
  return confidence >= BLAME_CONFIDENCE;
}

export function culpritOf({ suspects, confirmed }: Finding): Suspect | Finding["confirmed"] {
  return confirmed ?? suspects.find(isBlamed);
}

/** Null where it is about no single function. */
export function functionOf(finding: Finding): string | null {
  return finding.pattern === "slowdown" || finding.pattern === "stack_quality"
    ? null
    : finding.function;
}

/** What stands for the function of such a finding. */
export function subjectOf({ pattern }: Finding): string {
  return pattern === "slowdown" ? "Everything" : "Stack quality";
}

/** The shares of the measure that changed. */
export function sharesOf(finding: Finding): { before: number; after: number } {
  return finding.measure === "self"
    ? { before: finding.self_share_before, after: finding.self_share_after }
    : { before: finding.share_before, after: finding.share_after };
}

/** Follows the subject in a headline. */
export function predicateOf(finding: Finding): string {
  const { kind, pattern, delta_normalised: change } = finding;
  const ratio = change / sharesOf(finding).before;
  if (pattern === "stack_quality") return "changed";
  if (pattern === "slowdown") return `takes ${percent(change)} more CPU`;
  if (kind === "cost_shift")
    return change > 0 ? "took over work from other code" : "handed work to other code";
  if (kind === "transient") return `took ${change > 0 ? "more" : "less"} CPU for a while`;

  const past = finding.resolution === "withdrawn" ? "seemed to take" : "took";
  const verb = finding.state === "open" ? "takes" : past;
  if (ratio === Infinity) return "is a new cost";
  if (ratio > 100) return `${verb} over 100× the CPU`;
  if (ratio >= 1) return `${verb} ${amount(1 + ratio)}× the CPU`;
  return `${verb} ${wholePercent(Math.min(Math.abs(ratio), 1))} ${change > 0 ? "more" : "less"} CPU`;
}

/** The old and the new release, as they are written. */
export function releasesOf({
  previous_release: previous,
  release,
}: Finding): [string | null, string | null] {
  return [previous && releaseName(previous), release && releaseName(release)];
}

export function originOf(finding: Finding): string {
  const [previous, release] = releasesOf(finding);
  if (finding.pattern === "drift")
    return previous === null ? "gradually" : `gradually since ${previous}`;
  if (release === null) return "with no release";
  return previous === null ? `with ${release}` : `${previous} → ${release}`;
}

export interface Advice {
  lead: string;
  rest: string;
}

const RESOLUTIONS: Record<string, string | undefined> = {
  rolled_back: "The release was rolled back.",
  fixed: "A later release took the cost back.",
  recovered: "It went away without a release.",
  replaced: "The release no longer runs, but its successor may be as slow.",
  withdrawn: "More data showed that there was no such change.",
};

function adviceOnOpen(finding: Finding): Advice {
  const { rollout, delta_cores: cores } = finding;
  const [previous, release] = releasesOf(finding);
  if (finding.pattern === "drift") {
    return {
      lead: "One rollback will not undo this.",
      rest: "The cost grew a little with each of several releases.",
    };
  }
  if (release === null) {
    return {
      lead: "A rollback is unlikely to help.",
      rest: "No release explains this, so look at settings, traffic and data.",
    };
  }
  const back = previous === null ? `Rolling ${release} back` : `Rolling back to ${previous}`;
  if (cores === null)
    return { lead: `${back} should undo this.`, rest: `It came with ${release}.` };
  return rollout >= 1
    ? {
        lead: `${back} should free about ${amount(cores)} cores.`,
        rest: `The cost came with ${release}, and all hosts have it.`,
      }
    : {
        lead: `${back} should free about ${amount(cores * rollout)} cores.`,
        rest: `The cost came with ${release}. ${wholePercent(rollout)} of the hosts have it so far; on all it would be ${amount(cores)} cores.`,
      };
}

/** The answer to "shall I roll back?". */
export function adviceOn(finding: Finding): Advice {
  const { kind, fixed_in: fix } = finding;
  const calm = (rest: string): Advice => ({ lead: "Nothing to roll back.", rest });
  if (finding.pattern === "stack_quality") {
    return calm(
      "More or fewer stacks are truncated or unnamed: the data changed, not the program's cost.",
    );
  }
  if (kind === "cost_shift") return calm("The cost only moved, as in a rename or inlining.");
  if (kind === "transient") return calm("It had gone away by itself when it was first seen.");
  if (finding.state === "open")
    return kind === "regression" ? adviceOnOpen(finding) : calm("This got cheaper.");
  if (fix !== null && kind === "regression")
    return calm(`Release ${releaseName(fix)} took the cost back.`);
  return calm(RESOLUTIONS[finding.resolution ?? ""] ?? "It is over.");
}
