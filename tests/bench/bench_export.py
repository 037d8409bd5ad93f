"""Exports 500,000 tuples in each format, beside DuckDB converting the same rows on one thread.

Every row is written, filtered or not. DuckDB starts from the finished JSON Lines, so it has no
labels, diffs or checksum to make. BENCH_SCALE=0.1 takes a tenth of the rows. Needs 8 GB of disk.
"""
import json
import os
import random
import string
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from duckdb_program import duckdb_command
from harness import PLAIN_STACKSHIFT, ROOT
from stored_tuples import DAY, START, body, create_store, measures, put, side

TUPLES = int(500_000 * float(os.environ.get("BENCH_SCALE", 1)))
TUPLES_PER_RELEASE = 50
SERVICES = [f"service-{number}" for number in range(20)]
TARGET_S, TARGET_MB = 30, 200
DUCKDB_FORMATS = {"jsonl": "FORMAT json", "csv": "FORMAT csv",
                  "parquet": "FORMAT parquet, COMPRESSION zstd"}


def code_bases(rng):
    """This project's C, with its letters swapped in 32 ways so that it does not just repeat."""
    text = "".join(path.read_text() for folder in ("agent", "detector", "profile", "store")
                   for path in sorted((ROOT / folder).rglob("*.c")))
    letters = string.ascii_lowercase
    return [text.translate(str.maketrans(letters, "".join(rng.sample(letters, 26)))).split("\n")
            for _ in range(32)]


def random_change(rng, code, number):
    """Functions have 30 lines at the median and 45 on average. Most get one to three edits."""
    length = min(3 + int(rng.lognormvariate(3.3, 0.95)), 2000)
    start = rng.randrange(len(code) - length)
    before = code[start:start + length]
    after = list(before)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(after)), rng.randrange(len(code) - 4)
        after[at:at + rng.randint(0, 2)] = code[other:other + rng.randint(1, 4)]
    name, path = f"module_{number % 997}::function_{number}", f"src/module_{number % 997}/file.c"
    sides = [side(name, "\n".join(lines), path, start + 1) for lines in (before, after)]
    if rng.random() < 0.2:
        sides[rng.random() < 0.3] = None
    return sides


def random_tuples(rng):
    codes = code_bases(rng)
    for number in range(TUPLES):
        release = number // TUPLES_PER_RELEASE + 1
        deployed = START + release * 1500
        share = rng.lognormvariate(-7, 1.5)
        change = share * (0.8 if rng.random() < 0.01 else rng.gauss(0, 0.01))
        measured = measures(deployed + 7 * DAY, share, change, share * rng.uniform(0.02, 0.1),
                            cv_before=rng.lognormvariate(-2, 0.7), doubt=rng.random() ** 8,
                            cv_after=rng.lognormvariate(-2, 0.7), new_callees_gcpu=share / 7)
        measured |= {key: float(f"{value:.9g}") for key, value in measured.items()
                     if isinstance(value, float)}  # as the detector stores them
        yield (f"{rng.getrandbits(64):016x}", SERVICES[release % len(SERVICES)], deployed,
               body(release, *random_change(rng, rng.choice(codes), number), measured,
                    new_callees=["reserve", "flush"][:number % 3]))


def measure(command, output):
    """Wall seconds, CPU seconds, peak MB and the output's MB."""
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.monotonic()
        subprocess.run(["/usr/bin/time", "-f", "%U %S %M", "-o", report.name, *command],
                       check=True, stdout=subprocess.DEVNULL)
        user, system, kilobytes = map(float, report.read().split())
    return (time.monotonic() - start, user + system, kilobytes * 1024 / 1e6,
            output.stat().st_size / 1e6)


def show(name, who, figures, remark=""):
    print("{:8} {:10} {:7.1f} {:7.1f} {:8.0f} {:8.0f}  {}".format(name, who, *figures, remark),
          flush=True)


def run_peer(work, name):
    output = work / f"peer.{name}"
    try:
        command = duckdb_command(f"SET threads = 1; COPY (FROM '{work}/tuples.jsonl') "
                                 f"TO '{output}' ({DUCKDB_FORMATS[name]})")
    except unittest.SkipTest as reason:
        print(f"{name:8} DuckDB     skipped: {reason}")
        return
    show(name, "DuckDB", measure(command, output))
    output.unlink()


def main(work):
    data = work / "data"
    create_store(PLAIN_STACKSHIFT, data, SERVICES)
    put(data, random_tuples(random.Random(1)))
    print(f"\nExport of {TUPLES:,} tuples (targets for 500,000: {TARGET_S} s and {TARGET_MB} MB)")
    print("format   by          wall s   CPU s  peak MB  file MB")
    for name in DUCKDB_FORMATS:
        output = work / f"tuples.{name}"
        figures = measure([PLAIN_STACKSHIFT, "export", "--quiet", "--data", data,
                           "--include-filtered", "-o", output], output)
        assert json.loads(Path(f"{output}.manifest.json").read_text())["rows"] == TUPLES
        is_met = figures[0] <= TARGET_S * TUPLES / 500_000 and figures[2] <= TARGET_MB
        show(name, "stackshift", figures, "met" if is_met else "MISSED")
        if name != "jsonl":
            output.unlink()
        run_peer(work, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="stackshift-bench-") as folder:
        main(Path(folder))
