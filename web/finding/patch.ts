/** A unified diff of one function, as rows to show. */

export interface Row {
  kind: "same" | "added" | "removed" | "remark";
  /** In the new file, or for a removed line in the old one. */
  line: number | null;
  text: string;
}

export interface Patch {
  file: string;
  rows: Row[];
}

export function parsePatch(diff: string): Patch {
  const patch: Patch = { file: "", rows: [] };
  let next: { old: number; new: number } | undefined;

  for (const line of diff.replace(/\n$/, "").split("\n")) {
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line);
    const text = line.slice(1).replace(/\r$/, "");
    if (hunk) {
      if (next) patch.rows.push({ kind: "remark", line: null, text: "⋯" });
      next = { old: Number(hunk[1]), new: Number(hunk[2]) };
    } else if (!next) {
      patch.file = /^(?:--- a|\+\+\+ b)\/(.*)/.exec(line)?.[1] ?? patch.file;
    } else if (line.startsWith("+")) {
      patch.rows.push({ kind: "added", line: next.new++, text });
    } else if (line.startsWith("-")) {
      patch.rows.push({ kind: "removed", line: next.old++, text });
    } else if (line.startsWith(" ")) {
      patch.rows.push({ kind: "same", line: next.new++, text });
      next.old++;
    } else {
      patch.rows.push({ kind: "remark", line: null, text: line });
    }
  }
  return patch;
}

/** Takes away the indentation that all lines share, which a phone has no room for. */
export function dedent(rows: readonly Row[]): Row[] {
  const indents = rows
    .filter((row) => row.kind !== "remark" && row.text.trim())
    .map((row) => /^\s*/.exec(row.text)?.[0] ?? "");
  let shared = indents[0] ?? "";
  for (const indent of indents) while (!indent.startsWith(shared)) shared = shared.slice(0, -1);
  return rows.map((row) =>
    row.kind === "remark" ? row : { ...row, text: row.text.slice(shared.length) },
  );
}
