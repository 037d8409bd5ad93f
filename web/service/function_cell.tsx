import type { ComponentChildren, VNode } from "preact";

import type { FunctionName } from "../api/types";
import { fileName } from "../format";
import { Link } from "../navigation";

export const RANKS = [
  ["", "Own"],
  ["total", "Total"],
] as const;

interface Props {
  row: FunctionName;
  to: string;
  isCurrent?: boolean;
  children: ComponentChildren;
}

export function FunctionCell({ row, to, isCurrent = false, children }: Props): VNode {
  const place = row.file ?? row.module;
  return (
    <td>
      <Link to={to} isCurrent={isCurrent}>
        <code>{row.function}</code>
      </Link>{" "}
      <bdi class="note wide" title={[row.variant, place].filter(Boolean).join(" in ")}>
        {fileName(place)}
      </bdi>
      {children}
    </td>
  );
}

export function keyOf(row: FunctionName): string {
  return `${row.function}\0${row.variant ?? ""}`;
}
