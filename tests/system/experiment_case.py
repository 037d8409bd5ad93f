"""What the tests of `ab` and `bisect` share.

Where a test is not about measuring, its commands print their `cost`, so that it is exact on any
machine.
"""
import os
import subprocess
from pathlib import Path

from harness import STACKSHIFT, Case, wait_until

BY_COST = ("--printed", "cost", "--metric", "cost", "--no-profile")
NOBODY = 65534


def is_alive(pid):
    return Path(f"/proc/{pid}").exists()


def metric(summary, name):
    return next(row for row in summary["metrics"] if row["name"] == name)


class ExperimentCase(Case):
    def setUp(self):
        super().setUp()
        self.cache = self.work / "cache"

    def launch(self, *args):
        return self.start(STACKSHIFT, *args, cwd=self.work, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True)

    def lines(self, name):
        path = self.work / name
        return path.read_text().split() if path.exists() else []

    def await_lines(self, name, count):
        wait_until(lambda: len(self.lines(name)) >= count, f"{count} lines in {name}")
        return self.lines(name)

    def unprivileged(self):
        """Options for self.stackshift. The programs are copied, since their folder may be shut."""
        if os.geteuid():
            return {}
        for name in ("stackshift", "stackshift-agent"):
            subprocess.run(["cp", STACKSHIFT.with_name(name), self.work], check=True)
        subprocess.run(["chown", "-R", str(NOBODY), self.work], check=True)
        return {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": self.work,
                "executable": self.work / "stackshift",
                "env": {"PATH": "/usr/bin:/bin", "HOME": str(self.work)}}
