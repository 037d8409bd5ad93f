import type { VNode } from "preact";

import { address, type Query } from "../address";
import type { TopRow } from "../api/types";
import { useAnswer } from "../api/use_answer";
import { amount, percent } from "../format";
import { usePlace } from "../navigation";
import { Search, Segments, useFirst } from "../parts/controls";
import { Bar, Card } from "../parts/layout";
import { Empty, Loaded } from "../parts/loaded";
import { FunctionCell, keyOf, RANKS } from "./function_cell";

const LIMIT = 640;
const FIRST_ROWS = 10;

function Table({ rows, isByTotal }: { rows: readonly TopRow[]; isByTotal: boolean }): VNode {
  const { path, query } = usePlace();
  const [shown, more] = useFirst(rows, FIRST_ROWS);
  const sizeOf = (row: TopRow): number => (isByTotal ? row.share : row.self_share);
  const largest = Math.max(...rows.map(sizeOf)) || 1;

  if (!rows.length)
    return (
      <Empty>
        {query.search
          ? "No function has that in its name."
          : "No samples are stored for this time."}
      </Empty>
    );
  return (
    <>
      <table>
        <thead>
          <tr>
            <th>Function</th>
            <th>Own</th>
            <th>Total</th>
            <th class="wide">Cores</th>
            <th class="wide">GCPU</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={keyOf(row)}>
              <FunctionCell
                row={row}
                to={address(path, { ...query, function: row.function, variant: row.variant })}
                isCurrent={
                  row.function === query.function && row.variant === (query.variant ?? null)
                }
              >
                <Bar share={sizeOf(row) / largest} />
              </FunctionCell>
              <td class={isByTotal ? "" : "key"}>{percent(row.self_share)}</td>
              <td class={isByTotal ? "key" : ""}>{percent(row.share)}</td>
              <td class="wide">{amount(row.cores)}</td>
              <td class="wide">{percent(row.gcpu)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </>
  );
}

export function TopFunctions({ selection }: { selection: Query }): VNode {
  const { query, change } = usePlace();
  const isByTotal = query.rank === "total";
  const answer = useAnswer("top", {
    ...selection,
    limit: LIMIT,
    self: isByTotal ? null : "yes",
    search: query.search?.trim(),
  });
  const tools = (
    <>
      <Search
        label="Find a function"
        value={query.search ?? ""}
        onChange={(search) => change({ search }, "replace")}
      />
      <Segments
        label="Rank by"
        options={RANKS}
        value={isByTotal ? "total" : ""}
        onChange={(rank) => change({ rank })}
      />
    </>
  );
  return (
    <Card title="Top functions" note="Own code, and in total with what they call" tools={tools}>
      <Loaded answer={answer}>{(rows) => <Table rows={rows} isByTotal={isByTotal} />}</Loaded>
    </Card>
  );
}
