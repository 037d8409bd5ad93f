/** The service's cores over time, or the share of the function that the address names. */
import type { VNode } from "preact";
import { useCallback, useEffect, useMemo, useRef } from "preact/hooks";

import type { Query } from "../address";
import type { Rollout, SeriesPoint } from "../api/types";
import { useAnswer } from "../api/use_answer";
import { type Chart, deploysOf, stepsOf, valuesOf } from "../chart/model";
import { TimeChart } from "../chart/time_chart";
import { timeOf } from "../format";
import { usePlace } from "../navigation";
import { Card } from "../parts/layout";
import { Loaded } from "../parts/loaded";

function chartOf(rollout: Rollout, series: readonly SeriesPoint[] | undefined): Chart {
  const steps = stepsOf(rollout);
  const frame = { stepSeconds: rollout.step, steps, marks: deploysOf(steps) };
  if (!series) {
    return {
      ...frame,
      unit: "cores",
      lines: [
        {
          label: "Cores",
          style: "main",
          values: new Map(steps.map((step) => [step.time, step.cores])),
        },
      ],
    };
  }
  return {
    ...frame,
    unit: "share",
    lines: [
      { label: "Total", style: "main", values: valuesOf(series, "share") },
      { label: "Own code", style: "before", values: valuesOf(series, "self_share") },
    ],
  };
}

function Plot({ rollout, series }: { rollout: Rollout; series?: readonly SeriesPoint[] }): VNode {
  const { change } = usePlace();
  const chart = useMemo(() => chartOf(rollout, series), [rollout, series]);
  const { step } = rollout;
  const narrow = useCallback(
    (from: number, to: number) => {
      change({
        range: null,
        from: timeOf(Math.floor(from / step) * step),
        to: timeOf(Math.ceil(to / step) * step),
      });
    },
    [change, step],
  );
  return (
    <TimeChart
      label={series ? "The function's share over time" : "Cores over time"}
      chart={chart}
      onRange={narrow}
    />
  );
}

export function Timeline({ selection }: { selection: Query }): VNode {
  const { query, change } = usePlace();
  const { function: name, variant } = query;
  const rollout = useAnswer("rollout", selection);
  const step = rollout.isLoading ? undefined : rollout.value?.step;
  const series = useAnswer(
    "series",
    name && step ? { ...selection, function: name, variant, step } : null,
  );
  const holder = useRef<HTMLDivElement>(null);

  useEffect(() => {
    if (name) holder.current?.scrollIntoView({ block: "nearest" });
  }, [name, variant]);

  const back = (
    <button type="button" onClick={() => change({ function: null, variant: null })}>
      Whole service
    </button>
  );
  return (
    <div ref={holder}>
      <Card
        title={name ? <code>{name}</code> : "Cores"}
        note={name ? "Its share of the service's CPU" : "Pick a function below to see its share"}
        tools={name && back}
      >
        <Loaded answer={rollout}>
          {(value) =>
            name ? (
              <Loaded answer={series}>
                {(points) => <Plot rollout={value} series={points} />}
              </Loaded>
            ) : (
              <Plot rollout={value} />
            )
          }
        </Loaded>
      </Card>
    </div>
  );
}
