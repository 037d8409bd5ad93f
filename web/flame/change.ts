/**
 * How much a node changed. Shares sum to one, so when one function gets dearer every other share
 * falls. `scale` undoes that: it turns a share after into a part of the whole before.
 */
import { wholePercent } from "../format";
import type { Node, FlameFunction, Tree } from "./tree";

/** A graph has thousands of nodes, so anything less would colour some by chance. */
const STANDARD_ERRORS = 3.5;
/** Builds and traffic move every function by about this much of itself. */
const LEAST_RELATIVE_CHANGE = 0.02;
const LEAST_SAMPLES = 20;
/** Or the one large function that changed would decide what counts as unchanged. */
const MOST_WEIGHT = 0.05;

/** The median ratio of the functions' own time, weighted by their shares. */
export function estimateScale(tree: Tree): number {
  const sums = new Map<FlameFunction | null, Node["self"]>();
  for (const { symbol, self } of tree.nodes) {
    const sum = sums.get(symbol) ?? { before: 0, after: 0 };
    sums.set(symbol, { before: sum.before + self.before, after: sum.after + self.after });
  }
  const ratios = [...sums.values()]
    .filter(
      ({ before, after }) =>
        Math.min(before * tree.samples.before, after * tree.samples.after) >= LEAST_SAMPLES,
    )
    .map(({ before, after }) => ({
      ratio: before / after,
      weight: Math.min(Math.sqrt(before * after), MOST_WEIGHT),
    }))
    .sort((a, b) => a.ratio - b.ratio);
  let rest = ratios.reduce((sum, { weight }) => sum + weight, 0) / 2;
  return ratios.length < 3 ? 1 : (ratios.find(({ weight }) => (rest -= weight) <= 0)?.ratio ?? 1);
}

export interface Change {
  /** Its cost after over its cost before. */
  ratio: number;
  /** From -1 (gone) to 1 (new); 0 if it could be noise. */
  strength: number;
}

export function changeOf(tree: Tree, node: Node, scale: number): Change {
  const [before, after] = [node.total.before, node.total.after * scale];
  const noise = Math.sqrt(
    ((before + after) / 2) * (1 / tree.samples.before + scale / tree.samples.after),
  );
  const relative = (after - before) / Math.max(before, after);
  const isReal =
    Math.abs(after - before) > STANDARD_ERRORS * noise &&
    Math.abs(relative) >= LEAST_RELATIVE_CHANGE;
  return { ratio: after / before, strength: isReal ? relative : 0 };
}

/** Empty if it could be noise. It begins with an arrow. */
export function describeChange({ ratio, strength }: Change): string {
  if (!strength) return "";
  if (Math.abs(strength) === 1) return strength > 0 ? "▲ new" : "▼ gone";
  if (ratio >= 2) return `▲ ${ratio.toFixed(ratio < 10 ? 1 : 0)}×`;
  return `${strength > 0 ? "▲" : "▼"} ${wholePercent(Math.abs(ratio - 1))}`;
}
