/** Draws a layout. Orange and blue stay apart for colour-blind readers, and labels say the same. */
import { count } from "../format";
import type { Theme } from "../parts/surface";
import { changeOf, describeChange } from "./change";
import type { Box, Layout } from "./layout";
import { hashOf, type Matches, nameOf, type Node, type Tree } from "./tree";

const FONT_SIZE = 12;
const PADDING = 5;
/** The characters of a name that come before the size of its change. */
const LEAST_LABEL = 22;
const WORSE_HUE = 24;
const BETTER_HUE = 212;
const KERNEL_HUE = 165;
const MODULE_HUES = [36, 220, 262, 345, 52, 300];

export interface Scene {
  tree: Tree;
  layout: Layout;
  scale: number;
  matches: Matches | null;
  /** These get an outline. */
  marked: readonly (Node | null)[];
  theme: Theme;
  width: number;
  rowHeight: number;
}

/** Light enough for dark text in the light theme, and the other way round. Depth is 0 to 1. */
function shade(hue: number, depth: number, { isDark }: Theme): string {
  return isDark
    ? `hsl(${hue} ${30 + 58 * depth}% ${22 + 16 * depth}%)`
    : `hsl(${hue} ${hue === WORSE_HUE || hue === BETTER_HUE ? 94 : 62}% ${93 - 27 * depth}%)`;
}

function fillOf({ node, kind }: Box, { tree, scale, theme }: Scene): string {
  if (kind === "rest" || !node.symbol) return theme.get("flame-rest");
  if (tree.isDifferential) {
    const { strength } = changeOf(tree, node, scale);
    return strength
      ? shade(strength > 0 ? WORSE_HUE : BETTER_HUE, Math.abs(strength) ** 0.8, theme)
      : theme.get("flame-same");
  }
  const hue = node.symbol.kernel
    ? KERNEL_HUE
    : MODULE_HUES[tree.modules.indexOf(node.symbol.module) % MODULE_HUES.length];
  return shade(hue ?? 0, 0.15 + (hashOf(node.symbol.function) % 100) / 280, theme);
}

/** As much of the name and the fold as fits in `room` characters. */
function labelOf({ node, folded }: Box, room: number): string {
  const name = nameOf(node);
  const long = folded.length ? `${name} › ${count(folded.length, "more call")}` : name;
  const tail = folded.length && room > 8 ? ` ›${folded.length}` : "";
  if (long.length <= room) return long;
  return name.length + tail.length <= room
    ? name + tail
    : `${name.slice(0, room - tail.length - 1)}…${tail}`;
}

/** The font is monospaced, so labels are cut by counting. */
function drawLabel(
  context: CanvasRenderingContext2D,
  box: Box,
  { tree, scale, rowHeight }: Scene,
  characterWidth: number,
): void {
  const room = Math.floor((box.width - 2 * PADDING) / characterWidth);
  if (room < 3) return;
  const change = tree.isDifferential ? describeChange(changeOf(tree, box.node, scale)) : "";
  const end = room > change.length + labelOf(box, LEAST_LABEL).length ? change : change.charAt(0);
  const rest = room - (end ? end.length + 1 : 0);
  const y = (box.row + 0.5) * rowHeight;

  context.textAlign = "left";
  context.fillText(labelOf(box, rest), box.x + PADDING, y, rest * characterWidth);
  context.textAlign = "right";
  context.fillText(end, box.x + box.width - PADDING, y);
}

/** A torn lower edge says that calls are left out there. */
function drawFold(context: CanvasRenderingContext2D, box: Box, rowHeight: number): void {
  for (let x = box.x + 3; x < box.x + box.width - 3; x += 8)
    context.clearRect(x, (box.row + 1) * rowHeight - 3, 4, 2);
}

function traceBox(
  context: CanvasRenderingContext2D,
  box: Box,
  rowHeight: number,
  inset: number,
): void {
  const width = box.width - (box.width > 3 ? 1 : 0.5);
  context.beginPath();
  context.roundRect(
    box.x + inset,
    box.row * rowHeight + inset,
    width - 2 * inset,
    rowHeight - 1 - 2 * inset,
    2,
  );
}

export function paint(canvas: HTMLCanvasElement, scene: Scene): void {
  const { layout, matches, theme, rowHeight } = scene;
  const context = canvas.getContext("2d");
  if (!context) return;

  canvas.width = Math.round(scene.width * devicePixelRatio);
  canvas.height = Math.round(layout.rows * rowHeight * devicePixelRatio);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `${FONT_SIZE}px ${theme.get("mono")}`;
  context.textBaseline = "middle";

  const characterWidth = context.measureText("m").width;
  const [text, muted] = [theme.get("flame-text"), theme.get("muted")];
  for (const box of layout.boxes) {
    const isFaded = matches
      ? box.kind === "rest" || !matches.symbols.has(box.node.symbol)
      : box.kind === "caller";
    context.globalAlpha = isFaded ? 0.3 : 1;
    context.fillStyle =
      matches && !isFaded && !scene.tree.isDifferential
        ? shade(WORSE_HUE, 1, theme)
        : fillOf(box, scene);
    traceBox(context, box, rowHeight, 0);
    context.fill();
    context.globalAlpha = 1;
    if (box.folded.length) drawFold(context, box, rowHeight);
    context.fillStyle = isFaded ? muted : text;
    if (box.kind !== "rest") drawLabel(context, box, scene, characterWidth);
  }
  context.strokeStyle = text;
  scene.marked.forEach((node, at) => {
    const box = layout.boxes.find((each) => each.node === node && each.kind !== "rest");
    if (!box) return;
    context.lineWidth = at ? 1 : 2;
    traceBox(context, box, rowHeight, context.lineWidth / 2);
    context.stroke();
  });
}
