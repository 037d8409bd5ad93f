// The page's code that needs no browser. tests/system/test_page.py bundles and runs it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { deploysOf, stepsOf, withGaps } from "../../web/chart/model";
import { dedent, parsePatch } from "../../web/finding/patch";
import { adviceOn, predicateOf } from "../../web/finding/wording";
import { changeOf, describeChange, estimateScale } from "../../web/flame/change";
import { interestIn } from "../../web/flame/interest";
import { boxAt, boxOf, frameOf, layOut, stopsFor } from "../../web/flame/layout";
import { buildTree, findMatches } from "../../web/flame/tree";
import { amount, percent, shellWord, signed, timeOf, wholePercent } from "../../web/format";

function generator(seed) {
  return (bound) =>
    (((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32) * bound) >>> 0;
}

/** Node i has the function i - 1, unless `names` says otherwise. */
function treeOf(parent, after, before, names = parent.slice(1).map((_, at) => `f${at}`)) {
  const side = (self) => (self ? { samples: self.reduce((a, b) => a + b), self_us: self } : null);
  const functions = [...new Set(names)];
  return buildTree({
    functions: functions.map((name) => ({ function: name })),
    function: [-1, ...names.map((name) => functions.indexOf(name))],
    parent,
    candidate: side(after),
    baseline: side(before),
  });
}

test("boxes lie within their callers and apart, and every node can be brought into view", () => {
  for (let seed = 1; seed <= 30; seed++) {
    const below = generator(seed);
    const parent = Array.from({ length: 20 * seed }, (_, at) =>
      at ? Math.max(0, at - 1 - below(seed)) : -1,
    );
    const tree = treeOf(
      parent,
      parent.map(() => 1 + below(10) ** 4),
    );
    const view = { side: "after", width: 330, maxRows: 22, stops: new Set() };
    const layout = layOut(tree.root, view);
    for (const box of layout.boxes.filter(({ kind, row }) => kind === "node" && row)) {
      const middle = box.x + box.width / 2;
      assert.ok(Math.abs(box.width - 330 * box.node.total.after) < 1e-6);
      assert.equal(boxAt(layout, middle, box.row), box);
      const above = boxAt(layout, middle, box.row - 1);
      assert.equal(above.folded.at(-1) ?? above.node, box.node.parent);
    }
    for (const node of tree.nodes) {
      const own = { ...view, stops: stopsFor([node]) };
      assert.ok(boxOf(layOut(frameOf(node, own), own), node));
    }
    assert.equal(new Set(tree.nodes.map((node) => node.key)).size, parent.length);
  }
});

test("a stack of 16,384 frames is searched once and drawn in part", () => {
  const parent = Array.from({ length: 16385 }, (_, at) => at - 1);
  const tree = treeOf(
    parent,
    parent.map(() => 1),
    null,
    parent.slice(1).map(() => "recurse"),
  );
  assert.deepEqual(
    findMatches(tree, () => true).outermost.map((node) => node.depth),
    [1],
  );
  const layout = layOut(tree.nodes[9000], {
    side: "after",
    width: 1000,
    maxRows: 22,
    stops: new Set(),
  });
  assert.deepEqual([layout.rows, layout.isCut, layout.boxes[0].folded.length], [22, true, 8997]);
});

test("a chain of calls is folded, but never over a small change or the focus", () => {
  const parent = [-1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 5, 0, 0];
  const self = (aside) => [0, 0, 0, 0, 0, 0, 0, 0, 0, 1e6, aside, 1e5, 1e5];
  const drawn = (after, focus) => {
    const tree = treeOf(parent, after, self(1000));
    const { start, notable } = interestIn(tree, focus, 1);
    const view = { side: "after", width: 1000, maxRows: 22, stops: stopsFor([start, ...notable]) };
    return layOut(tree.nodes[1], view)
      .boxes.slice(1)
      .map(({ node }) => node.symbol.function)
      .join(" ");
  };
  assert.equal(drawn(self(1000)), "f0 f8");
  assert.equal(drawn(self(9000)), "f0 f4 f5 f9 f8");
  assert.equal(drawn(self(1000), "f6"), "f0 f6 f7 f8");
});

test("in a recursion, the focus is the level that changed", () => {
  const tree = treeOf(
    [-1, 0, 1, 2, 3],
    [0, 100, 100, 900, 100],
    [0, 100, 100, 100, 100],
    ["f", "g", "f", "f"],
  );
  assert.equal(interestIn(tree, "f", 3).start.depth, 3);
});

test("only what moved is coloured, even where it is most of the program", () => {
  const parent = [-1, 0, 0, 0, 0, 0, 0];
  const tree = treeOf(
    parent,
    [0, 18000, 1005, 995, 1000, 0, 6],
    [0, 6000, 1000, 1000, 1000, 500, 1],
  );
  const changes = tree.nodes.slice(1).map((node) => changeOf(tree, node, estimateScale(tree)));
  assert.deepEqual(changes.map(describeChange), ["▲ 3.0×", "", "", "", "▼ gone", ""]);
});

test("a diff's lines keep their numbers, and those that look like headers stay lines", () => {
  const diff =
    "--- a/old.c\n+++ b/new.c\n@@ -7,3 +9,3 @@\n \tf();\n--- a/b;\n+++ b/c;\r\n@@ -20 +22 @@\n+x\n[cut]\n";
  const { file, rows } = parsePatch(diff);
  assert.equal(file, "new.c");
  assert.deepEqual(
    rows.map(({ kind, line, text }) => `${kind} ${line} ${text}`),
    [
      "same 9 \tf();",
      "removed 8 -- a/b;",
      "added 10 ++ b/c;",
      "remark null ⋯",
      "added 22 x",
      "remark null [cut]",
    ],
  );
  const indented = ["\t\ta", "", "\t b"].map((text) => ({ kind: "same", text }));
  assert.deepEqual(
    dedent(indented).map(({ text }) => text),
    ["\ta", "", " b"],
  );
});

test("deploys and rollbacks are marked, and a pause breaks the line", () => {
  const runs = ["1", "1", "1 2", "2", "2", "2", "", "", "", "", "", "2", "1", "1"];
  const points = runs.flatMap((names, at) =>
    names
      .split(" ")
      .filter(Boolean)
      .map((release) => ({ time: timeOf(60 * at), release, cores: 1, hosts: 1 })),
  );
  const steps = stepsOf({ points: [...points, { time: timeOf(840), release: "1", cores: 0.1 }] });
  assert.deepEqual(deploysOf(steps), [
    { time: 120, label: "2" },
    { time: 720, label: "1 again" },
  ]);
  assert.deepEqual(
    withGaps(steps).map((step) => step?.cores ?? null),
    [1, 1, 2, 1, 1, 1, null, 1, 1, 1],
  );
});

test("a rollback is advised only where a release explains an open regression", () => {
  const finding = {
    kind: "regression",
    pattern: "step",
    state: "open",
    release: "b",
    previous_release: "a",
    rollout: 0.25,
    delta_cores: 8,
    fixed_in: null,
    share_before: 0.1,
    delta_normalised: 0.05,
  };
  assert.equal(adviceOn(finding).lead, "Rolling back to a should free about 2.0 cores.");
  for (const other of [
    { release: null },
    { pattern: "drift" },
    { state: "resolved" },
    { kind: "improvement" },
    { kind: "cost_shift" },
    { kind: "transient" },
  ]) {
    assert.doesNotMatch(adviceOn({ ...finding, ...other }).lead, /Rolling/);
  }
  assert.deepEqual(
    [{}, { delta_normalised: 0.2 }, { share_before: 0 }, { pattern: "slowdown" }].map((other) =>
      predicateOf({ ...finding, ...other }),
    ),
    ["takes 50% more CPU", "takes 3.0× the CPU", "is a new cost", "takes 5.0% more CPU"],
  );
});

test("small numbers keep their digits, and parts are never rounded up", () => {
  assert.deepEqual([0, 0.0052, 0.114, 31.04, 1234.5, -2, -1e-12, null].map(amount), [
    "0",
    "0.0052",
    "0.11",
    "31.0",
    "1,235",
    "−2.0",
    "0",
    "–",
  ]);
  assert.deepEqual(
    [signed(0.5), percent(0.00005), ...[0.29, 0.499, 0.999, 0.004].map(wholePercent)],
    ["+0.50", "0.0050%", "29%", "49%", "99%", "<1%"],
  );
});

test("a shell reads a quoted word as it was", () => {
  const below = generator(7);
  const words = Array.from({ length: 200 }, () =>
    Array.from({ length: below(6) }, () => "a' \"$\\*#;~"[below(10)]).join(""),
  );
  const printed = execFileSync("sh", ["-c", `printf '%s\\n' ${words.map(shellWord).join(" ")}`], {
    encoding: "utf8",
  });
  assert.deepEqual(printed.split("\n").slice(0, -1), words);
});
