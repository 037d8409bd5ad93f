"""Runs the unit and system tests and prints one total. Usage: run.py [--cluster] BUILD [WORD...]

With words, only the test files whose names hold one of them run. Each file is a process of its
own, and as many run at once as there are CPUs. With --cluster, those of tests/cluster run instead.
"""
import os
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parent
TIMEOUT_S = 900


def capture(*command, **options):
    """Returns whether it succeeded, and all that it printed."""
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              timeout=TIMEOUT_S, **options)
    except subprocess.TimeoutExpired as expired:
        return False, (expired.stdout or b"").decode(errors="replace") + "\ntimed out"
    return not done.returncode, done.stdout.decode(errors="replace")


def run_unit(program):
    is_ok, text = capture(program, env={**os.environ, "CMOCKA_MESSAGE_OUTPUT": "STDOUT"})
    marks = set(re.findall(r"^\[ +(RUN|OK|SKIPPED) +\] (\w+)$", text, re.M))
    marks = Counter(mark for mark, _ in marks)
    failed = max(marks["RUN"] - marks["OK"] - marks["SKIPPED"], not is_ok or not marks)
    return Counter(passed=marks["OK"], failed=failed, skipped=marks["SKIPPED"]), text


def run_system(path):
    is_ok, text = capture(sys.executable, "-B", "-m", "unittest", "-v", path.stem, cwd=path.parent)
    ran = sum(map(int, re.findall(r"^Ran (\d+) tests? in", text, re.M)[-1:]))
    verdict = text.rstrip().rpartition("\n")[2]
    counts = Counter({name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", verdict)})
    failed = max(counts["failures"] + counts["errors"], not is_ok or not ran)
    return Counter(passed=max(ran - failed - counts["skipped"], 0), failed=failed,
                   skipped=counts["skipped"]), text


def run_file(path, build):
    start = time.monotonic()
    counts, text = (run_unit(build / "sanitized/tests/unit" / path.stem) if path.suffix == ".c"
                    else run_system(path))
    if not counts["failed"]:
        text = "".join(re.findall(r"^.*(?:\.\.\. skipped|SKIPPED).*\n", text, re.M))
    verdict = "FAILED" if counts["failed"] else f"{counts['passed']} ok"
    print(f"{text}{path.stem}: {verdict} in {time.monotonic() - start:.0f} s\n", end="", flush=True)
    return counts


def main(*arguments):
    is_cluster = arguments[0] == "--cluster"
    build, *words = arguments[is_cluster:]
    build = Path(build).resolve()
    os.environ["STACKSHIFT_BUILD"] = str(build)
    os.environ["PYTHONPATH"] = str(TESTS / "system")
    patterns = ("cluster/test_*.py",) if is_cluster else ("system/test_*.py", "unit/test_*.c")
    paths = [path for pattern in patterns for path in sorted(TESTS.glob(pattern))
             if not words or any(word in path.stem for word in words)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        total = sum(pool.map(lambda path: run_file(path, build), paths), Counter())
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return int(bool(total["failed"]) or not total["passed"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
