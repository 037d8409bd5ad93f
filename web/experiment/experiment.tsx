/** The report of `stackshift ab` or `bisect`: the outline of cli/outline.h, and a flame graph. */
import type { VNode } from "preact";

import type { Flame } from "../api/types";
import { Diff } from "../finding/suspects";
import { FlameGraph } from "../flame/flame_graph";
import { sentence } from "../format";
import { useTitle } from "../navigation";
import { Badge, Card, type Tone } from "../parts/layout";

interface Grid {
  headings: string[];
  rows: string[][];
}

interface Block {
  title?: string;
  heading?: string;
  paragraph?: string;
  table?: Grid;
  diff?: { caption: string; text: string };
}

interface Comparison {
  metrics: { name: string; change: number | null }[];
  profile: { functions: { function: string }[] } | null;
}

export interface ExperimentContent {
  result: Comparison | { comparison: Comparison | null };
  outline: Block[];
  flame: Flame | null;
}

const TONES: Record<string, Tone> = { regressed: "worse", exceeded: "worse", improved: "better" };

function Table({ headings, rows }: Grid): VNode {
  const names = headings.map((heading) => heading.replace(/^>/, ""));
  const classOf = (column: number): string => (headings[column]?.startsWith(">") ? "" : "words");
  return (
    <div class="grid" role="group" aria-label={names.join(", ")} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {names.map((name, column) => (
              <th key={column} scope="col" class={classOf(column)}>
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, at) => (
            <tr key={at}>
              {row.map((cell, column) => (
                <td key={column} class={classOf(column)}>
                  {names[column] === "Verdict" ? (
                    <Badge tone={TONES[cell] ?? "plain"}>{cell}</Badge>
                  ) : (
                    <bdi>{cell}</bdi>
                  )}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Part({ paragraph, table, diff }: Block): VNode {
  if (table) return <Table {...table} />;
  if (!diff) return <p>{paragraph}</p>;
  return (
    <>
      <p>{diff.caption}</p>
      <Diff text={diff.text} />
    </>
  );
}

function sectionsOf(blocks: Block[]): { heading: string; blocks: Block[] }[] {
  const sections = [{ heading: "Result", blocks: [] as Block[] }];
  for (const block of blocks) {
    if (block.heading !== undefined) sections.push({ heading: block.heading, blocks: [] });
    else if (block.title === undefined) sections.at(-1)?.blocks.push(block);
  }
  return sections.filter((section) => section.blocks.length > 0);
}

export function Experiment({ result, outline, flame }: ExperimentContent): VNode {
  const title = sentence(outline[0]?.title ?? "").replace(/\.$/, "");
  const comparison = "metrics" in result ? result : result.comparison;
  const cpu = comparison?.metrics.find(({ name }) => name === "cpu");
  useTitle(title);
  return (
    <div class="experiment">
      <h1>{title}</h1>
      {sectionsOf(outline).map(({ heading, blocks }) => (
        <Card key={heading} title={heading}>
          {blocks.map((block, at) => (
            <Part key={at} {...block} />
          ))}
        </Card>
      ))}
      {flame && (
        <Card
          title="Flame graph"
          note="Callers are above their callees. Changes are in the CPU time of one run."
        >
          <FlameGraph
            flame={flame}
            focus={comparison?.profile?.functions[0]?.function}
            scale={1 + (cpu?.change ?? 0)}
          />
        </Card>
      )}
    </div>
  );
}
