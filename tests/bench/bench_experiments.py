"""How often `ab` and `bisect` are right under bursts of load, beside hyperfine and git bisect.

Arguments pick parts (equal, slower, bisect, git). TRIALS in the environment scales the counts.
"""
import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import BUILD, PLAIN_STACKSHIFT
from histories import BUILD_COMMAND, shop_history, shop_source

COMPARISONS = int(os.environ.get("TRIALS", 100))
BISECTIONS = max(COMPARISONS // 5, 1)
COMMITS = 64
TOLERANCE = 0.03
# A fifth of the default, so that the whole takes half an hour at most.
BUDGET = ("--budget", "8s")
HYPERFINE_RUNS = 30
# 11% more steps are 10% more time, since starting the process costs the same.
SLOWER = {"product": 3100}
# Builds, runs once, and exits as `git bisect run` wants: bad above argv[2] seconds of argv[1].
ONE_RUN = f"""
import os, subprocess, sys, time
if subprocess.run({BUILD_COMMAND!r}, shell=True, capture_output=True).returncode:
    sys.exit(125)
start = time.perf_counter()
usage = os.wait4(os.posix_spawn("./shop", ["shop"], {{}}), 0)[2]
took = time.perf_counter() - start if sys.argv[1] == "wall" else usage.ru_utime + usage.ru_stime
print(took)
sys.exit(took > float(sys.argv[2]))
"""


def stackshift(*args, **options):
    done = subprocess.run([PLAIN_STACKSHIFT, *map(str, args), *BUDGET, "--no-profile", "--json"],
                          capture_output=True, text=True, **options)
    assert done.returncode != 2, done.stderr
    return json.loads(done.stdout)


def hyperfine(work, *commands):
    subprocess.run(["hyperfine", "-N", "--warmup=1", f"--runs={HYPERFINE_RUNS}",
                    "--export-json=times.json", *commands], cwd=work, check=True,
                   capture_output=True)
    return json.loads((work / "times.json").read_text())["results"]


def spread(changes):
    cuts = statistics.quantiles(changes * 2, n=20, method="inclusive")
    return f"median {cuts[9]:+.1%}, 5th to 95th percentile {cuts[0]:+.1%} to {cuts[-1]:+.1%}"


def report_hyperfine(results):
    """It gives no verdict, so these are two ways in which people read its summary."""
    ratios = [new["mean"] / old["mean"] for old, new in results]
    errors = [ratio * math.hypot(*(side["stddev"] / side["mean"] for side in result))
              for ratio, result in zip(ratios, results)]
    print(f"  hyperfine  ratio above {1 + TOLERANCE}: {sum(r > 1 + TOLERANCE for r in ratios)};",
          f"ratio less its ± above 1: {sum(r - e > 1 for r, e in zip(ratios, errors))}")
    print("    wall    ", spread([ratio - 1 for ratio in ratios]))
    print("    cpu     ", spread([(new["user"] + new["system"]) / (old["user"] + old["system"]) - 1
                                  for old, new in results]))


def compare(work, title, cost):
    for name, source in (("old", shop_source()), ("new", shop_source(**cost))):
        subprocess.run(["gcc", "-O2", "-xc", "-", "-o", work / name], input=source, text=True,
                       check=True)
    ours, theirs, loads = [], [], []
    for _ in range(COMPARISONS):
        ours.append(stackshift("ab", "--baseline", "./old", "--candidate", "./new", cwd=work))
        theirs.append(hyperfine(work, "./old", "./new"))
        loads.append(os.getloadavg()[0])
    print(f"{title}, {COMPARISONS} comparisons; load {min(loads):.1f} to {max(loads):.1f}")
    print(f"  ab         {dict(Counter(each['verdict'] for each in ours))};",
          f"median {statistics.median(each['pairs'] for each in ours):.0f} pairs",
          f"in {statistics.median(each['seconds'] for each in ours):.1f} s")
    for position, name in enumerate(("cpu", "wall", "memory")):
        rows = [each["metrics"][position] for each in ours]
        print(f"    {name:8}", spread([row["change"] for row in rows]),
              dict(Counter(row["verdict"] for row in rows)))
    report_hyperfine(theirs)


def git_bisect(repo, hashes, clock):
    """The threshold is generous: half-way between the medians of five runs of each end."""
    def one_run(commit):
        repo.git("checkout", "-q", commit)
        return float(subprocess.run([sys.executable, "-c", ONE_RUN, clock, "inf"], cwd=repo.path,
                                    capture_output=True, check=True).stdout)
    ends = [statistics.median(one_run(end) for _ in range(5)) for end in (hashes[0], hashes[-1])]
    repo.git("bisect", "start", hashes[-1], hashes[0])
    try:
        repo.git("bisect", "run", sys.executable, "-c", ONE_RUN, clock, sum(ends) / 2)
    except subprocess.CalledProcessError:
        return None
    return repo.git("rev-parse", "refs/bisect/bad")


def histories(work):
    """The first commit that either tool tries does not build; the culprit is not next to it."""
    rng, middle = random.Random(1), COMMITS // 2
    for trial in range(BISECTIONS):
        culprit = rng.choice([n for n in range(1, COMMITS + 1) if n not in (middle, middle + 1)])
        yield *shop_history(work / f"repo{trial}", COMMITS, culprit, SLOWER, middle), culprit


def git(work):
    right, loads = Counter(), []
    for repo, hashes, culprit in histories(work):
        for clock in ("wall", "cpu"):
            right[clock] += git_bisect(repo, hashes, clock) == hashes[culprit]
            repo.git("bisect", "reset")
        loads.append(os.getloadavg()[0])
    print(f"git bisect run, {BISECTIONS} times; load {min(loads):.1f} to {max(loads):.1f}")
    print(f"  right by one run's time: {dict(right)}")


def bisect(work):
    ours, builds, pairs, loads = Counter(), [], [], []
    for repo, hashes, culprit in histories(work):
        result = stackshift("bisect", "--repo", repo.path, "--good", hashes[0], "--bad", hashes[-1],
                            "--build", BUILD_COMMAND, "--run", "./shop", "--cache", work / "cache")
        named = result["culprit"] and result["culprit"]["commit"]
        ours["right" if named == hashes[culprit] else "wrong" if named else result["verdict"]] += 1
        ours["met the unbuildable commit"] += any(step["skipped"] for step in result["steps"])
        builds.append(len(result["steps"]))
        pairs.append(sum(step["slow_runs"] + step["fast_runs"] for step in result["steps"]))
        loads.append(os.getloadavg()[0])
    print(f"{BISECTIONS} bisections of {COMMITS} commits;",
          f"load {min(loads):.1f} to {max(loads):.1f}")
    print(f"  bisect          {dict(ours)}; median {statistics.median(builds):.0f} commits tried",
          f"with {statistics.median(pairs):.0f} pairs")


def main():
    parts = {"equal": lambda work: compare(work, "Equal commands", {}),
             "slower": lambda work: compare(work, "10% slower", SLOWER),
             "bisect": bisect, "git": git}
    sys.stdout.reconfigure(line_buffering=True)
    with subprocess.Popen(BUILD / "tests/bench/bursts") as noise:
        try:
            for name in sys.argv[1:] or parts:
                with tempfile.TemporaryDirectory(prefix="stackshift-") as work:
                    parts[name](Path(work))
        finally:
            noise.kill()


if __name__ == "__main__":
    main()
