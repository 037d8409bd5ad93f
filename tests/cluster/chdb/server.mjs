// As much of ClickHouse's HTTP interface as the store uses, over chdb's embedded engine.
// Usage: node server.mjs FOLDER_WITH_NODE_MODULES PORT
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { buffer } from "node:stream/consumers";

const [modules, port] = process.argv.slice(2);
const { Session } = createRequire(resolve(modules, "index.js"))("chdb");
const session = new Session(resolve("engine"));
const OF_HTTP = new Set(["query", "database", "default_format", "wait_end_of_query"]);
let changed = [];

async function run(sql, format = "TabSeparated") {
  return (await session.queryAsync(sql, { format })).bytes();
}

// The engine judges every setting, as a server would.
async function answer(parameters, body) {
  const settings = [...parameters].filter(([name]) => !OF_HTTP.has(name));
  const resets = changed.filter((name) => !parameters.has(name)).map((name) => `${name} = DEFAULT`);
  const assignments = [...resets, ...settings.map(([name, value]) => `${name} = '${value}'`)];

  changed = settings.map(([name]) => name);
  if (assignments.length) await run(`SET ${assignments.join(", ")}`);
  await run(`USE \`${parameters.get("database") ?? "default"}\``);
  if (!parameters.has("query"))
    return run(body.toString(), parameters.get("default_format") ?? undefined);
  writeFileSync("rows", body);
  return run(parameters.get("query").replace(" FORMAT ", " FROM INFILE 'rows' FORMAT "));
}

let turn = Promise.resolve();

createServer(async (request, response) => {
  const body = await buffer(request);
  const { searchParams } = new URL(request.url, "http://localhost");

  turn = turn
    .then(() => answer(searchParams, body))
    .then(
      (bytes) => response.end(bytes),
      (error) => response.writeHead(500).end(error.message),
    );
}).listen(Number(port), "127.0.0.1");
