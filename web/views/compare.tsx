/** Two releases or two times of a service, function by function and as a flame graph. */
import type { VNode } from "preact";

import { address, type Query } from "../address";
import type { DiffRow } from "../api/types";
import { useAnswer } from "../api/use_answer";
import { FlameGraph } from "../flame/flame_graph";
import { percent, points, timeOf } from "../format";
import { usePlace, useTitle } from "../navigation";
import { Segments, Select, useFirst } from "../parts/controls";
import { Bar, Card } from "../parts/layout";
import { Empty, Loaded } from "../parts/loaded";
import { FunctionCell, keyOf, RANKS } from "../service/function_cell";
import { releaseOptions, type Sampled, ServiceHeading, WithService } from "../service/releases";

const SIDES = ["baseline", "candidate"] as const;
const NAMES = SIDES.flatMap((side) => [side, `${side}-from`, `${side}-to`]);
const LIMIT = 160;
const FIRST_ROWS = 10;

type Choice = Readonly<Record<string, string | undefined>>;

/** The two newest releases, or else the last hour and the one before it. */
function usualChoice({ releases: [candidate, baseline], firstSeen, lastSeen }: Sampled): Choice {
  if (baseline !== undefined) return { baseline, candidate };
  const middle = Math.max(Math.floor(lastSeen / 3600 - 1) * 3600, (firstSeen + lastSeen) / 2);
  return {
    "baseline-from": timeOf(2 * middle - lastSeen),
    "baseline-to": timeOf(middle),
    "candidate-from": timeOf(middle),
  };
}

/** An input takes and gives the reader's local time, without a zone. */
function TimeField(props: {
  label: string;
  time: string | undefined;
  onChange: (time: string | null) => void;
}): VNode {
  const date = new Date(props.time ?? NaN);
  const local = isNaN(date.getTime())
    ? ""
    : new Date(date.getTime() - 60_000 * date.getTimezoneOffset()).toISOString().slice(0, 16);
  const pick = ({ value }: HTMLInputElement): void => {
    const seconds = Date.parse(value) / 1000;
    // A year is typed digit by digit, and is no time until it is whole.
    if (!value || seconds > 0) props.onChange(value ? timeOf(seconds) : null);
  };
  return (
    <label class="field">
      {props.label}
      <input
        type="datetime-local"
        value={local}
        max="9999-12-31T23:59"
        onChange={(event) => pick(event.currentTarget)}
      />
    </label>
  );
}

function SideFields({
  side,
  sampled,
  choice,
}: {
  side: (typeof SIDES)[number];
  sampled: Sampled;
  choice: Choice;
}): VNode {
  const { change } = usePlace();
  const set = (name: string) => (value: string | null) => {
    change({ ...choice, [name]: value, zoom: null });
  };
  return (
    <fieldset class="card side">
      <legend>{side === "baseline" ? "Before" : "After"}</legend>
      <Select
        label="Release"
        options={releaseOptions(sampled)}
        value={choice[side] ?? ""}
        onChange={set(side)}
      />
      <TimeField label="From" time={choice[`${side}-from`]} onChange={set(`${side}-from`)} />
      <TimeField label="To" time={choice[`${side}-to`]} onChange={set(`${side}-to`)} />
    </fieldset>
  );
}

function Table({ rows, isByTotal }: { rows: readonly DiffRow[]; isByTotal: boolean }): VNode {
  const { service } = usePlace().query;
  const [shown, more] = useFirst(rows, FIRST_ROWS);
  const measure = isByTotal ? "share" : "self_share";
  const largest = Math.max(...rows.map((row) => Math.abs(row[`delta_${measure}`]))) || 1;
  return (
    <>
      <table>
        <thead>
          <tr>
            <th>Function</th>
            <th class="wide">Before</th>
            <th>After</th>
            <th>Points</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => {
            const delta = row[`delta_${measure}`];
            const tone = delta > 0 ? "worse" : delta < 0 ? "better" : "plain";
            return (
              <tr key={keyOf(row)}>
                <FunctionCell
                  row={row}
                  to={address("service", { service, function: row.function, variant: row.variant })}
                >
                  <Bar share={delta / largest} tone={tone} />
                </FunctionCell>
                <td class="wide">{percent(row[`${measure}_before`])}</td>
                <td>{percent(row[`${measure}_after`])}</td>
                <td class={`key ${tone}`}>{points(delta)}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {more}
    </>
  );
}

function Results({ sides }: { sides: Query }): VNode {
  const { query, change } = usePlace();
  const isByTotal = query.rank === "total";
  const flame = useAnswer("flame-diff", sides);
  const diff = useAnswer("diff", { ...sides, limit: LIMIT, inclusive: isByTotal ? "yes" : null });
  const ranks = (
    <Segments
      label="Rank by"
      options={RANKS}
      value={isByTotal ? "total" : ""}
      onChange={(rank) => change({ rank })}
    />
  );
  return (
    <>
      <Card
        title="Where the CPU went"
        note="Callers are above their callees. Changes are measured against the code that did not move."
      >
        <Loaded answer={flame}>{(value) => <FlameGraph flame={value} />}</Loaded>
      </Card>
      {!flame.error && (
        <Card
          title="Largest changes of share"
          note="Plain figures, noise included: when one share rises, all others fall"
          tools={ranks}
        >
          <Loaded answer={diff}>{(rows) => <Table rows={rows} isByTotal={isByTotal} />}</Loaded>
        </Card>
      )}
    </>
  );
}

function Comparison({ sampled }: { sampled: Sampled }): VNode {
  const { query } = usePlace();
  const choice = NAMES.some((name) => query[name])
    ? Object.fromEntries(NAMES.map((name) => [name, query[name]]))
    : usualChoice(sampled);
  const isComplete = SIDES.every((side) =>
    NAMES.some((name) => name.startsWith(side) && choice[name]),
  );

  useTitle(`Compare ${sampled.service}`);
  return (
    <>
      <ServiceHeading service={sampled.service} />
      <div class="columns">
        {SIDES.map((side) => (
          <SideFields key={side} side={side} sampled={sampled} choice={choice} />
        ))}
      </div>
      {isComplete ? (
        <Results sides={{ service: sampled.service, ...choice }} />
      ) : (
        <Empty>Give each side a release, a time or both.</Empty>
      )}
    </>
  );
}

export function CompareView(): VNode {
  return <WithService>{(sampled) => <Comparison sampled={sampled} />}</WithService>;
}
