/** The members of the collector's replies that the page uses. docs/api.md describes them all. */

/** RFC 3339. */
export type Time = string;

export interface FunctionName {
  function: string;
  variant: string | null;
  file: string | null;
  module: string | null;
}

export interface Measures {
  share: number;
  self_share: number;
  gcpu: number;
  cores: number;
}

export type TopRow = FunctionName & Measures;
export type SeriesPoint = Measures & { time: Time };

export interface DiffRow extends FunctionName {
  share_before: number;
  share_after: number;
  delta_share: number;
  self_share_before: number;
  self_share_after: number;
  delta_self_share: number;
}

export interface Release {
  release: string | null;
  first_seen: Time | null;
  last_seen: Time | null;
}

export interface Service {
  service: string;
  gcpu: number;
  cores: number;
  hosts: number;
  last_seen: Time;
}

export interface Rollout {
  step: number;
  points: { time: Time; release: string | null; cores: number; hosts: number }[];
}

export interface FlameSide {
  samples: number;
  self_us: number[];
}

export interface Flame {
  functions: (FunctionName & { kernel: boolean })[];
  parent: number[];
  function: number[];
  baseline: FlameSide | null;
  candidate: FlameSide;
  folded_nodes: number;
}

export interface Suspect {
  commit: string;
  confidence: number;
  subject: string;
  reason: string;
  url?: string | null;
  author?: string | null;
  diff?: string | null;
}

export type Action = "acknowledge" | "mute" | "expected" | "false_alarm" | "clear";
export type Status = "firing" | "acknowledged" | "muted" | "expected" | "false_alarm" | "resolved";

export interface Feedback {
  action: Action;
  at: Time;
  by: string | null;
  note: string | null;
  until: Time | null;
}

export interface Finding {
  id: string;
  kind: "regression" | "improvement" | "cost_shift" | "transient";
  pattern: "step" | "drift" | "slowdown" | "stack_quality";
  state: "open" | "resolved";
  status?: Status | null;
  resolution: string | null;
  resolved_at: Time | null;
  fixed_in: string | null;
  service: string;
  function: string;
  file: string | null;
  time: Time;
  detected_at: Time;
  release: string | null;
  previous_release: string | null;
  rollout: number;
  measure: "inclusive" | "self";
  share_before: number;
  share_after: number;
  self_share_before: number;
  self_share_after: number;
  gcpu_before: number | null;
  gcpu_after: number | null;
  delta_normalised: number;
  delta_normalised_low: number | null;
  delta_normalised_high: number | null;
  delta_cores: number | null;
  delta_cores_low: number | null;
  delta_cores_high: number | null;
  cost_per_month?: number | null;
  currency?: string | null;
  samples_before: number;
  samples_after: number;
  measured_from: Time;
  measured_to: Time;
  suspects: Suspect[];
  source_problem: string | null;
  range: {
    repo: string;
    good: string;
    bad: string;
    commits: number | null;
    url?: string | null;
  } | null;
  feedback?: Feedback | null;
  /** The cause, as a bisection measured it. */
  confirmed?: { commit: string; subject: string | null; url?: string | null } | null;
}

export interface Explanation extends Finding {
  path: string[];
  folded: { function: string; measure: string; delta_normalised: number; relation: string }[];
  feedback_history?: Feedback[];
}

export interface Side {
  release: string | null;
  from: Time;
  to: Time;
}

export interface Evidence {
  rollout: Rollout;
  series: SeriesPoint[];
  baseline_series: SeriesPoint[];
  candidate_series: SeriesPoint[];
  baseline: Side;
  candidate: Side;
  flame: Flame | null;
}

export interface StackQuality {
  truncated_share: number | null;
  unnamed_share: number | null;
}

export interface FleetStatus {
  hosts: {
    reporting: number;
    silent: number;
    items: { host: string; state: string; last_seen: Time; lost_share: number | null }[];
  };
  stacks: StackQuality;
  services: (StackQuality & { service: string; release: string | null; problems: string[] })[];
  problems: { kind: string; count: number; names: string[]; summary: string; fix: string }[];
}

/** What each route under /api/v1/ replies. */
export interface Answers {
  findings: Finding[];
  explain: Explanation;
  evidence: Evidence;
  feedback: Finding;
  services: Service[];
  status: FleetStatus;
  releases: Release[];
  rollout: Rollout;
  top: TopRow[];
  series: SeriesPoint[];
  diff: DiffRow[];
  flame: Flame;
  "flame-diff": Flame;
}
