// The report of `stackshift train`.
import assert from "node:assert/strict";

import { assertAccessible, card, PHONE, shows } from "./steps.mjs";

export async function report(open, { supported, unsupported, empty, team }) {
  const page = await open(supported);
  await shows(page, "h1", "A model beats counting changed lines");
  await shows(page, card(page, "Models").getByRole("row"), /opaque.*Beats size.*1\.00/);
  assert.equal(await card(page, "Lines of context").getByRole("row").count(), 8);
  assert.equal(await card(page, "Curves").getByRole("img").count(), 3);

  // A perfect model's ROC curve passes through the top left corner of the grid.
  const roc = page.getByRole("img", { name: /^ROC/ });
  const corner = (await roc.locator(".grid").first().getAttribute("d")).match(/^M(\d+),(\d+)/);
  const points = await roc.locator(".opaque").getAttribute("points");
  assert.ok(points.split(" ").includes(`${corner[1]}.0,${corner[2]}.0`), points);

  await shows(page, card(page, "What opaque relies on"), team);
  assert.equal(await page.locator(".planted").count(), 0);
  await assertAccessible(page);

  const phone = await open(unsupported, { ...PHONE, colorScheme: "dark" });
  await shows(phone, "h1", "This data does not support a model");
  await assertAccessible(phone);

  await shows(await open(empty), "h1", "Too few regressions to know");
}
