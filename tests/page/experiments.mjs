// The reports of `ab` and `bisect`, and what a bisection leaves on a finding.
import assert from "node:assert/strict";

import { assertAccessible, card, PHONE, selects, shows } from "./steps.mjs";

export async function reports(open, { ab, bisect, subject }) {
  for (const options of [{ colorScheme: "light" }, { colorScheme: "dark", ...PHONE }]) {
    const page = await open(bisect, { offline: true, ...options });
    await shows(page, "h1", subject);
    await shows(
      page,
      card(page, "Before and after").getByRole("row", { name: "cpu" }),
      "regressed",
    );
    await shows(page, ".diff ins", "churn(8000)");
    await selects(page, "find_product");
    assert.equal(await page.locator("img").count(), 0);
    await assertAccessible(page);
    await page.goto(ab);
    await shows(page, "h1", "Passed");
    await assertAccessible(page);
  }
}

export async function confirmedFinding(open, { url, id }) {
  const page = await open(`${url}/findings/${id}`);
  await shows(page, ".advice", /Cause: 1234567890.*The real cause.*confirmed by bisection/);
}
