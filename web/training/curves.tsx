/** The ROC, precision-recall and filter curves of all models, on the test part. */
import type { VNode } from "preact";

import type { Flagged, Part, Training } from "./types";

type Point = [x: number, y: number];

interface Kind {
  title: string;
  axes: [x: string, y: string];
  /** Both shares are from 0 to 1; either is NaN where it is not defined. */
  place: (flagged: Flagged, test: Part) => Point;
  /** What random scores would give. */
  chance: (test: Part) => [Point, Point];
}

const KINDS: Kind[] = [
  {
    title: "ROC",
    axes: ["Other changes flagged", "Regressions caught"],
    place: ([hits, others], { rows, regressions }) => [
      others / (rows - regressions),
      hits / regressions,
    ],
    chance: () => [
      [0, 0],
      [1, 1],
    ],
  },
  {
    title: "Precision and recall",
    axes: ["Regressions caught", "Flags that are right"],
    place: ([hits, others], { regressions }) => [hits / regressions, hits / (hits + others)],
    chance: ({ rows, regressions }) => [
      [0, regressions / rows],
      [1, regressions / rows],
    ],
  },
  {
    title: "As a filter",
    axes: ["Changes that skip testing", "Regressions still tested"],
    place: ([hits, others], { rows, regressions }) => [
      1 - (hits + others) / rows,
      hits / regressions,
    ],
    chance: () => [
      [0, 1],
      [1, 0],
    ],
  },
];

const SIDE = 240;
const LEFT = 56;
const TOP = 10;
const TICKS = [0, 0.25, 0.5, 0.75, 1];

const across = (share: number): number => LEFT + SIDE * share;
const down = (share: number): number => TOP + SIDE * (1 - share);

function pointsOf(points: Point[]): string {
  return points
    .filter((point) => point.every(Number.isFinite))
    .map(([x, y]) => `${across(x).toFixed(1)},${down(y).toFixed(1)}`)
    .join(" ");
}

function Axes({ names: [x, y] }: { names: Kind["axes"] }): VNode {
  return (
    <>
      {TICKS.map((tick) => (
        <g key={tick}>
          <path class="grid" d={`M${across(tick)},${TOP}v${SIDE}M${LEFT},${down(tick)}h${SIDE}`} />
          <text x={across(tick)} y={down(0) + 16} text-anchor="middle">
            {100 * tick}%
          </text>
          <text x={LEFT - 6} y={down(tick) + 4} text-anchor="end">
            {100 * tick}%
          </text>
        </g>
      ))}
      <text x={across(0.5)} y={down(0) + 34} text-anchor="middle">
        {x}
      </text>
      <text transform={`translate(12 ${down(0.5)}) rotate(-90)`} text-anchor="middle">
        {y}
      </text>
    </>
  );
}

function Plot({ kind, training }: { kind: Kind; training: Training }): VNode {
  const { test } = training.parts;
  return (
    <figure>
      <figcaption>{kind.title}</figcaption>
      <svg
        role="img"
        aria-label={`${kind.title}: ${kind.axes[1]} against ${kind.axes[0].toLowerCase()}`}
        viewBox={`0 0 ${across(1) + 20} ${down(0) + 42}`}
      >
        <Axes names={kind.axes} />
        <polyline class="curve chance" points={pointsOf(kind.chance(test))} />
        {Object.entries(training.models).map(([name, { curve }]) => (
          <polyline
            key={name}
            class={`curve ${name}`}
            points={pointsOf(curve.map((flagged) => kind.place(flagged, test)))}
          />
        ))}
      </svg>
    </figure>
  );
}

export function Curves({ training }: { training: Training }): VNode {
  return (
    <>
      <ul class="legend">
        {[...Object.keys(training.models), "chance"].map((name) => (
          <li key={name}>
            <svg class="curve-key" viewBox="0 0 28 8" aria-hidden="true">
              <path class={`curve ${name}`} d="M0,4h28" />
            </svg>
            {name}
          </li>
        ))}
      </ul>
      <div class="curves">
        {KINDS.map((kind) => (
          <Plot key={kind.title} kind={kind} training={training} />
        ))}
      </div>
    </>
  );
}
