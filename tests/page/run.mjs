// Usage: run.mjs FILE NAME JSON
// Runs one of a file's scenarios in Chromium, on what tests/system/test_page.py has set up.
import assert from "node:assert/strict";
import { createRequire } from "node:module";

const [file, name, settings] = process.argv.slice(2);
const { chromium } = createRequire(import.meta.url)("playwright-core");
const scenarios = await import(`./${file}.mjs`);

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
});
const faults = [];

/** A new visitor. Any script error or breach of the page's policy fails the scenario. */
async function open(url, options = {}) {
  const context = await browser.newContext({ timezoneId: "UTC", ...options });
  context.setDefaultTimeout(60_000);
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on(
    "dialog",
    (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss(),
  );
  context.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      faults.push(message.text());
  });
  const page = await context.newPage();
  await options.prepare?.(page);
  await page.goto(url);
  return page;
}

try {
  await scenarios[name](open, JSON.parse(settings));
  assert.deepEqual(faults, []);
} catch (error) {
  const page = browser.contexts().at(-1)?.pages().at(-1);
  console.error(faults, page?.url(), await page?.innerText("body"));
  throw error;
} finally {
  await browser.close();
}
