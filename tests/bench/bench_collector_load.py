"""A collector on one core under the busy hosts of tests/support/busy_fleet.h. Takes 10 minutes.

One service of 100 hosts first gets an hour or two of real windows and a day of series, so that
there is something to ask about while the load runs.
"""
import json
import os
import random
import re
import sqlite3
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections import Counter
from pathlib import Path

from harness import BUILD, PLAIN_STACKSHIFT, wait_until

SERVICES, SERVICE_HOSTS = 50, 100
LOADS = ((500, 2), (5000, 4))  # hosts and minutes
HOUR, DAY = 3600, 86400
CORES = sorted(os.sched_getaffinity(0))


def run(*command):
    done = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout or "null")


def history(*args):
    return run(BUILD / "tests/bench/collector_history", *args)


def check(data):
    return run(PLAIN_STACKSHIFT, "check", "--data", data, "--json", "--quiet")


def row_per_point_bytes(path):
    """The peer: an hour of 1,000 series of small counts as rows of SQLite."""
    rng = random.Random(1)
    rows = [(function, 1767571200 + 60 * minute, rng.randrange(200), rng.randrange(100))
            for function in sorted(rng.getrandbits(63) for _ in range(1000))
            for minute in range(60)]
    with sqlite3.connect(path) as db:
        db.execute("CREATE TABLE points (function, time, inclusive, self,"
                   " PRIMARY KEY (function, time)) WITHOUT ROWID")
        db.executemany("INSERT INTO points VALUES (?, ?, ?, ?)", rows)
    return path.stat().st_size / len(rows)


def make_history(work, data):
    hour = int(time.time()) // HOUR * HOUR - HOUR
    cost = history("replay", data, SERVICE_HOSTS, hour, hour + HOUR)
    held = check(data)
    size = held["bytes"]
    print(f"a window: {cost['stacks']} stacks, {cost['bytes'] / 1e3:.0f} kB as sent; without HTTP "
          f"{cost['ingest_ms']:.1f} ms to ingest and {cost['compaction_ms']:.1f} ms to compact")
    print(f"series: {size['step_sums'] / held['step_points']:.2f} bytes a point "
          f"(a row a point in SQLite: {row_per_point_bytes(work / 'peer.db'):.1f})")
    kinds = {kind: size[kind] * 24 / SERVICE_HOSTS / 1e6
             for kind in ("step_sums", "grain_sums", "host_sums", "stacks")}
    print(f"disk per host and day: {sum(kinds.values()):.2f} MB "
          f"({', '.join(f'{kind} {mb:.2f}' for kind, mb in kinds.items())}; "
          f"the windows as sent: {cost['bytes'] * 1440 / 1e6:.0f} MB)")
    print(f"stacks by step, kept for 6 hours: {size['step_stacks'] * 6 / 1e6:.0f} MB a service",
          flush=True)

    now = int(time.time()) // 60 * 60 - 60
    history("surround", data, SERVICES, now - DAY, hour, now)
    if now > hour + HOUR:
        history("replay", data, SERVICE_HOSTS, hour + HOUR, now)


def cpu_by_thread(pid):
    seconds = Counter()
    for task in Path(f"/proc/{pid}/task").iterdir():
        seconds[(task / "comm").read_text().strip()] += (
            int((task / "schedstat").read_text().split()[0]) / 1e9)
    return seconds


def ask_during(load, server, url):
    """Asks each question in turn while the load runs. Gives pairs of wall and CPU milliseconds."""
    series = "series?function=service-0::f{}&from=24h"
    questions = {"a function's day": series + "&service=service-0",
                 "the same without naming its service": series,
                 "a service's hour as a flame graph": "profile?service=service-0&from=1h"}
    times = {name: [] for name in questions}
    while load.poll() is None:
        for name, question in questions.items():
            cpu, began = cpu_by_thread(server.pid)["queries"], time.monotonic()
            with urllib.request.urlopen(
                    f"{url}/api/v1/{question.format(random.randrange(6000))}") as reply:
                assert len(reply.read()) > 10000
            times[name].append((1000 * (time.monotonic() - began),
                                1000 * (cpu_by_thread(server.pid)["queries"] - cpu)))
            time.sleep(random.uniform(1, 3))
    return times


def measure(server, url, hosts, minutes):
    before, began = cpu_by_thread(server.pid), time.monotonic()
    command = [BUILD / "tests/bench/collector_load", url, hosts, SERVICES, minutes]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as load:
        try:
            times = ask_during(load, server, url)
            sent = json.load(load.stdout)
        finally:
            load.kill()
    cpu, wall = cpu_by_thread(server.pid) - before, time.monotonic() - began
    storing = cpu.total() - cpu["queries"]
    peak_kb = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
    print(f"{hosts} hosts for {minutes} minutes: {1000 * storing / sent['windows']:.1f} ms a window"
          f", {storing / wall:.0%} of the core ({cpu['compaction'] / wall:.0%} compaction), "
          f"peak memory {int(peak_kb) / 1e3:.0f} MB")
    print(f"  acknowledged after {sent['median_ms']:.0f} ms (99%: {sent['p99_ms']:.0f}, "
          f"worst: {sent['worst_ms']:.0f}), {sent['resends']} sent again")
    for name, pairs in times.items():
        values, cpu_ms = zip(*pairs)
        print(f"  {name}: {statistics.median(values):.0f} ms "
              f"(90%: {statistics.quantiles(values, n=10)[-1]:.0f}, worst: {max(values):.0f}), "
              f"{statistics.median(cpu_ms):.0f} ms of CPU", flush=True)
    return sent["samples"]


def serve_load(data, log):
    command = ["taskset", "-c", str(CORES[0]), PLAIN_STACKSHIFT, "serve", "--data", data,
               "--listen", "127.0.0.1:0", "--detect-every", "0"]
    with log.open("w") as stream, subprocess.Popen(command, stderr=stream) as server:
        try:
            os.sched_setaffinity(0, CORES[1:] or CORES)
            url = wait_until(lambda: re.search(r"listening on (\S+)", log.read_text()), "serve")[1]
            return sum(measure(server, url, hosts, minutes) for hosts, minutes in LOADS)
        finally:
            server.kill()


def main(work):
    data = work / "data"
    make_history(work, data)
    before = check(data)["samples"]
    sent = serve_load(data, work / "serve.log")
    kept = check(data)["samples"] - before
    print(f"after a final kill -9: {kept} of {sent} acknowledged samples are stored")
    assert kept == sent


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="stackshift-bench-") as folder:
        main(Path(folder))
