"""A Flask server. Usage: shop.py SECONDS [PROFILE]. Prints its port; PROFILE is for cProfile."""
import cProfile
import logging
import sys
import time

from flask import Flask, jsonify, request, session, url_for
from werkzeug.serving import make_server

app = Flask(__name__)
app.secret_key = "only for a benchmark"
PRODUCTS = [{"id": n, "name": f"Product <{n}>", "price": n * 37 % 1000} for n in range(200)]
PAGE = app.jinja_env.from_string("""<ul>{% for product in products %}
<li><a href="{{ url_for('product', number=product.id) }}">{{ product.name|title }}</a>
{{ "%.2f"|format(product.price / 100) }}{% endfor %}</ul>""")


@app.get("/products")
def products():
    found = [each for each in PRODUCTS if each["price"] >= request.args.get("least", 0, type=int)]
    return PAGE.render(products=found[:40], url_for=url_for)


@app.get("/products/<int:number>")
def product(number):
    session["last"] = number
    return jsonify(PRODUCTS[number])


def serve():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, app)
    server.timeout = 0.1
    print(server.port, flush=True)
    end = time.monotonic() + float(sys.argv[1])
    while time.monotonic() < end:
        server.handle_request()


if sys.argv[2:]:
    profile = cProfile.Profile(builtins=False)
    profile.runcall(serve)
    profile.dump_stats(sys.argv[2])
else:
    serve()
