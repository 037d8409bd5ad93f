/** Where the nodes are drawn. Only what is wide enough to see is visited, whatever the tree's size. */
import { callersOf, type Node, type Side, sizeOf } from "./tree";

/** In pixels. */
const LEAST_WIDTH = 1.5;
const LEAST_SELECTED_WIDTH = 6;
/** Above the node that is zoomed into: the root and its nearest callers. */
const CALLER_ROWS = 3;
/** A chain of calls that hands on this much of its time is folded, if that hides enough of them. */
const CHAIN_SHARE = 0.97;
const LEAST_FOLDED_CALLS = 2;
/** A node's frame is at most so many times its size, and leaves these rows for its callees. */
const FRAME_RATIO = 8;
const FRAME_SPARE_ROWS = 4;

export interface Box {
  node: Node;
  row: number;
  x: number;
  width: number;
  /** A caller of the zoomed node, drawn at full width; or callees of `node` too thin to draw. */
  kind: "node" | "caller" | "rest";
  /** The calls between it and the box below, which get no rows. */
  folded: readonly Node[];
}

export interface Layout {
  boxes: Box[];
  rows: number;
  /** Whether more rows would show more. */
  isCut: boolean;
}

export interface Viewport {
  side: Side;
  width: number;
  maxRows: number;
  /** No fold hides these or their callees. */
  stops: ReadonlySet<Node>;
}

/** The stops that keep these nodes in sight: themselves, and where their paths leave a chain. */
export function stopsFor(nodes: Iterable<Node>): Set<Node> {
  const stops = new Set(nodes);
  const seen = new Set<Node>();
  for (let node of [...stops]) {
    for (; node.parent && !seen.has(node); node = node.parent) {
      seen.add(node);
      if (node.parent.children[0] !== node) stops.add(node.parent);
    }
  }
  return stops;
}

function chainBelow(first: Node, { side, stops }: Viewport): Node[] {
  const chain = [];
  for (let node = first, next; !stops.has(node) && (next = node.children[0]); node = next) {
    if (next.total[side] < CHAIN_SHARE * first.total[side]) break;
    chain.push(next);
  }
  return chain.length > LEAST_FOLDED_CALLS ? chain : [];
}

function boxesBelow({ node, row, x, width }: Box, callees: readonly Node[], side: Side): Box[] {
  const boxes: Box[] = [];
  let rest = 0;
  for (const callee of callees) {
    const own = (width * callee.total[side]) / node.total[side];
    if (own >= LEAST_WIDTH) {
      boxes.push({ node: callee, row: row + 1, x, width: own, kind: "node", folded: [] });
      x += own;
    } else {
      rest += own;
    }
  }
  if (rest >= LEAST_WIDTH)
    boxes.push({ node, row: row + 1, x, width: rest, kind: "rest", folded: [] });
  return boxes;
}

function topBoxes(zoom: Node, width: number): Box[] {
  const callers = callersOf(zoom);
  const skipped = callers.splice(1, Math.max(callers.length - CALLER_ROWS, 0));
  return [...callers, zoom].map((node, row) => ({
    node,
    row,
    x: 0,
    width,
    kind: node === zoom ? "node" : "caller",
    folded: row ? [] : skipped,
  }));
}

export function layOut(zoom: Node, view: Viewport): Layout {
  const boxes = topBoxes(zoom, view.width);
  let isCut = false;

  // The loop also visits the boxes that it appends.
  for (const box of boxes) {
    if (box.kind !== "node") continue;
    const chain = chainBelow(box.node, view);
    const below = boxesBelow(box, chain.length ? chain.slice(-1) : box.node.children, view.side);
    box.folded = chain.slice(0, -1);
    if (box.row + 1 < view.maxRows) boxes.push(...below);
    else isCut ||= below.length > 0;
  }
  return { boxes, rows: (boxes.at(-1)?.row ?? 0) + 1, isCut };
}

export function boxAt({ boxes }: Layout, x: number, row: number): Box | undefined {
  return boxes.find((box) => box.row === row && x >= box.x && x < box.x + box.width);
}

/** Its box, if that is wide enough to be seen as selected. */
export function boxOf({ boxes }: Layout, node: Node): Box | undefined {
  return boxes.find(
    (box) => box.node === node && box.kind !== "rest" && box.width >= LEAST_SELECTED_WIDTH,
  );
}

/** What to zoom into so that a node, which must be a stop, is large and has its surroundings. */
export function frameOf(node: Node, view: Viewport): Node {
  let frames = callersOf(node).filter((caller) => sizeOf(caller) <= FRAME_RATIO * sizeOf(node));
  for (let frame; (frame = frames[0]); frames = frames.slice(Math.ceil(frames.length / 4))) {
    const row = boxOf(layOut(frame, view), node)?.row ?? Infinity;
    if (row < view.maxRows - FRAME_SPARE_ROWS) return frame;
  }
  return node;
}

/** Where an arrow key leads. Sideways it goes to a sibling, or else to the next box of the row. */
export function neighbourOf(node: Node, key: string, side: Side, layout: Layout): Node | undefined {
  const present = (nodes: readonly Node[] = []): Node[] =>
    nodes.filter((each) => each.total[side] > 0);
  if (key === "ArrowUp") return node.parent ?? undefined;
  if (key === "ArrowDown") return present(node.children)[0];

  const distance = key === "ArrowLeft" ? -1 : 1;
  const beside = (nodes: Node[]): Node | undefined =>
    nodes.includes(node) ? nodes[nodes.indexOf(node) + distance] : undefined;
  const own = boxOf(layout, node);
  const row = layout.boxes.filter((box) => box.kind === "node" && box.row === own?.row);
  return beside(present(node.parent?.children)) ?? beside(row.map((box) => box.node));
}
