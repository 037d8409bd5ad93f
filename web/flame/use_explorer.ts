/** What is zoomed into, selected, unfolded and searched for. The address has what a link needs. */
import { useMemo, useState } from "preact/hooks";

import { type Move, usePlace } from "../navigation";
import { boxOf, frameOf, type Layout, layOut, stopsFor, type Viewport } from "./layout";
import { findMatches, type Matches, type Node, type Side, type Tree } from "./tree";

const FIRST_ROWS = 24;
/** Browsers limit a canvas's height. Zooming reaches any depth. */
const MOST_ROWS = 96;
const KEY_RADIX = 36;

export interface Explorer {
  side: Side;
  zoom: Node;
  selected: Node;
  layout: Layout;
  search: string;
  matches: Matches | null;
  zoomTo: (node: Node) => void;
  /** Also zooms, if the node could not be seen otherwise. */
  select: (node: Node) => void;
  selectMatch: (distance: 1 | -1) => void;
  unfold: (nodes: readonly Node[]) => void;
  /** Null if there is nothing more to show. */
  deepen: (() => void) | null;
}

export interface Interest {
  /** It is selected and framed until the reader says otherwise. */
  start: Node;
  /** These are never folded away. */
  notable: readonly Node[];
}

function useMatches(tree: Tree, search: string): Matches | null {
  return useMemo(() => {
    const wanted = search.toLowerCase();
    return wanted
      ? findMatches(tree, (symbol) => symbol.function.toLowerCase().includes(wanted))
      : null;
  }, [tree, search]);
}

/** What has mostly gone is shown at its former width. */
function sideOf(tree: Tree, start: Node, wanted: string | undefined): Side {
  if (tree.isDifferential && (wanted === "before" || wanted === "after")) return wanted;
  return start.total.after < start.total.before / 4 ? "before" : "after";
}

function presentAt(node: Node, side: Side): Node {
  while (node.parent && !node.total[side]) node = node.parent;
  return node;
}

export function useExplorer(tree: Tree, { start, notable }: Interest, width: number): Explorer {
  const { query, change } = usePlace();
  const [maxRows, setMaxRows] = useState(FIRST_ROWS);
  const [choice, setChoice] = useState<{ key: number; start: Node }>();
  const [unfolded, setUnfolded] = useState<readonly Node[]>([]);
  const byKey = useMemo(() => new Map(tree.nodes.map((node) => [node.key, node])), [tree]);
  const named = byKey.get(parseInt(query.zoom ?? "", KEY_RADIX));
  const chosen =
    (choice?.start.key === start.key ? byKey.get(choice.key) : named) ?? named ?? start;
  const side = sideOf(tree, start, query.widths);
  const search = query.q ?? "";
  const matches = useMatches(tree, search.trim());

  const home = useMemo(
    () =>
      frameOf(start, { side, width, maxRows: FIRST_ROWS, stops: stopsFor([start, ...notable]) }),
    [start, notable, side, width],
  );
  const view = useMemo((): Viewport => {
    const stops = stopsFor([start, chosen, ...notable, ...unfolded, ...(matches?.outermost ?? [])]);
    return { side, width, maxRows, stops };
  }, [start, chosen, notable, unfolded, matches, side, width, maxRows]);
  const zoom = presentAt(named ?? home, side);
  const layout = useMemo(() => layOut(zoom, view), [zoom, view]);
  const selected = boxOf(layout, chosen) ? chosen : zoom;

  const choose = (node: Node, frame: Node, move: Move): void => {
    setChoice({ key: node.key, start });
    if (frame !== zoom) change({ zoom: frame.key.toString(KEY_RADIX) }, move);
  };
  const select = (node: Node): void => {
    const next = { ...view, stops: stopsFor([...view.stops, node]) };
    choose(node, boxOf(layOut(zoom, next), node) ? zoom : frameOf(node, next), "replace");
  };
  const selectMatch = (distance: number): void => {
    const found = matches?.outermost.filter((node) => node.total[side] > 0) ?? [];
    const at = found.indexOf(selected);
    const next = found.at(at < 0 ? Math.min(distance, 0) : (at + distance) % found.length);
    if (next) select(next);
  };
  return {
    side,
    zoom,
    selected,
    layout,
    search,
    matches,
    select,
    selectMatch,
    zoomTo: (node) => choose(node, node, "step"),
    unfold: (nodes) => setUnfolded([...unfolded, ...nodes]),
    deepen: layout.isCut && maxRows < MOST_ROWS ? () => setMaxRows(2 * maxRows) : null,
  };
}
