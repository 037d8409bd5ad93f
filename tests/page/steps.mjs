// What the scenarios share.
import assert from "node:assert/strict";
import { createRequire } from "node:module";

export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };

export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const link = (page, name) => page.getByRole("link", { name }).first();
export const card = (page, name) => page.getByRole("region", { name });
export const graph = (page) => page.getByRole("application", { name: "Flame graph" });

/** Waits until the element, or the first that a selector finds, shows the text. */
export async function shows(page, where, hasText) {
  await (typeof where === "string" ? page.locator(where) : where)
    .filter({ hasText })
    .first()
    .waitFor();
}

/** Waits until the flame graph has selected the function. */
export async function selects(page, name) {
  await page.locator(".flame-details code").getByText(name, { exact: true }).waitFor();
}

export async function settled(page) {
  await page.waitForFunction(
    () => document.querySelector("h1") && !document.querySelector("[aria-busy=true]"),
  );
}

export async function tabTo(page, target) {
  await target.waitFor();
  for (
    let presses = 0;
    !(await target.evaluate((element) => element === document.activeElement));
    presses++
  ) {
    assert.ok(presses < 80, `Tab does not reach ${target}`);
    await page.keyboard.press("Tab");
  }
}

export async function assertAccessible(page) {
  const { source } = createRequire(import.meta.url)("axe-core");
  await settled(page);
  await page.evaluate(source);
  const { violations, passes } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
  const found = violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
  );
  assert.deepEqual(found, [], page.url());
  assert.ok(passes.some(({ id }) => id === "color-contrast"));
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  assert.equal(width, page.viewportSize().width, `${page.url()} scrolls sideways`);
}
