// An Express server. Usage: shop.js SECONDS. Prints its port.
const express = require("express");

const products = Array.from({ length: 200 }, (_, id) => ({
  id,
  name: `Product <${id}>`,
  price: (id * 37) % 1000,
}));

function escapeHtml(text) {
  return text.replace(/[<>&]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

function listProducts(request, response) {
  const least = Number(request.query.least);
  let page = "<ul>";
  for (const { id, name, price } of products.filter((each) => each.price >= least).slice(0, 40))
    page += `<li><a href="/products/${id}">${escapeHtml(name)}</a> ${(price / 100).toFixed(2)}`;
  response.send(page);
}

function showProduct(request, response) {
  response.cookie("last", request.params.id).json(products[request.params.id]);
}

const app = express().get("/products", listProducts).get("/products/:id", showProduct);
const server = app.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
setTimeout(process.exit, 1000 * process.argv[2]);
