// Keeps the shop on loopback busy until it goes away. Usage: client.js PORT
const http = require("node:http");

const agent = new http.Agent({ keepAlive: true });

function ask(count) {
  const path = count % 2 ? `/products?least=${count % 700}` : `/products/${count % 200}`;
  http
    .get({ host: "127.0.0.1", port: process.argv[2], path, agent }, (response) =>
      response.resume().on("end", () => ask(count + 1)),
    )
    .on("error", () => process.exit());
}

for (let count = 0; count < 8; count++) ask(count);
