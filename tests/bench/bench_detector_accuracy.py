"""False alerts on unchanged fleets, and the smallest change that is found on others.

Usage: bench_detector_accuracy.py [quiet [SERVICES] | power]. detector_fleet.c describes the noise.
"""
import json
import math
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from harness import BUILD

DAYS = 4
HOURS = (1, 6, 24)
SEEDS = 3
# Of the service's CPU, in steps of about two.
CHANGES = [0.00001, 0.00002, 0.00005, 0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01]
pool = ThreadPoolExecutor(os.cpu_count())


def simulate(mode, *numbers):
    with tempfile.TemporaryDirectory(prefix="stackshift-bench-") as data:
        done = subprocess.run([BUILD / "tests/bench/detector_fleet", mode, data,
                               *map(str, numbers)], check=True, capture_output=True, text=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def poisson_upper_bound(count):
    """The mean under which so few events have a chance of 5%."""
    mean = count
    while sum(math.exp(-mean) * mean ** n / math.factorial(n) for n in range(count + 1)) > 0.05:
        mean += 0.01
    return mean


def quiet(services=75):
    services, alerts = int(services), 0
    for seed, (found,) in enumerate(pool.map(lambda seed: simulate("quiet", seed, DAYS),
                                             range(services))):
        for finding in found:
            print(f"  seed {seed}: {finding['function']} at {finding['time']}", flush=True)
        alerts += len(found)
    days = services * DAYS
    print(f"{alerts} false alerts in {days} service-days: {100 * alerts / days:.2f} in 100 "
          f"(95% sure: under {100 * poisson_upper_bound(alerts) / days:.2f})")


def hits(hosts, share, change):
    """For each of HOURS, whether most seeds found the function and its release."""
    runs = list(pool.map(lambda seed: simulate("power", seed, hosts, share, change), range(SEEDS)))
    return [2 * sum(any((f["function"], f["release"]) == (run[0], "r2") for f in run[1 + at])
                    for run in runs) > SEEDS for at in range(len(HOURS))]


def power():
    print(f"{'share':>8}{'hosts':>7}" + "".join(f"{f'after {n} h':>12}" for n in HOURS))
    for share in 0.0001, 0.001, 0.01:
        for hosts in 10, 100, 1000:
            smallest = [None] * len(HOURS)
            for change in (change for change in CHANGES if change >= share / 20):
                smallest = [known or (change if hit else None)
                            for known, hit in zip(smallest, hits(hosts, share, change))]
                if all(smallest):
                    break
            print(f"{share:8.2%}{hosts:7}" + "".join(f"{f'{100 * c:.3g}%' if c else '-':>12}"
                                                     for c in smallest), flush=True)


for name in sys.argv[1:2] or ["quiet", "power"]:
    {"quiet": quiet, "power": power}[name](*sys.argv[2:])
