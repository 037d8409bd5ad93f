/** The tables of a training report. */
import type { ComponentChildren, VNode } from "preact";

import { percent } from "../format";
import { Badge, Bar, Moment } from "../parts/layout";
import type { Estimates, Interval, Model, Outcome, Standing, Training } from "./types";

const STANDING_NAMES: Record<Standing, string> = {
  too_few_regressions: "Too few regressions",
  chance: "At chance",
  better_than_chance: "Beats chance",
  better_than_size: "Beats size",
};

const OUTCOME_NAMES: [Outcome, string][] = [
  ["true_positives", "Caught"],
  ["false_negatives", "Missed"],
  ["false_positives", "False alarms"],
  ["true_negatives", "Passed"],
];

const score = (value: number | null): string => value?.toFixed(2) ?? "–";
const whole = (value: number): string => value.toLocaleString("en-GB");
export const share = (value: number): string => `${(100 * value).toFixed(0)}%`;

interface EstimateProps<Name extends string> {
  of: Estimates<NoInfer<Name>>;
  name: Name;
  format?: (value: number) => string;
}

export function Estimate<Name extends string>(props: EstimateProps<Name>): VNode {
  const { of, name, format = score } = props;
  const value: number | null = of[name];
  const interval = of[`${name}_interval` as const] as Interval | null;
  if (value === null || !interval) return <>–</>;
  return (
    <>
      {format(value)} <small>{interval.map(format).join("–")}</small>
    </>
  );
}

interface TableProps {
  label: string;
  headings: string[];
  rows: ComponentChildren[][];
}

/** On a phone it scrolls by itself, also by keyboard. */
function Table({ label, headings, rows }: TableProps): VNode {
  return (
    <div class="scroller" role="group" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells, row) => (
            <tr key={row}>
              {cells.map((cell, column) => (
                <td key={column}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function StandingBadge({ standing }: { standing: Standing }): VNode {
  const tone = standing === "better_than_size" ? "better" : "plain";
  return <Badge tone={tone}>{STANDING_NAMES[standing]}</Badge>;
}

export function Scores({ training }: { training: Training }): VNode {
  const rows = Object.entries(training.models).map(([name, model]) => [
    name,
    <StandingBadge standing={model.verdict} />,
    <Estimate of={model} name="roc_auc" />,
    <Estimate of={model} name="average_precision" />,
    <Estimate of={model} name="f1" />,
    score(model.validation_roc_auc),
  ]);
  const headings = ["Model", "Verdict", "ROC AUC", "Average precision", "F1", "Validation ROC AUC"];
  return <Table label="Scores" headings={headings} rows={rows} />;
}

export function Confusion({ training }: { training: Training }): VNode {
  const rows = Object.entries(training.models).map(([name, { threshold, confusion }]) => [
    name,
    score(threshold),
    ...OUTCOME_NAMES.map(([outcome]) => <Estimate of={confusion} name={outcome} format={whole} />),
  ]);
  const headings = ["Model", "Threshold", ...OUTCOME_NAMES.map(([, heading]) => heading)];
  return <Table label="Counts" headings={headings} rows={rows} />;
}

export function Filters({ model }: { model: Model }): VNode {
  const others = model.filters.filter((each) => each.target_recall !== model.filter.target_recall);
  const rows = [model.filter, ...others]
    .sort((a, b) => a.target_recall - b.target_recall)
    .map((filter) => [
      percent(filter.target_recall),
      <Estimate of={filter} name="recall" format={share} />,
      whole(filter.missed),
      <Estimate of={filter} name="skipped" format={share} />,
      <Estimate of={filter} name="skipped_releases" format={share} />,
    ]);
  const headings = ["Aim", "Regressions kept", "Missed", "Changes skipped", "Releases skipped"];
  return <Table label="Filters" headings={headings} rows={rows} />;
}

export function Sweep({ training }: { training: Training }): VNode {
  const rows = training.context_sweep.map((trial) => [
    <>
      {trial.context} {trial.context === training.context && <Badge tone="plain">Chosen</Badge>}
    </>,
    score(trial.validation_roc_auc),
    <Estimate of={trial} name="roc_auc" />,
    <Estimate of={trial} name="average_precision" />,
  ]);
  const headings = ["Lines", "Validation ROC AUC", "Test ROC AUC", "Test average precision"];
  return <Table label="Trials" headings={headings} rows={rows} />;
}

export function Features({ model }: { model: Model }): VNode {
  const rows = model.features.map(({ name, importance }) => [
    <>
      <code>{name}</code>
      <Bar share={importance} />
    </>,
    percent(importance),
  ]);
  return <Table label="Terms" headings={["Term", "Importance"]} rows={rows} />;
}

export function Parts({ training }: { training: Training }): VNode {
  const rows = Object.entries(training.parts).map(([name, part]) => [
    name,
    ...[part.rows, part.regressions, part.releases].map(whole),
    ...[part.first, part.last].map((time) => (time ? <Moment time={time} /> : "–")),
  ]);
  const headings = ["Part", "Rows", "Regressions", "Releases", "First", "Last"];
  return <Table label="Parts" headings={headings} rows={rows} />;
}
