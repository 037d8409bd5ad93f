"""Trains on an export of 450,000 tuples, and predicts with that model.

The functions are made of this project's C. One change in a hundred is a regression: half of those
add one of a few costly calls, and the rest have no cause, which makes the trees grow deep as real
labels do. scikit-learn trains on the first rows only. BENCH_SCALE=0.1 takes a tenth of the rows.
Needs 3 GB of disk.
"""
import json
import os
import random
import re
import statistics
import string
import subprocess
import tempfile
import time
from pathlib import Path

from harness import PLAIN_STACKSHIFT, ROOT, Repository
from stored_tuples import DAY, START, body, create_store, measures, put, side

TUPLES = int(450_000 * float(os.environ.get("BENCH_SCALE", 1)))
PEER_TUPLES = min(TUPLES, 20_000)
TUPLES_PER_RELEASE, RELEASE_S = 50, 1500
TARGET_S, TARGET_MB, TARGET_PREDICTION_S = 15 * 60, 4000, 1
LETTERS = string.ascii_lowercase
COSTLY = ("compile_regex", "query_database", "deep_clone")
KEYWORDS = """break case char const continue default do double else enum float for goto if int long
    return sizeof static struct switch union unsigned void while""".split()


def dialects(rng):
    """The bodies of this project's functions, with the letters of names swapped in 32 ways."""
    text = "".join(path.read_text() for folder in ("agent", "detector", "profile", "store")
                   for path in sorted((ROOT / folder).rglob("*.c")))
    text = "\f".join(each for each in re.findall(r"^\{\n(.*?)\n\}$", text, re.M | re.S)
                     if "\\" not in each and "#" not in each)
    pieces = re.split(rf"\b({'|'.join(KEYWORDS)}|\d\w*)\b", text)
    for _ in range(32):
        swap = str.maketrans(LETTERS, "".join(rng.sample(LETTERS, len(LETTERS))))
        swapped = "".join(piece if at % 2 else piece.translate(swap)
                          for at, piece in enumerate(pieces))
        yield ([each.split("\n") for each in swapped.split("\f")],
               re.findall(r"(?<=;\n)\t+[a-z].*;$", swapped, re.M))


def random_change(rng, dialect, name, is_costly):
    """Functions have about 45 lines on average, and get one to three edits."""
    bodies, statements = dialect
    before = [f"static int {name}(struct state *state)", "{", "\tenter(state);"]
    for lines in rng.choices(bodies, k=min(1 + int(rng.lognormvariate(0.9, 0.8)), 150)):
        before += lines
    after = [*before, "}"]
    places = [at + 1 for at, line in enumerate(before)
              if line.endswith(";") and "for (" not in line]
    for at in sorted(rng.choices(places, k=rng.randint(1, 3)), reverse=True):
        is_whole = after[at].endswith(";")
        after[at:at + (is_whole and rng.random() < 0.5)] = rng.choices(statements,
                                                                       k=rng.randint(1, 4))
    if is_costly:
        after.insert(3, f"\t{rng.choice(COSTLY)}(state);")
    return "\n".join([*before, "}"]), "\n".join(after)


def random_tuples(rng, code):
    for number in range(TUPLES):
        release, chance = number // TUPLES_PER_RELEASE + 1, rng.random()
        name, path = f"function_{number}", f"src/part_{number % 31}/module_{number % 997}/file.c"
        texts = random_change(rng, rng.choice(code), name, chance < 0.005)
        deployed = START + release * RELEASE_S
        measured = measures(deployed + 7 * DAY, round(rng.uniform(0.002, 0.05), 6),
                            0.05 * (chance < 0.01), new_callees_gcpu=round(rng.random() ** 8, 6))
        yield (f"{number:016x}", "shop", deployed,
               body(release, *(side(name, text, path) for text in texts), measured))


def measure(*command, codes=(0,)):
    """What it printed as JSON, wall seconds, CPU seconds and peak MB."""
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.monotonic()
        done = subprocess.run(["/usr/bin/time", "-q", "-f", "%U %S %M", "-o", report.name,
                               *map(str, command)], stdout=subprocess.PIPE)
        wall = time.monotonic() - start
        user, system, kilobytes = map(float, report.read().split())
    assert done.returncode in codes, command
    return json.loads(done.stdout), wall, user + system, kilobytes * 1024 / 1e6


