"""`stackshift import` of one large profile in each format, beside a reader of the same file."""
import json
import random
import tempfile
from pathlib import Path

from bench_changes import measure
from collector import folded, perf_script, pprof
from harness import PLAIN_STACKSHIFT

STACKS, DEPTH, FUNCTIONS = 100_000, 30, 5000
# The least that any reader of the text does: add up the counts by frame.
AWK_FOLDED = '{ n = split($1, f, ";"); for (i = 1; i <= n; i++) sum[f[i]] += $2 }'
AWK_PERF = '/^\\t/ { stack = $2 ";" stack; next } stack { sum[stack]++; stack = "" }'


def generate():
    """Each stack branches off an earlier one, as real ones do."""
    rng = random.Random(1)
    stacks = [[f"shop::module{n % 50}::function{n}" for n in range(DEPTH)]]
    while len(stacks) < STACKS:
        kept = rng.choice(stacks)[:rng.randrange(DEPTH - 8, DEPTH)]
        numbers = rng.sample(range(FUNCTIONS), DEPTH - len(kept))
        stacks.append(kept + [f"shop::module{n % 50}::function{n}" for n in numbers])
    return {";".join(stack): 1 for stack in stacks}


def main():
    stacks = generate()
    forms = [("folded", folded(stacks).encode(), "awk", ["awk", AWK_FOLDED]),
             ("perf script", perf_script(stacks).encode(), "awk", ["awk", AWK_PERF]),
             ("pprof", pprof(stacks), "go tool pprof", ["go", "tool", "pprof", "-top"])]
    print(f"{len(stacks)} stacks of {DEPTH} frames{'import':>18}{'peer':>20}")
    for name, content, peer_name, peer in forms:
        with tempfile.TemporaryDirectory(prefix="stackshift-") as work:
            path = Path(work) / "profile"
            path.write_bytes(content)
            ours = measure(PLAIN_STACKSHIFT, "import", "--data", f"{work}/data", "--service", "s",
                           "--release", "1", "--host", "h", "--json", path)
            theirs = measure(*peer, path)
        assert json.loads(ours[2])["samples"] == len(stacks)
        print(f"{name:14}{len(content) / 1e6:7.0f} MB" +
              "".join(f"{seconds:10.2f} s{megabytes:5.0f} MB"
                      for seconds, megabytes, _ in (ours, theirs)) + f"  {peer_name}")


if __name__ == "__main__":
    main()
