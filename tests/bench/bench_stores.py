"""SQLite beside Debian's ClickHouse and a current one, on the same data. Takes 10 minutes.

A folder with a day of series is migrated to each. Then one service of 100 busy hosts
(tests/support/busy_fleet.h) sends for half an hour, and for seven minutes that stay pending.
"""
import json
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

from clickhouse import Chdb, Server
from harness import BUILD, PLAIN_STACKSHIFT, wait_until

SERVICES, HOSTS = 50, 100
MINUTES, PENDING_MINUTES = 30, 7
HOUR, DAY = 3600, 86400
ASKINGS = 15


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, **options)
    return json.loads(done.stdout or "null")


class Store:
    def __init__(self, name, data, engine=None):
        self.name, self.data, self.engine = name, data, engine
        self.flags = ("--store", engine.url("bench")) if engine else ("--data", data)

    def cpu_s(self):
        """Of this benchmark's commands that have ended, and of the engine."""
        own = resource.getrusage(resource.RUSAGE_CHILDREN)
        stat = Path(f"/proc/{self.engine.process.pid}/stat").read_text() if self.engine else None
        ticks = sum(map(int, stat.rsplit(")", 1)[1].split()[11:13])) if stat else 0
        return own.ru_utime + own.ru_stime, ticks / os.sysconf("SC_CLK_TCK")

    def command(self, *words):
        return run(PLAIN_STACKSHIFT, *words, *self.flags, "--json", "--quiet")

    def replay(self, start, minutes):
        where = {"STACKSHIFT_TEST_STORE": self.flags[1]} if self.engine else {}
        return run(BUILD / "tests/bench/collector_history", "replay", self.data, HOSTS, start,
                   start + 60 * minutes, env={**os.environ, **where})


def migrate(store, points):
    before = store.cpu_s()
    store.command("migrate", "--data", store.data)
    cpu_s = sum(store.cpu_s()) - sum(before)
    print(f"{store.name}: migrated and verified {points / 1e6:.1f} million points by step in "
          f"{cpu_s:.0f} s of CPU", flush=True)


def ingest(store, start):
    held, before = store.command("check")["bytes"], store.cpu_s()
    cost = store.replay(start, MINUTES)
    own_ms = cost["ingest_ms"] + cost["compaction_ms"]
    engine_ms = 1000 * (store.cpu_s()[1] - before[1]) / (HOSTS * MINUTES)
    grown = {kind: size - held[kind] for kind, size in store.command("check")["bytes"].items()}
    print(f"{store.name}: a window takes {own_ms:.1f} ms in the collector and {engine_ms:.1f} ms "
          f"in the store: {1000 / (own_ms + engine_ms):.0f} windows a second of one core")
    print("  MB a service and day: " + ", ".join(
        f"{kind} {grown[kind] * 1440 / MINUTES / 1e6:.0f}"
        for kind in ("step_sums", "grain_sums", "host_sums", "stacks")) +
        f"; {grown['pending'] / (HOSTS * MINUTES) / 1e3:.0f} kB a window until it is dropped",
        flush=True)


def time_question(url, question):
    times = []
    for _ in range(ASKINGS):
        path, began = question.format(random.randrange(6000)), time.monotonic()
        with urllib.request.urlopen(f"{url}/api/v1/{path}") as reply:
            assert len(reply.read()) > 1000
        times.append(1000 * (time.monotonic() - began))
    return f"{statistics.median(times):.0f} ms (worst: {max(times):.0f})"


def ask(store, end, log):
    command = [PLAIN_STACKSHIFT, "serve", *store.flags, "--listen", "127.0.0.1:0",
               "--detect-every", "0"]
    day, hour = (f"service=service-0&from={end - span}&to={end}" for span in (DAY, HOUR))
    with log.open("w") as stream, subprocess.Popen(command, stderr=stream) as server:
        try:
            url = wait_until(lambda: re.search(r"listening on (\S+)", log.read_text()), "serve")[1]
            for name, question in (("a function's day", f"series?function=service-0::f{{}}&{day}"),
                                   ("a service's top functions of a day", f"top?{day}"),
                                   ("its hour as a flame graph", f"profile?{hour}")):
                print(f"{store.name}: {name}: {time_question(url, question)}", flush=True)
        finally:
            server.kill()


def main(work, stack):
    subprocess.run(["make", "-s", f"BUILD={BUILD}", "cluster-tools"], check=True, stdout=sys.stderr)
    os.environ["XDG_CACHE_HOME"] = str(work)
    # Ahead of the clock, so that no collector takes the last minutes for complete.
    start, data = int(time.time()) // HOUR * HOUR + HOUR, work / "data"
    end = start + 60 * (MINUTES + PENDING_MINUTES)
    run(BUILD / "tests/bench/collector_history", "surround", data, SERVICES, end - DAY, start, end)
    stores = [Store("SQLite", data)]
    for kind in (Server, Chdb):
        engine = stack.enter_context(kind(work / kind.__name__))
        stores.append(Store(f"ClickHouse {engine.sql('SELECT version()')}", data, engine))

    points = stores[0].command("check")["step_points"]
    for store in stores:
        if store.engine:
            migrate(store, points)
        size = store.command("check")["bytes"]["step_sums"]
        print(f"{store.name}: {size / points:.2f} bytes a point", flush=True)
    for store in stores:
        ingest(store, start)
        store.replay(start + 60 * MINUTES, PENDING_MINUTES)
        ask(store, end, work / "serve.log")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="stackshift-bench-") as folder, ExitStack() as engines:
        main(Path(folder), engines)
