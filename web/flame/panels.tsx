/** The text around a flame graph: its controls, the node at hand and the key to the colours. */
import type { VNode } from "preact";

import { count, fileName, percent } from "../format";
import { usePlace } from "../navigation";
import { Search, Segments } from "../parts/controls";
import { changeOf, describeChange } from "./change";
import { nameOf, type Node, type Tree } from "./tree";
import type { Explorer } from "./use_explorer";

const SIDES = [
  ["before", "Before"],
  ["after", "After"],
] as const;

function describeMatches({ matches, side }: Explorer): string {
  const found = matches?.outermost.filter((node) => node.total[side] > 0);
  if (!found?.length) return found ? "No match" : "";
  return `${count(found.length, "match", "matches")}, ${percent(found.reduce((sum, node) => sum + node.total[side], 0))}`;
}

export function Controls({ tree, explorer }: { tree: Tree; explorer: Explorer }): VNode {
  const { change } = usePlace();
  return (
    <div class="tools flame-tools">
      <Search
        label="Find in the graph"
        value={explorer.search}
        onChange={(q) => change({ q }, "replace")}
      />
      {Boolean(explorer.matches?.outermost.length) && (
        <button type="button" onClick={() => explorer.selectMatch(1)}>
          Next match
        </button>
      )}
      <span class="note" role="status">
        {describeMatches(explorer)}
      </span>
      {tree.isDifferential && (
        <Segments
          label="Widths"
          options={SIDES}
          value={explorer.side}
          onChange={(widths) => change({ widths }, "replace")}
        />
      )}
      <button
        type="button"
        aria-disabled={explorer.zoom === tree.root}
        onClick={() => explorer.zoomTo(tree.root)}
      >
        Show all
      </button>
    </div>
  );
}

function Shares({ tree, node, scale }: { tree: Tree; node: Node; scale: number }): VNode {
  const { total, self } = node;
  if (!tree.isDifferential) {
    return (
      <>
        <b>{percent(total.after)}</b> of the CPU · own code {percent(self.after)}
      </>
    );
  }
  const change = changeOf(tree, node, scale);
  return (
    <>
      {change.strength ? (
        <b class={change.strength > 0 ? "worse" : "better"}>{describeChange(change)}</b>
      ) : (
        "no clear change"
      )}
      {" · "}
      <span>
        share{" "}
        <b>
          {percent(total.before)} → {percent(total.after)}
        </b>
      </span>
      {" · "}
      <span>
        own code {percent(self.before)} → {percent(self.after)}
      </span>
    </>
  );
}

export function Details(props: {
  tree: Tree;
  node: Node;
  scale: number;
  isAnnounced: boolean;
}): VNode {
  const { symbol } = props.node;
  return (
    <div class="flame-details" aria-live={props.isAnnounced ? "polite" : "off"} aria-atomic="true">
      <p>
        <code>{nameOf(props.node)}</code>{" "}
        <bdi class="note">{fileName(symbol?.file ?? symbol?.module)}</bdi>
      </p>
      <p class="note">
        <Shares {...props} />
      </p>
    </div>
  );
}

export function Key({
  tree,
  foldedNodes,
  helpId,
}: {
  tree: Tree;
  foldedNodes: number;
  helpId: string;
}): VNode {
  return (
    <div class="legend note">
      {tree.isDifferential && (
        <>
          <span>
            <i class="swatch worse" />▲ costs more
          </span>
          <span>
            <i class="swatch better" />▼ costs less
          </span>
          <span>
            <i class="swatch" />
            no clear change
          </span>
        </>
      )}
      {foldedNodes > 0 && (
        <span>The {count(foldedNodes, "rarest call path")} count as their callers.</span>
      )}
      <span id={helpId} class="keys">
        <kbd>Arrows</kbd> move · <kbd>Enter</kbd> zooms in · <kbd>Esc</kbd> zooms out · <kbd>N</kbd>{" "}
        next match
      </span>
    </div>
  );
}
