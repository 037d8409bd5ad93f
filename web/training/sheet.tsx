/** What `stackshift train` found: first whether the data supports a model, then the evidence. */
import type { VNode } from "preact";

import { count, percent } from "../format";
import { useTitle } from "../navigation";
import { Card, Figure, Prose } from "../parts/layout";
import { Curves } from "./curves";
import { Confusion, Estimate, Features, Filters, Parts, Scores, share, Sweep } from "./tables";
import type { Model, Standing, Training } from "./types";

const HEADLINES: Record<Standing, string> = {
  too_few_regressions: "Too few regressions to know",
  chance: "This data does not support a model",
  better_than_chance: "No model beats counting changed lines",
  better_than_size: "A model beats counting changed lines",
};

function Headline({ name, model }: { name: string; model: Model }): VNode {
  const { filter } = model;
  return (
    <dl class="figures">
      <Figure label={`ROC AUC of ${name}`} note="0.50 is chance">
        <Estimate of={model} name="roc_auc" />
      </Figure>
      <Figure label="Changes that could skip testing">
        <Estimate of={filter} name="skipped" format={share} />
      </Figure>
      <Figure
        label="Regressions still tested"
        note={`The aim was ${percent(filter.target_recall)}`}
      >
        <Estimate of={filter} name="recall" format={share} />
      </Figure>
    </dl>
  );
}

function leftOut({ left_out: reasons }: Training): string {
  const counts = Object.entries(reasons).filter(([, rows]) => rows);
  const list = counts.map(([why, rows]) => `${count(rows, "row")} ${why.replaceAll("_", " ")}`);
  return list.length ? ` Left out: ${list.join(", ")}.` : "";
}

export function TrainingSheet({ training }: { training: Training }): VNode {
  const { verdict, chosen, parts } = training;
  const model = training.models[chosen];
  const works = verdict === "better_than_size" || verdict === "better_than_chance";
  useTitle(`Training: ${HEADLINES[verdict]}`);
  return (
    <div class="training">
      <h1>{HEADLINES[verdict]}</h1>
      <p class={`notice ${works ? "" : "worse"}`}>
        <span>
          <Prose text={training.summary} />
        </span>
      </p>
      {model && works && <Headline name={chosen} model={model} />}
      <Card title="Models" note="On the test part. The intervals, at 95%, resample whole releases.">
        <Scores training={training} />
      </Card>
      {parts.test.regressions > 0 && (
        <Card title="Curves" note="On the test part, over all thresholds.">
          <Curves training={training} />
        </Card>
      )}
      <Card title="Confusion matrices" note="At the threshold with the best F1 in validation.">
        <Confusion training={training} />
      </Card>
      {model && (
        <Card
          title={`Filtering with ${chosen}`}
          note={`Each threshold is set in validation, whose regressions support an aim of up to ${percent(model.filter.highest_recall)}, and measured on the test part.`}
        >
          <Filters model={model} />
        </Card>
      )}
      {training.context_sweep.length > 0 && (
        <Card title="Lines of context" note="For bow. The validation part makes the choice.">
          <Sweep training={training} />
        </Card>
      )}
      {model && works && model.features.length > 0 && (
        <Card
          title={`What ${chosen} relies on`}
          note="+ and - mark words of added and removed lines. A term may speak for safety too."
        >
          <Features model={model} />
        </Card>
      )}
      <Card title="Data" note={`Split by time; no release is in two parts.${leftOut(training)}`}>
        <Parts training={training} />
      </Card>
    </div>
  );
}
