/** What a chart over time shows, made from a service's rollout and its series. */
import type { Rollout, SeriesPoint } from "../api/types";
import { releaseName, secondsOf, wholePercent } from "../format";

/** Lines differ in their dashes or width too, for those who cannot tell the colours apart. */
export type LineStyle = "main" | "before" | "after" | "faint";

export interface Line {
  label: string;
  style: LineStyle;
  /** By the start of the step, in Unix seconds. */
  values: ReadonlyMap<number, number>;
}

export interface Mark {
  time: number;
  label: string;
  isKey?: boolean;
}

export interface Step {
  time: number;
  cores: number;
  hosts: number;
  releases: Rollout["points"];
}

export interface Chart {
  stepSeconds: number;
  steps: readonly Step[];
  lines: readonly Line[];
  marks: readonly Mark[];
  unit: "share" | "cores";
}

/** A pause of this many usual intervals breaks the lines. */
const GAP_INTERVALS = 4;
/** A release that comes back after fewer steps than this was only idle. */
const ABSENT_STEPS = 3;
/** A last step with less of the CPU before it is still arriving, and would look like a recovery. */
const PARTIAL_STEP = 0.5;

export function stepsOf(rollout: Rollout): Step[] {
  const steps: Step[] = [];
  for (const point of rollout.points) {
    const time = secondsOf(point.time);
    let step = steps.at(-1);
    if (step?.time !== time) steps.push((step = { time, cores: 0, hosts: 0, releases: [] }));
    step.cores += point.cores;
    step.hosts += point.hosts;
    step.releases.push(point);
  }
  const [previous, last] = steps.slice(-2);
  const isPartial = previous && last && last.cores < PARTIAL_STEP * previous.cores;
  return isPartial ? steps.slice(0, -1) : steps;
}

/** Where a release begins to run, or runs again. */
export function deploysOf(steps: readonly Step[]): Mark[] {
  const lastSeen = new Map<string, number>();
  const marks: Mark[] = [];
  steps.forEach(({ time, releases }, at) => {
    for (const { release } of releases) {
      if (release === null) continue;
      const last = lastSeen.get(release);
      if (last === undefined ? at > 0 : at - last > ABSENT_STEPS) {
        marks.push({ time, label: releaseName(release) + (last === undefined ? "" : " again") });
      }
      lastSeen.set(release, at);
    }
  });
  return marks;
}

export function valuesOf(
  series: readonly SeriesPoint[],
  measure: "share" | "self_share",
): Line["values"] {
  return new Map(series.map((point) => [secondsOf(point.time), point[measure]]));
}

/** The steps, with a null in each pause. */
export function withGaps(steps: readonly Step[]): (Step | null)[] {
  const intervals = steps.map((step, at) => step.time - (steps[at - 1] ?? step).time);
  const usual = intervals.slice(1).sort((a, b) => a - b)[(steps.length - 2) >> 1] ?? 0;
  return steps.flatMap((step, at) =>
    (intervals[at] ?? 0) > GAP_INTERVALS * usual ? [null, step] : [step],
  );
}

/** Which releases ran in a step, on what part of the hosts. */
export function describeReleases({ releases, hosts }: Step): string {
  return [...releases]
    .sort((a, b) => b.hosts - a.hosts)
    .slice(0, 3)
    .flatMap(({ release, hosts: own }) => {
      if (release === null) return [];
      return [
        releaseName(release) + (releases.length > 1 ? ` on ${wholePercent(own / hosts)}` : ""),
      ];
    })
    .join(", ");
}