def show(what, wall, cpu, megabytes, remark):
    print(f"{what:44} {wall:7.2f} {cpu:7.2f} {megabytes:8.0f}  {remark}", flush=True)


def export(work, name, *flags):
    subprocess.run([PLAIN_STACKSHIFT, "export", "--quiet", "--data", work / "data", "-o",
                    work / name, *map(str, flags)], check=True)
    return work / name


def train_all(work):
    report, *figures = measure(PLAIN_STACKSHIFT, "train", export(work, "tuples.parquet"), "--quiet",
                               "--json", "-o", work / "risk.model")
    assert sum(part["rows"] for part in report["parts"].values()) == TUPLES
    is_met = figures[0] <= TARGET_S and figures[2] <= TARGET_MB
    areas = ", ".join(f"{name} {each['roc_auc']:.2f}" for name, each in report["models"].items())
    show(f"train all models on {TUPLES:,}", *figures,
         f"{'met' if is_met else 'MISSED'}; {(work / 'risk.model').stat().st_size / 1e6:.1f} MB; "
         f"ROC AUC, where knowing the cause gives 0.75: {areas}")


def train_beside_peer(work):
    tuples = export(work, "first.jsonl", "--until",
                    START + (PEER_TUPLES // TUPLES_PER_RELEASE + 1) * RELEASE_S)
    report, *figures = measure(PLAIN_STACKSHIFT, "train", tuples, "--quiet", "--json", "--models",
                               "bow", "--context", 3, "--threads", 1)
    show(f"bow alone on {PEER_TUPLES:,}, one thread", *figures,
         f"ROC AUC {report['models']['bow']['roc_auc']:.2f}")
    (work / "report.json").write_text(json.dumps(report))
    peer = Path(__file__).with_name("sklearn_peer.py")
    scores, *figures = measure("/usr/bin/python3", "-B", peer, tuples, work / "report.json")
    show("the same by scikit-learn", *figures, f"ROC AUC {scores['bow']['roc_auc']:.2f}")


def predict(work, rng, code):
    """A commit to 20 of 200 functions in 10 files, of a service with 20,000 sampled functions."""
    repo = Repository(work / "repo")
    texts = [random_change(rng, code[0], f"function_{n}", n % 70 == 0) for n in range(200)]
    for is_after in False, True:
        repo.commit({f"src/{first}.c": "\n\n".join(texts[n][is_after and n % 10 == 0]
                                                   for n in range(first, first + 20)) + "\n"
                     for first in range(0, 200, 20)})
    subprocess.run([PLAIN_STACKSHIFT, "import", "--quiet", "--data", work / "production",
                    "--service", "shop", "--release", "1", "--host", "h", "--time", "1h",
                    "--hz", "100", "-"],
                   input="".join(f"main;function_{n} 1\n" for n in range(20_000)), text=True,
                   check=True, stdout=subprocess.DEVNULL)
    for what, flags in (("predict 20 functions", ("--use", "syntax")),
                        ("predict 20 functions with --data",
                         ("--use", "structure", "--data", work / "production"))):
        runs = [measure(PLAIN_STACKSHIFT, "predict", "--model", work / "risk.model", "--repo",
                        repo.path, "HEAD~", "HEAD", "--json", *flags, codes=(0, 1, 3))
                for _ in range(5)]
        figures = [statistics.median(run[at] for run in runs) for at in (1, 2, 3)]
        named = sum(each["name"] in COSTLY for function in runs[0][0]["functions"]
                    for each in (function["counterfactual"] or {"edits": []})["edits"])
        show(what, *figures, f"{'met' if figures[0] < TARGET_PREDICTION_S else 'MISSED'}; "
             f"{runs[0][0]['flagged']} flagged, {named} of 3 costly calls named")


def main(work):
    rng = random.Random(1)
    code = list(dialects(rng))
    create_store(PLAIN_STACKSHIFT, work / "data", ["shop"])
    put(work / "data", random_tuples(rng, code))
    print(f"\nPrediction (targets: 450,000 tuples in {TARGET_S} s and {TARGET_MB} MB; "
          f"a prediction in {TARGET_PREDICTION_S} s)")
    print(f"{'':44}  wall s   CPU s  peak MB")
    train_all(work)
    predict(work, rng, code)
    train_beside_peer(work)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="stackshift-bench-") as folder:
        main(Path(folder))
