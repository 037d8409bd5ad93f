// Usage: subject.js SITUATION [SECONDS]. Spends about that much CPU time in a known way.
const fs = require("node:fs");
const threads = require("node:worker_threads");

const [situation, seconds = 1] = threads.workerData ?? process.argv.slice(2);

function spin(rounds) {
  let sum = 1;
  for (let i = 0; i < rounds; i++) sum = (Math.imul(sum, 31) + i) | 0;
  return sum;
}

class Shop {
  large() {
    return spin(3e6) + 1;
  }

  small() {
    return spin(1e6) + 1;
  }
}

function repeat(work) {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < seconds * 1e6) work();
}

function split() {
  repeat(() => new Shop().large() + new Shop().small());
}

function match() {
  repeat(() => /^(a|aa)+secret$/.test("a".repeat(28)));
}

async function addresses() {
  const source = (name) => `function ${name}(work) { work(); return "secret"; }`;
  const load = (name, filler) => import(`data:text/javascript,export default ${source(name)}${filler}`);
  const run = (name, query) =>
    require("node:vm").runInThisContext(`(${source(name)})`, {
      filename: `https://user:secret@example.com/a.js?${query}`,
    });

  for (const caller of [
    (await load("inShort", "")).default,
    (await load("inLong", ";".repeat(5000))).default,
    run("inRemote", "key=secret"),
    run("inLongRemote", "key=secret&".repeat(500)),
  ])
    caller(() => repeat(() => spin(1e6)));
}

function worker() {
  new threads.Worker(__filename, { workerData: ["split", seconds] });
}

function paused() {
  console.log("ready");
  fs.readFileSync(0);
  split();
}

({ split, match, addresses, worker, paused })[situation]();
