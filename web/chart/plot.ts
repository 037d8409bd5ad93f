/** A chart's model as uPlot's data and options. */
import uPlot from "uplot";

import { tick } from "../format";
import type { Theme } from "../parts/surface";
import { type Chart, type Line, type LineStyle, type Mark, type Step } from "./model";

const LABEL_BAND = 24;
const LABEL_PADDING = 6;
const MAX_LABEL_CHARACTERS = 18;

const STROKES: Record<LineStyle, { color: string; width: number; dash?: number[] }> = {
  main: { color: "accent", width: 2 },
  before: { color: "line-before", width: 1.5, dash: [4, 2] },
  after: { color: "line-after", width: 2.5 },
  faint: { color: "faint", width: 1 },
};

/** A step's value stands at its middle, so that a deploy's mark falls between old and new. */
export function dataOf(chart: Chart, columns: readonly (Step | null)[]): uPlot.AlignedData {
  const times = columns.map(
    (step, at) => (step ? step.time : (columns[at - 1]?.time ?? 0) + 1) + chart.stepSeconds / 2,
  );
  return [
    times,
    ...chart.lines.map((line) =>
      columns.map((step) => (step && line.values.get(step.time)) ?? null),
    ),
  ];
}

function seriesOf(line: Line, theme: Theme): uPlot.Series {
  const { color, width, dash = [] } = STROKES[line.style];
  return {
    stroke: theme.get(color),
    width,
    dash: dash.map((length) => length * devicePixelRatio),
    points: { show: line.values.size < 3, size: 6, fill: theme.get(color) },
  };
}

function axisLabel(value: number, { unit }: Chart): string {
  const digits = Number(((unit === "share" ? 100 : 1) * value).toPrecision(6));
  return unit === "share" ? `${digits}%` : String(digits);
}

/** From zero, unless that would flatten the line. */
function rangeOf(_: uPlot, least: number | null, most: number | null): uPlot.Range.MinMax {
  if (least === null || !most) return [0, 1];
  const margin = Math.max(0.3 * (most - least), 0.02 * most);
  return least < most / 2 ? [0, 1.08 * most] : [least - margin, most + margin];
}

function drawLine(context: CanvasRenderingContext2D, x: number, from: number, to: number): void {
  context.beginPath();
  context.moveTo(x, from);
  context.lineTo(x, to);
  context.stroke();
}

/** Key marks get their labels first; a mark whose label has no room is only a notch. */
function drawMarks(plot: uPlot, marks: readonly Mark[], theme: Theme): void {
  const { ctx: context, bbox } = plot;
  const scale = devicePixelRatio;
  const taken: [number, number][] = [];

  context.save();
  context.font = `600 ${12 * scale}px ${theme.get("sans")}`;
  context.textAlign = "center";
  context.textBaseline = "bottom";
  context.lineWidth = scale;
  for (const mark of [
    ...marks.filter((each) => each.isKey),
    ...marks.filter((each) => !each.isKey).reverse(),
  ]) {
    const x = Math.round(plot.valToPos(mark.time, "x", true));
    if (x < bbox.left - 1 || x > bbox.left + bbox.width + 1) continue;
    const label =
      mark.label.length > MAX_LABEL_CHARACTERS
        ? `${mark.label.slice(0, MAX_LABEL_CHARACTERS - 1)}…`
        : mark.label;
    const half = context.measureText(label).width / 2 + LABEL_PADDING * scale;
    const middle = Math.min(Math.max(x, half), context.canvas.width - half);
    const hasRoom = taken.every(([left, right]) => middle + half <= left || middle - half >= right);

    context.strokeStyle = context.fillStyle = theme.get(mark.isKey ? "text" : "muted");
    context.setLineDash(mark.isKey || !hasRoom ? [] : [2 * scale, 3 * scale]);
    drawLine(
      context,
      x,
      bbox.top - 4 * scale,
      bbox.top + (hasRoom || mark.isKey ? bbox.height : 4 * scale),
    );
    if (!hasRoom) continue;
    taken.push([middle - half, middle + half]);
    context.fillText(label, middle, bbox.top - 6 * scale);
  }
  context.restore();
}

export interface Frame {
  width: number;
  height: number;
  theme: Theme;
  onCursor: (column: number | null) => void;
  onRange: ((from: number, to: number) => void) | undefined;
}

function reportRange(plot: uPlot, { onRange }: Frame): void {
  const { left, width } = plot.select;
  if (width < 4) return;
  plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  onRange?.(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
}

export function optionsOf(chart: Chart, frame: Frame): uPlot.Options {
  const { width, height, theme } = frame;
  const axis = {
    stroke: theme.get("muted"),
    font: `12px ${theme.get("sans")}`,
    ticks: { show: false },
  };
  const first = chart.steps[0]?.time ?? 0;
  const end = (chart.steps.at(-1)?.time ?? 0) + chart.stepSeconds;
  return {
    width,
    height,
    padding: [LABEL_BAND, 27, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: Boolean(frame.onRange), y: false, setScale: false } },
    scales: { x: { range: [first, end] }, y: { range: rangeOf } },
    series: [{}, ...chart.lines.map((line) => seriesOf(line, theme))],
    axes: [
      {
        ...axis,
        size: 28,
        space: 72,
        grid: { show: false },
        values: (_, ticks, _axis, _space, spacing) => ticks.map((time) => tick(time, spacing)),
      },
      {
        ...axis,
        space: 36,
        grid: { stroke: theme.get("line"), width: 1 },
        values: (_, ticks) => ticks.map((value) => axisLabel(value, chart)),
        size: (_, labels: string[] | null) =>
          14 + 7 * Math.max(2, ...(labels ?? []).map((label) => label.length)),
      },
    ],
    hooks: {
      draw: [
        (plot) => {
          drawMarks(plot, chart.marks, theme);
        },
      ],
      setCursor: [
        (plot) => {
          frame.onCursor(plot.cursor.idx ?? null);
        },
      ],
      setSelect: [
        (plot) => {
          reportRange(plot, frame);
        },
      ],
    },
  };
}
