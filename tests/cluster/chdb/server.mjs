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
let inForce = new Map();
let inUse = "default";

async function run(sql, format = "TabSeparated") {
  return (await session.queryAsync(sql, { format })).bytes();
}

// The engine judges every setting, as a server would.
async function answer(parameters, body) {
  const settings = new Map([...parameters].filter(([name]) => !OF_HTTP.has(name)));
  const database = parameters.get("database") ?? "default";
  const changes = [...new Set([...inForce.keys(), ...settings.keys()])]
    .filter((name) => settings.get(name) !== inForce.get(name))
    .map((name) => `${name} = ${settings.has(name) ? `'${settings.get(name)}'` : "DEFAULT"}`);

  if (changes.length) await run(`SET ${changes.join(", ")}`);
  inForce = settings;
  if (database !== inUse) await run(`USE \`${database}\``);
  inUse = database;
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
