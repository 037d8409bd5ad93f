// From an alert to a decision.
import assert from "node:assert/strict";
import http from "node:http";

import { button, card, link, PHONE, selects, settled, shows, tabTo } from "./steps.mjs";

export async function listToDiffToAcknowledge(open, { url, id, commit }) {
  const page = await open(url, PHONE);
  await shows(page, "h1", "2 open regressions");
  assert.deepEqual(await page.locator(".finding strong code").allInnerTexts(), [
    "search_read_a",
    "pay_write_b",
  ]);

  await link(page, "search_read_a").tap();
  await shows(page, "h1", /search_read_a takes [23]\.\d× the CPU/);
  assert.equal(page.url(), `${url}/findings/${id}`);
  await shows(page, ".advice", /Rolling back to v1 should free about 2\.\d cores/);
  await shows(page, ".advice", commit.slice(0, 10));
  await shows(page, ".figures", /\$\d+ a month/);
  for (const part of [".advice", ".figures", ".actions"]) {
    const { y, height } = await page.locator(part).boundingBox();
    assert.ok(y + height <= PHONE.viewport.height, `${part} is not on the first screen`);
  }
  await shows(page, ".diff ins", "state->count +=");
  await selects(page, "search_read_a");
  await shows(page, ".flame-details .worse", /^▲ [23]\.\d×/);

  await button(page, "Acknowledge").tap();
  await shows(page, ".eyebrow", "Acknowledged");
  await page.goBack();
  await shows(page, link(page, "search_read_a"), "Acknowledged");
}

export async function answerByKeyboard(open, { url }) {
  const page = await open(url);
  const use = async (target, key = "Enter") => {
    await tabTo(page, target);
    await page.keyboard.press(key);
  };
  await use(link(page, "search_read_a"));
  await use(button(page, "Expected"));
  await page.getByRole("dialog").waitFor();
  await page.keyboard.press("Escape");
  await use(button(page, "False alarm"));
  await use(button(page, "Mark as a false alarm"));
  await shows(page, ".eyebrow", "False alarm");
  await use(button(page, "Undo"));
  await shows(page, ".eyebrow", "Firing");

  await use(button(page, "Mute"));
  await use(button(page, "1 day"), "Space");
  await tabTo(page, page.getByLabel("Why"));
  await page.keyboard.type("until the fix & then some");
  await tabTo(page, page.getByLabel("Your name"));
  await page.keyboard.type("night shift\n");
  await shows(page, ".advice", /Muted by night shift, just now, until/);

  const chart = page.getByRole("slider");
  await use(chart, "Home");
  await shows(page, ".legend .when", /00:00 UTC · v1$/);
  await page.keyboard.press("End");
  await shows(page, ".legend .when", /· v2$/);
  await page.goBack();
  await shows(page, card(page, "Set aside"), "search_read_a");
  await shows(page, "h1", "1 open regression");
}

export async function resolved(open, { url, id }) {
  const page = await open(`${url}/findings/${id}`);
  await shows(page, ".advice", "Nothing to roll back. The release was rolled back.");
  assert.equal(await button(page, "Acknowledge").count(), 0);
  await link(page, "Findings").click();
  await shows(page, card(page, "Resolved"), "search_read_a");
}

