"""Runs the unit and system tests and prints one total. Usage: run.py BUILD [WORD...]

With words, only the test files whose names hold one of them run.
"""
import os
import re
import subprocess
import sys
import unittest
from collections import Counter
from pathlib import Path

TESTS = Path(__file__).resolve().parent


def run_unit(program):
    done = subprocess.run([program], env={**os.environ, "CMOCKA_MESSAGE_OUTPUT": "STDOUT"},
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          errors="replace", timeout=600)
    marks = Counter(re.findall(r"^\[ +(RUN|OK|SKIPPED) +\] (?!\d+ test)(\w+)$", done.stdout, re.M))
    counts = Counter(passed=sum(n for (mark, _), n in marks.items() if mark == "OK"),
                     skipped=sum(mark == "SKIPPED" for mark, _ in marks))
    if done.returncode or not marks:
        started = sum(n for (mark, _), n in marks.items() if mark == "RUN")
        counts["failed"] = max(1, started - counts["passed"] - counts["skipped"])
    if counts["failed"] or counts["skipped"]:
        print(done.stdout)
    print(f"{program.name}: {'FAILED' if counts['failed'] else 'ok'}", flush=True)
    return counts


def run_system(names):
    sys.path.insert(0, str(TESTS / "system"))
    suite = unittest.defaultTestLoader.loadTestsFromNames(names)
    result = unittest.TextTestRunner(stream=sys.stdout, verbosity=2).run(suite)
    bad = {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
    return Counter(passed=max(0, result.testsRun - len(bad) - len(result.skipped)),
                   failed=len(bad), skipped=len(result.skipped))


def main(build, *words):
    def chosen(pattern):
        return [path.stem for path in sorted(TESTS.glob(pattern))
                if not words or any(word in path.stem for word in words)]

    build = Path(build).resolve()
    os.environ["STACKSHIFT_BUILD"] = str(build)
    total = Counter()
    for name in chosen("unit/test_*.c"):
        total += run_unit(build / "sanitized/tests/unit" / name)
    total += run_system(chosen("system/test_*.py"))
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return int(bool(total["failed"]) or not total["passed"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
