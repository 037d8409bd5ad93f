/** A chart over time with releases marked. A pointer, a finger or the arrow keys read its values. */
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

import { amount, moment, percent } from "../format";
import { Empty } from "../parts/loaded";
import { useTheme, useWidth } from "../parts/surface";
import { type Chart, describeReleases, type Step, withGaps } from "./model";
import { dataOf, optionsOf } from "./plot";

const HEIGHT = 230;
const KEY_STEPS: Record<string, number | undefined> = {
  ArrowLeft: -1,
  ArrowRight: 1,
  PageUp: -10,
  PageDown: 10,
  Home: -Infinity,
  End: Infinity,
};

/** Empty for a line that has no value there. */
function readingsOf({ lines, unit }: Chart, { time }: Step): string[] {
  const format = unit === "share" ? percent : amount;
  return lines.map(({ values }) => (values.has(time) ? format(values.get(time)) : ""));
}

function describeStep(chart: Chart, step: Step): string {
  return [moment(step.time, { hasSeconds: chart.stepSeconds < 60 }), describeReleases(step)]
    .filter(Boolean)
    .join(" · ");
}

function Legend({ chart, step }: { chart: Chart; step: Step }): VNode {
  const readings = readingsOf(chart, step);
  return (
    <div class="legend">
      {chart.lines.map(({ label, style }, at) => (
        <span key={style}>
          <i class={`stroke ${style}`} />
          <bdi>{label}</bdi> <b>{readings[at]}</b>
        </span>
      ))}
      <span class="note when">{describeStep(chart, step)}</span>
    </div>
  );
}

interface Props {
  label: string;
  chart: Chart;
  /** Lets a drag choose a range of Unix seconds. It must not change from render to render. */
  onRange?: (from: number, to: number) => void;
}

function Plot({ label, chart, onRange, last }: Props & { last: Step }): VNode {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const [width, theme] = [useWidth(holder), useTheme()];
  const columns = useMemo(() => withGaps(chart.steps), [chart]);
  const [column, setColumn] = useState<number | null>(null);

  useLayoutEffect(() => {
    if (!holder.current || !width) return undefined;
    const frame = { width, height: HEIGHT, theme, onCursor: setColumn, onRange };
    const made = (plot.current = new uPlot(
      optionsOf(chart, frame),
      dataOf(chart, columns),
      holder.current,
    ));
    return () => {
      made.destroy();
    };
  }, [chart, columns, width, theme, onRange]);

  const step = columns[column ?? -1] ?? last;
  const position = chart.steps.indexOf(step);
  const press = (event: KeyboardEvent): void => {
    const distance = KEY_STEPS[event.key];
    if (distance === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next =
      chart.steps[Math.min(Math.max(position + distance, 0), chart.steps.length - 1)] ?? last;
    plot.current?.setCursor({
      left: plot.current.valToPos(next.time + chart.stepSeconds / 2, "x"),
      top: 0,
    });
    setColumn(columns.indexOf(next));
  };
  const touch = ({ pointerType, clientX }: PointerEvent): void => {
    if (pointerType === "mouse") return;
    plot.current?.setCursor({
      left: clientX - plot.current.over.getBoundingClientRect().left,
      top: 0,
    });
  };
  const readings = readingsOf(chart, step).map(
    (reading, at) => `${chart.lines[at]?.label ?? ""} ${reading || "none"}`,
  );
  return (
    <>
      <div
        ref={holder}
        class="chart"
        style={{ height: HEIGHT }}
        tabIndex={0}
        role="slider"
        aria-label={label}
        aria-valuemin={0}
        aria-valuemax={chart.steps.length - 1}
        aria-valuenow={position}
        aria-valuetext={[describeStep(chart, step), ...readings].join("; ")}
        onKeyDown={press}
        onPointerDown={touch}
        onPointerMove={touch}
      />
      <Legend chart={chart} step={step} />
    </>
  );
}

export function TimeChart(props: Props): VNode {
  const last = props.chart.steps.at(-1);
  return last ? (
    <Plot {...props} last={last} />
  ) : (
    <Empty>No samples are stored for this time.</Empty>
  );
}
