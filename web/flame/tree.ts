/** A flame graph's nodes, with shares in the place of times. */
import type { Flame, FlameSide } from "../api/types";

export type Side = "before" | "after";
export type FlameFunction = Flame["functions"][number];

export interface Node {
  /** Null for the root. */
  symbol: FlameFunction | null;
  parent: Node | null;
  /** The largest first. */
  children: Node[];
  depth: number;
  /** A hash of its call path: the same in any answer, so an address can name it. */
  key: number;
  total: Record<Side, number>;
  self: Record<Side, number>;
}

export interface Tree {
  root: Node;
  /** Each parent before its children. */
  nodes: readonly Node[];
  isDifferential: boolean;
  /** The binaries, the costliest first. */
  modules: readonly (string | null)[];
  samples: Record<Side, number>;
}

/** FNV-1a. */
export function hashOf(...texts: (string | null)[]): number {
  const text = texts.join("\0");
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash >>> 0;
}

function sharesOf(side: FlameSide | null): number[] {
  const whole = side?.self_us.reduce((sum, each) => sum + each, 0) ?? 0;
  return side && whole ? side.self_us.map((each) => each / whole) : [];
}

function newNode(
  symbol: FlameFunction | null,
  parent: Node | null,
  hash: number,
  self: Node["self"],
): Node {
  const key = parent ? (Math.imul(parent.key ^ (parent.key >>> 15), 0x2c1b3c6d) + hash) >>> 0 : 0;
  return {
    symbol,
    parent,
    children: [],
    depth: parent ? parent.depth + 1 : 0,
    key,
    total: { ...self },
    self,
  };
}

function modulesOf(nodes: readonly Node[]): Tree["modules"] {
  const shares = new Map<string | null, number>();
  for (const { symbol, self } of nodes) {
    if (symbol && !symbol.kernel)
      shares.set(symbol.module, (shares.get(symbol.module) ?? 0) + self.after);
  }
  return [...shares].sort((a, b) => b[1] - a[1]).map(([module]) => module);
}

export function sizeOf({ total }: Node): number {
  return Math.max(total.before, total.after);
}

export function buildTree(flame: Flame): Tree {
  const [before, after] = [sharesOf(flame.baseline), sharesOf(flame.candidate)];
  const hashes = flame.functions.map((symbol) => hashOf(symbol.function, symbol.variant));
  const selfAt = (at: number): Node["self"] => ({ before: before[at] ?? 0, after: after[at] ?? 0 });
  const root = newNode(null, null, 0, selfAt(0));
  const nodes = [root];

  for (let at = 1; at < flame.parent.length; at++) {
    const parent = nodes[flame.parent[at] ?? 0] ?? root;
    const position = flame.function[at] ?? 0;
    const node = newNode(
      flame.functions[position] ?? null,
      parent,
      hashes[position] ?? 0,
      selfAt(at),
    );
    parent.children.push(node);
    nodes.push(node);
  }
  for (const node of [...nodes].reverse()) {
    node.children.sort((a, b) => b.total.after - a.total.after || b.total.before - a.total.before);
    if (!node.parent) continue;
    node.parent.total.before += node.total.before;
    node.parent.total.after += node.total.after;
  }
  const samples = { before: flame.baseline?.samples ?? 0, after: flame.candidate.samples };
  return {
    root,
    nodes,
    isDifferential: flame.baseline !== null,
    modules: modulesOf(nodes),
    samples,
  };
}

export function nameOf(node: Node): string {
  return node.symbol?.function ?? "all";
}

/** Its callers, the root first. */
export function callersOf(node: Node): Node[] {
  const callers = [];
  for (let each = node.parent; each; each = each.parent) callers.push(each);
  return callers.reverse();
}

export interface Matches {
  symbols: ReadonlySet<FlameFunction | null>;
  /** Those with no match among their callers, so that recursion counts once. The largest first. */
  outermost: Node[];
}

export function findMatches(tree: Tree, isMatch: (symbol: FlameFunction) => boolean): Matches {
  const all = new Set(tree.nodes.map((node) => node.symbol));
  const symbols = new Set([...all].filter((symbol) => symbol && isMatch(symbol)));
  const outermost = [];
  for (let pending = [tree.root], node; (node = pending.pop());) {
    if (symbols.has(node.symbol)) outermost.push(node);
    else for (const child of node.children) pending.push(child);
  }
  return { symbols, outermost: outermost.sort((a, b) => sizeOf(b) - sizeOf(a)) };
}
