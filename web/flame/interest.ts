/** Where a reader's eye should go first. */
import { changeOf } from "./change";
import type { Node, Tree } from "./tree";
import type { Interest } from "./use_explorer";

/** Of all the function's nodes. Time counts for the innermost one above it, to see past recursion. */
function mostChanged(tree: Tree, name: string, scale: number): Node {
  const owners = new Map<Node | null, Node>();
  const changes = new Map<Node, number>();
  for (const node of tree.nodes) {
    const owner = node.symbol?.function === name ? node : owners.get(node.parent);
    if (!owner) continue;
    owners.set(node, owner);
    changes.set(owner, (changes.get(owner) ?? 0) + scale * node.self.after - node.self.before);
  }
  return [...changes].sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]))[0]?.[0] ?? tree.root;
}

/** Notable are the ends of the paths that changed: beyond them no callee did. */
export function interestIn(tree: Tree, focus: string | undefined, scale: number): Interest {
  const hasChanged = (node: Node): boolean => changeOf(tree, node, scale).strength !== 0;
  return {
    start: focus === undefined ? tree.root : mostChanged(tree, focus, scale),
    notable: tree.isDifferential
      ? tree.nodes.filter((node) => hasChanged(node) && !node.children.some(hasChanged))
      : [],
  };
}
