/** The chart of a finding. Each release has its own line, since a canary hardly moves the whole. */
import type { Evidence, Finding } from "../api/types";
import {
  type Chart,
  deploysOf,
  type Line,
  type Mark,
  type Step,
  stepsOf,
  valuesOf,
} from "../chart/model";
import { releaseName, secondsOf } from "../format";

function coresPerHost(steps: readonly Step[], release: string | null): Line["values"] {
  return new Map(
    steps.flatMap(({ time, releases }) =>
      releases
        .filter((each) => each.release === release && each.hosts > 0)
        .map((each) => [time, each.cores / each.hosts] as const),
    ),
  );
}

function linesOf(finding: Finding, evidence: Evidence, steps: readonly Step[]): Line[] {
  const { release, previous_release: previous, pattern } = finding;
  const measure = finding.measure === "self" ? "self_share" : "share";
  const whole: Line = {
    label: "All hosts",
    style: "main",
    values: valuesOf(evidence.series, measure),
  };
  if (release === null || previous === null || pattern === "drift") return [whole];

  const isSlowdown = pattern === "slowdown";
  const sides: Line[] = [
    {
      label: releaseName(previous),
      style: "before",
      values: isSlowdown
        ? coresPerHost(steps, previous)
        : valuesOf(evidence.baseline_series, measure),
    },
    {
      label: releaseName(release),
      style: "after",
      values: isSlowdown
        ? coresPerHost(steps, release)
        : valuesOf(evidence.candidate_series, measure),
    },
  ];
  return isSlowdown ? sides : [{ ...whole, style: "faint" }, ...sides];
}

function marksOf(finding: Finding, steps: readonly Step[], stepSeconds: number): Mark[] {
  const time = secondsOf(finding.time);
  const release =
    finding.pattern === "drift" ? null : finding.release && releaseName(finding.release);
  const others = deploysOf(steps).filter(
    (mark) => mark.label !== release || Math.abs(mark.time - time) > stepSeconds,
  );
  const end =
    finding.resolved_at === null
      ? []
      : [{ time: secondsOf(finding.resolved_at), label: "ended", isKey: true }];
  return [{ time, label: release ?? "began", isKey: true }, ...end, ...others];
}

export function historyOf(finding: Finding, evidence: Evidence): Chart {
  const steps = stepsOf(evidence.rollout);
  const stepSeconds = evidence.rollout.step;
  return {
    stepSeconds,
    steps,
    lines: linesOf(finding, evidence, steps),
    marks: marksOf(finding, steps, stepSeconds),
    unit: finding.pattern === "slowdown" ? "cores" : "share",
  };
}
