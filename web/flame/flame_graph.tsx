/** A flame graph on a canvas, callers above callees; differential if its data has a baseline. */
import type { VNode } from "preact";
import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import type { Flame } from "../api/types";
import { useTheme, useWidth } from "../parts/surface";
import { estimateScale } from "./change";
import { interestIn } from "./interest";
import { type Box, boxAt, boxOf, neighbourOf } from "./layout";
import { paint } from "./paint";
import { Controls, Details, Key } from "./panels";
import { buildTree, type Tree } from "./tree";
import { type Explorer, useExplorer } from "./use_explorer";

const ROW_HEIGHT = matchMedia("(pointer: coarse)").matches ? 28 : 22;

type Position = Pick<MouseEvent, "offsetX" | "offsetY">;

interface Props {
  flame: Flame;
  /** The function to begin at, where it changed most. */
  focus?: string | undefined;
  /** See change.ts; 1 compares plain shares. Without it, it is estimated from the stacks. */
  scale?: number | undefined;
}

/** Whether the key meant something. */
function obey(key: string, explorer: Explorer, tree: Tree): boolean {
  const { selected, zoom, side, layout } = explorer;
  if (key.startsWith("Arrow"))
    explorer.select(neighbourOf(selected, key, side, layout) ?? selected);
  else if (key === "Enter" || key === " ") explorer.zoomTo(selected);
  else if (key === "Escape") explorer.zoomTo(zoom.parent ?? zoom);
  else if (key === "Home") explorer.zoomTo(tree.root);
  else if (key === "n" || key === "N") explorer.selectMatch(key === "n" ? 1 : -1);
  else return false;
  return true;
}

export function FlameGraph({ flame, focus, scale: given }: Props): VNode {
  const holder = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const cursor = useRef<HTMLDivElement>(null);
  const [width, theme, helpId] = [useWidth(holder), useTheme(), useId()];
  const tree = useMemo(() => buildTree(flame), [flame]);
  const scale = useMemo(() => given ?? estimateScale(tree), [tree, given]);
  const interest = useMemo(() => interestIn(tree, focus, scale), [tree, focus, scale]);
  const explorer = useExplorer(tree, interest, width);
  const { layout, selected, matches } = explorer;
  const [pointer, setPointer] = useState<Position | null>(null);

  const boxUnder = ({ offsetX, offsetY }: Position): Box | undefined =>
    boxAt(layout, offsetX, Math.floor(offsetY / ROW_HEIGHT));
  const hovered = (pointer && boxUnder(pointer)?.node) ?? null;

  useLayoutEffect(() => {
    const scene = {
      tree,
      layout,
      scale,
      matches,
      marked: [selected, hovered],
      theme,
      width,
      rowHeight: ROW_HEIGHT,
    };
    if (canvas.current && width) paint(canvas.current, scene);
  }, [tree, layout, scale, matches, selected, hovered, theme, width]);
  useLayoutEffect(() => {
    if (document.activeElement === holder.current)
      cursor.current?.scrollIntoView({ block: "nearest" });
  }, [selected, layout]);

  const press = (event: KeyboardEvent): void => {
    if (event.altKey || event.ctrlKey || event.metaKey || !obey(event.key, explorer, tree)) return;
    event.preventDefault();
    setPointer(null);
  };
  const click = (event: MouseEvent): void => {
    const box = boxUnder(event);
    setPointer(null);
    if (box?.kind === "node" && box.folded.length) explorer.unfold([box.node, ...box.folded]);
    if (box) explorer.zoomTo(box.node);
  };
  return (
    <div class="flame">
      <Controls tree={tree} explorer={explorer} />
      <Details tree={tree} node={hovered ?? selected} scale={scale} isAnnounced={!hovered} />
      <div
        ref={holder}
        class="flame-canvas"
        role="application"
        aria-label="Flame graph"
        aria-describedby={helpId}
        tabIndex={0}
        onKeyDown={press}
      >
        <canvas
          ref={canvas}
          style={{ height: layout.rows * ROW_HEIGHT, cursor: hovered ? "pointer" : "default" }}
          onClick={click}
          onPointerMove={(event) =>
            setPointer(
              event.pointerType === "mouse"
                ? { offsetX: event.offsetX, offsetY: event.offsetY }
                : null,
            )
          }
          onPointerLeave={() => setPointer(null)}
        />
        <div
          ref={cursor}
          class="flame-cursor"
          style={{ top: (boxOf(layout, selected)?.row ?? 0) * ROW_HEIGHT, height: ROW_HEIGHT }}
        />
      </div>
      {explorer.deepen && (
        <button type="button" class="more" onClick={explorer.deepen}>
          Show deeper calls
        </button>
      )}
      <Key tree={tree} foldedNodes={flame.folded_nodes} helpId={helpId} />
    </div>
  );
}
