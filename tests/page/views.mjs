// Looking around, on every kind of screen, and with names that are not harmless.
import assert from "node:assert/strict";

import {
  assertAccessible,
  button,
  card,
  graph,
  link,
  PHONE,
  selects,
  settled,
  shows,
} from "./steps.mjs";

const firstFunction = (page, region) => card(page, region).locator("tbody tr:first-child code");

export async function addressesHoldTheState(open, { url }) {
  const page = await open(`${url}/fleet`);
  await shows(page, "tbody tr:first-child", /shop.*100%/);
  await link(page, "shop").click();
  await page.getByLabel("Release").selectOption("v2");
  await shows(page, firstFunction(page, "Top functions"), "search_read_a");
  await page.keyboard.press("/");
  await page.keyboard.type("CART_");
  await shows(page, firstFunction(page, "Top functions"), "cart_");
  await link(page, "cart_read_b").click();
  await card(page, "cart_read_b").getByRole("slider").waitFor();

  const visitor = await open(page.url());
  await selects(visitor, "cart_read_b");
  await shows(visitor, card(visitor, "cart_read_b"), /Total \d\.\d%.*v2/);
  assert.equal(await visitor.getByLabel("Find a function").inputValue(), "CART_");
  assert.equal(await card(visitor, "Top functions").locator("tbody tr").count(), 6);

  await page.goBack();
  await settled(page);
  await card(page, "Cores").getByRole("slider").scrollIntoViewIfNeeded();
  const { x, y, width } = await page.locator(".u-over").boundingBox();
  await page.mouse.move(x + 0.55 * width, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + 0.95 * width, y + 20, { steps: 4 });
  await page.mouse.up();
  await page.waitForURL(/from=2026-06-01T04:5\d:00Z&to=2026-06-01T05:4\d:00Z/);
}

export async function compare(open, { url }) {
  const page = await open(`${url}/compare?service=shop`, { timezoneId: "Asia/Tokyo" });
  const firstRow = card(page, "Largest changes").locator("tbody tr:first-child");
  const [before, after] = ["Before", "After"].map((name) =>
    page.getByRole("group", { name, exact: true }),
  );
  await shows(page, firstRow, /search_read_a.*\+\d/);

  await before.getByLabel("Release").selectOption("");
  await shows(page, ".empty", "Give each side");
  await before.getByLabel("From").fill("2026-06-01T13:00");
  await after.getByLabel("To").fill("2026-06-01T13:00");
  await after.getByLabel("Release").selectOption("");
  await page.waitForURL(/baseline-from=2026-06-01T04:00:00Z/);
  await shows(page, firstRow, /search_read_a.*−\d/);

  await page.getByLabel("Find in the graph").fill("login_read_a");
  await button(page, "Next match").click();
  await shows(page, ".flame-details", /login_read_a.*no clear change/);
}

export async function emptyInstall(open, { url }) {
  const page = await open(url, PHONE);
  await shows(page, ".command", `stackshift-agent --collector ${url}`);
  await assertAccessible(page);

  await page.request.post(`${url}/api/v1/import?service=shop&release=1&host=web-1&time=2m`, {
    data: "main;work 100\n",
  });
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await shows(page, "h1", "No regression needs you");
}

export async function accessibility(open, { url, id, report }) {
  const paths = [
    "/",
    "/fleet",
    "/service?service=shop&function=pay",
    "/compare?service=shop",
    `/findings/${id}`,
  ];
  for (const colorScheme of ["light", "dark"]) {
    for (const screen of [{}, PHONE]) {
      const page = await open(report, { colorScheme, ...screen });
      await assertAccessible(page);
      for (const path of paths) {
        await page.goto(url + path);
        await assertAccessible(page);
      }
      await button(page, "Mute").click();
      await assertAccessible(page);
      await page.route("**/api/**", (route) => route.fulfill({ status: 401 }));
      await page.reload();
      await button(page, "Sign in").waitFor();
      await assertAccessible(page);
    }
  }
}

export async function markupStaysText(open, { url, ids, reports, names }) {
  const page = await open(url);
  const check = async (...expected) => {
    await settled(page);
    for (const kind of expected) await shows(page, "main", names[kind]);
    assert.equal(await page.locator(".planted, img, a[href^=javascript]").count(), 0, page.url());
  };
  await check("function", "release", "subject");
  for (const [edited, renamed] of [ids.map((id) => `${url}/findings/${id}`), reports]) {
    await page.goto(edited);
    await check("subject", "line", "release", "note");
    await page.goto(renamed);
    await check("function");
    await selects(page, names.function);
    assert.ok((await page.title()).includes(names.function));
  }
  await page.goto(`${url}/compare?service=shop`);
  await check("function", "release");
  await page.goto(`${url}/fleet`);
  await check("service", "host");
  await link(page, names.service).click();
  await link(page, names.function).click();
  await card(page, names.function).getByRole("slider").waitFor();
  await check("service", "function");
}

export async function reportStandsAlone(open, { report, commit }) {
  const asked = [];
  const page = await open(report, {
    offline: true,
    prepare: (each) => each.on("request", (request) => asked.push(request.url())),
  });
  await shows(page, ".advice", commit.slice(0, 10));
  await shows(page, ".diff ins", "state->count +=");
  await page.getByRole("slider").waitFor();
  await selects(page, "search_read_a");
  await graph(page).press("ArrowUp");
  await selects(page, "search_read");
  await button(page, "Show all").click();
  await selects(page, "all");
  assert.equal(await page.locator(".actions, a").count(), 0);
  assert.deepEqual(asked, [report]);
}

/** Counts the work of each paint, which is what makes it quick, and reaches the rarest node. */
export async function largeFlameGraph(open, { url, rarest }) {
  const countFills = () => {
    const { fill } = CanvasRenderingContext2D.prototype;
    const width = Object.getOwnPropertyDescriptor(HTMLCanvasElement.prototype, "width");
    let fills = 0;
    const set = function (value) {
      fills = 0;
      width.set.call(this, value);
    };
    Object.defineProperty(HTMLCanvasElement.prototype, "width", { ...width, set });
    CanvasRenderingContext2D.prototype.fill = function (...path) {
      globalThis.mostFills = Math.max(globalThis.mostFills ?? 0, ++fills);
      fill.apply(this, path);
    };
  };
  const page = await open(`${url}/service?service=large`, {
    prepare: (each) => each.addInitScript(countFills),
  });
  await page.getByLabel("Find in the graph").fill(rarest.at(-1));
  await shows(page, ".flame-tools", "1 match,");
  await graph(page).press("n");
  await selects(page, rarest.at(-1));
  await graph(page).press("Enter");
  const zoomed = page.url();
  for (const caller of rarest.slice(0, -1).reverse()) {
    await graph(page).press("ArrowUp");
    await selects(page, caller);
  }
  await graph(page).press("Home");
  for (const key of ["ArrowDown", "ArrowDown", "ArrowRight"]) await graph(page).press(key);
  await selects(page, "route_38");

  await graph(page).click({ position: { x: 5, y: 2.5 * 22 } });
  await selects(page, "route_39");
  await page.goBack();
  await page.waitForURL((address) => address.searchParams.get("zoom") === "0");

  const { fills, elements } = await page.evaluate(() => ({
    fills: globalThis.mostFills,
    elements: document.querySelectorAll("*").length,
  }));
  assert.ok(
    fills > 40 && fills < 2000 && elements < 500,
    `${fills} boxes and ${elements} elements`,
  );
  await page.goto(zoomed);
  await selects(page, rarest.at(-1));
}
