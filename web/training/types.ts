/** The report of `stackshift train`, as detector/predict/assessment.c and report.c write it. */
import type { Time } from "../api/types";

export type Interval = [low: number, high: number];

/** Each measure with its 95% interval. Both are null where the test part cannot tell. */
export type Estimates<Name extends string> = Record<Name, number | null> &
  Record<`${Name}_interval`, Interval | null>;

export type Standing = "too_few_regressions" | "chance" | "better_than_chance" | "better_than_size";

export type Outcome = "true_positives" | "false_negatives" | "false_positives" | "true_negatives";

export interface Filter extends Estimates<"recall" | "skipped" | "skipped_releases"> {
  target_recall: number;
  highest_recall: number;
  missed: number;
}

/** The regressions and the other rows that a threshold flags. */
export type Flagged = [regressions: number, others: number];

export interface Model extends Estimates<"roc_auc" | "average_precision" | "f1"> {
  verdict: Standing;
  validation_roc_auc: number | null;
  threshold: number;
  confusion: Estimates<Outcome>;
  filter: Filter;
  filters: Filter[];
  features: { name: string; importance: number }[];
  curve: Flagged[];
}

export interface Part {
  rows: number;
  regressions: number;
  releases: number;
  first: Time | null;
  last: Time | null;
}

export interface ContextTrial extends Estimates<"roc_auc" | "average_precision"> {
  context: number;
  validation_roc_auc: number | null;
}

export interface Training {
  verdict: Standing;
  summary: string;
  chosen: string;
  models: Record<string, Model>;
  parts: Record<"train" | "validation" | "test", Part>;
  left_out: Record<string, number>;
  context: number;
  context_sweep: ContextTrial[];
}