export async function signIn(open, { url, id, read, oncall }) {
  const asked = [];
  const page = await open(`${url}/findings/${id}`, {
    prepare: (each) => each.on("request", (request) => asked.push(request.url())),
  });
  const offer = async (token) => {
    await page.getByLabel("Token").fill(token);
    await button(page, "Sign in").click();
  };
  await offer("not-one-of-the-tokens");
  await shows(page, "[role=alert]", "The token is not known");
  await offer(` ${read} `);
  await button(page, "Acknowledge").click();
  await shows(page, "[role=alert]", "needs an oncall token");
  await page.reload();
  await selects(page, "search_read_a");

  const tab = await page.context().newPage();
  await tab.goto(url);
  await shows(tab, "h1", "Sign in");

  await button(page, "Acknowledge").click();
  await button(page, "Use another token").click();
  await page.getByLabel("Stay signed in").check();
  await offer(oncall);
  await button(page, "Acknowledge").click();
  await shows(page, ".eyebrow", "Acknowledged");
  const [saved] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Save as a report").click(),
  ]);
  assert.equal(saved.suggestedFilename(), `stackshift-${id}.html`);
  await tab.reload();
  await shows(tab, "h1", "2 open regressions");

  await button(page, "Sign out").click();
  await shows(page, "h1", "Sign in");
  assert.equal(await page.evaluate(() => localStorage.length + sessionStorage.length), 0);
  assert.ok(
    asked.length > 5 && asked.every((each) => !each.includes(read) && !each.includes(oncall)),
  );
}

async function listen(handle) {
  const server = http.createServer(handle).unref();
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  return server.address().port;
}

export async function behindAProxy(open, { url, id }) {
  const prefix = "/tools/findings/cpu";
  const strays = [];
  const port = await listen((request, reply) => {
    if (!request.url.startsWith(`${prefix}/`))
      return strays.push(request.url) && reply.writeHead(404).end();
    const onward = http.request(url + request.url.slice(prefix.length), {
      method: request.method,
      headers: request.headers,
    });
    request
      .pipe(onward)
      .on("response", (answer) => answer.pipe(reply.writeHead(answer.statusCode, answer.headers)));
  });
  const root = `http://127.0.0.1:${port}${prefix}/`;
  const page = await open(`${root}findings/${id}`);
  await button(page, "Acknowledge").click();
  await shows(page, ".eyebrow", "Acknowledged");
  for (const [name, path, heading] of [
    ["shop", "service?service=shop", "shop"],
    ["Fleet", "fleet", "Fleet"],
    ["Findings", "", "2 open"],
  ]) {
    await link(page, name).click();
    assert.equal(page.url(), root + path);
    await page.reload();
    await shows(page, "h1", heading);
    await settled(page);
  }
  assert.deepEqual(strays, []);
}

/** A chat's link leads to the page, but the chat's own script cannot answer for the reader. */
export async function fromAnotherSite(open, { url, id }) {
  const port = await listen((_, reply) =>
    reply.setHeader("Content-Type", "text/html").end(`<a href="${url}/findings/${id}">alert</a>`),
  );
  const page = await open(`http://localhost:${port}/`);
  await page.evaluate(
    (to) => fetch(to, { method: "POST", mode: "no-cors" }).catch(() => null),
    `${url}/api/v1/feedback?id=${id}&action=expected`,
  );
  await link(page, "alert").click();
  await shows(page, ".eyebrow", "Firing");
  await selects(page, "search_read_a");
}

export async function failures(open, { url, id }) {
  const page = await open(`${url}/findings/0123456789abcdef`);
  await shows(page, "h1", "No such finding");
  await page.goto(`${url}/service?service=shoop`);
  await shows(page, "h1", "No such service");
  await page.goto(`${url}/compare?service=shop&baseline=v1&candidate=v9`);
  await shows(page, ".empty", "'v9' has no samples");

  const held = new Promise((done) => page.route("**/evidence*", done, { times: 1 }));
  await page.goto(`${url}/findings/${id}`);
  await shows(page, ".advice", "Rolling back");
  await page.getByRole("status", { name: "Loading" }).first().waitFor();
  await (await held).abort();
  await shows(page, "[role=alert]", "The collector cannot be reached");
  await button(page, "Try again").first().click();
  await selects(page, "search_read_a");

  await page.context().setOffline(true);
  await button(page, "Acknowledge").click();
  await shows(page, ".actions [role=alert]", "Nothing was changed");
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await shows(page, "[role=alert]", "This may be out of date");
  await shows(page, ".eyebrow", "Firing");
}
