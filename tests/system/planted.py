"""Data sets of made-up C functions in which the cause of every regression is known."""
import difflib
import json
import random
from datetime import datetime, timezone

START = 1767225600  # 2026-01-01
ROWS_PER_RELEASE = 5
NOUNS = ("cart", "price", "user", "order", "stock", "tax", "item", "route", "page", "note")
VERBS = ("add", "check", "copy", "count", "mark", "read", "trim", "pick")
CULPRIT = "compile_regex"


def call(rng, name=None):
    name = name or f"{rng.choice(VERBS)}_{rng.choice(NOUNS)}"
    return f"{name}({rng.choice(NOUNS)}, {rng.randrange(100)});"


def statement(rng):
    if rng.random() < 0.5:
        return call(rng)
    return f"{rng.choice(NOUNS)}->{rng.choice(NOUNS)} += {rng.randrange(100)};"


def function(name, body):
    return "\n".join([f"void {name}(struct shop *shop)", "{", *(f"\t{line}" for line in body), "}"])


def edit(rng, *planted):
    """A body before and after two to four statements were added, among them the planted calls."""
    before = [statement(rng) for _ in range(rng.randint(4, 10))]
    added = [call(rng, name) for name in planted]
    added += [statement(rng) for _ in range(rng.randint(2, 4) - len(added))]
    after = list(before)
    for line in added:
        after.insert(rng.randint(0, len(after)), line)
    return before, after


def costly_call(rng, culprit=CULPRIT, rate=0.15):
    """Adding a call of the culprit is a regression."""
    is_regression = rng.random() < rate
    return *edit(rng, *[culprit][:is_regression]), is_regression, {}


def loop_edit(rng, is_inside):
    """Only the line that holds the loop's closing brace differs, so the words are alike."""
    lines = [statement(rng) for _ in range(4)]
    lines[2 if is_inside else 1] += " }"
    before = ["for (int i = 0; i < shop->size; i++) {", *lines]
    return before, [*before[:3], call(rng, "query_database"), *before[3:]]


def call_in_loop(rng):
    """Every change adds the same call. It is a regression inside the loop, and not after it."""
    is_inside = rng.random() < 0.3
    return *loop_edit(rng, is_inside), is_inside, {}


def hot_callee(rng):
    """A new call of something that is costly in production is a regression, whatever its name."""
    is_regression = rng.random() < 0.2
    return *edit(rng), is_regression, {
        "gcpu_before": rng.uniform(0.001, 0.1),
        "new_callees_gcpu": rng.uniform(0.2, 0.6) if is_regression else rng.uniform(0, 0.02)}


def long_change(rng):
    """The more lines, the likelier a regression; the words do not matter."""
    before, after = edit(rng)
    extra = rng.randrange(30)
    return before, after + ["shop++;"] * extra, rng.random() < (extra / 30) ** 3, {}


def unified(path, before, after):
    return "".join(line + "\n" for line in difflib.unified_diff(
        before.split("\n"), after.split("\n"), f"a/{path}", f"b/{path}", n=7, lineterm=""))


def rows(cause, count=600, seed=1, service="shop", first_release=0):
    rng = random.Random(seed)
    for number in range(count):
        release = first_release + number // ROWS_PER_RELEASE
        *bodies, is_regression, more = cause(rng)
        name, path = f"handle_{rng.choice(NOUNS)}", f"src/{rng.choice(NOUNS)}/main.c"
        before, after = (function(name, body) for body in bodies)
        time = datetime.fromtimestamp(START + 3600 * release, timezone.utc)
        yield {"id": f"{service}-{release}-{number}", "timestamp": f"{time:%Y-%m-%dT%H:%M:%SZ}",
               "service": service, "release": f"v{release}", "commits": [f"{service}{release:x}"],
               "function": name, "path": path, "source_before": before, "source_after": after,
               "diff": unified(path, before, after),
               "label": "regression" if is_regression else "benign", **more}


def shuffled(table, seed):
    table = list(table)
    labels = random.Random(seed).sample([row["label"] for row in table], len(table))
    return [{**row, "label": label} for row, label in zip(table, labels)]


def required_only(table):
    return [{key: row[key] for key in ("id", "timestamp", "function", "path", "diff", "label")}
            for row in table]


def write(path, table):
    with open(path, "w") as file:
        file.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in table)
    return path
