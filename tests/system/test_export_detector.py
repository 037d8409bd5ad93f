"""From profiles and a repository to labelled rows, with no `detect` between."""
import json
import os
import random
import shutil
import subprocess
import unittest

from collector import folded
from export_case import ExportCase
from harness import STACKSHIFT, Repository, needs_root
from stored_tuples import START

STEP = 900
STEPS_PER_RELEASE = 32
NOBODY = 65534
STEADY = {f"steady_{n}": 3000 for n in range(12)} | {"render": 3000}


def source(release):
    calls = {name: "work(1);" for name in (*STEADY, "parse", "never_run")}
    calls["handle"] = "parse();"
    if release > 1:
        calls |= {"parse": "work(1); validate();", "handle": "if (ready) parse();",
                  "render": "work(1u); /* caf\xe9 */", "never_run": "work(2);",
                  "steady_0": "work(1); /* only a comment */"}
    return "".join(f"void {name}(void)\n{{\n\t{text}\n}}\n\n"
                   for name, text in calls.items()).encode("latin-1")


class FromProfiles(ExportCase):
    def setUp(self):
        super().setUp()
        self.repo = Repository(self.work / "repo")
        self.rng = random.Random(1)
        self.commits = {}
        self.deploy(1)
        self.deploy(2)

    def deploy(self, release):
        self.commits[release] = self.repo.commit({"shop.c": source(release)})
        stacks = {f"main;{name}": count for name, count in STEADY.items()}
        stacks["main;handle;parse"] = 2000 if release == 1 else 3000
        lines = ["path,time,host"]
        for step in range((release - 1) * STEPS_PER_RELEASE, release * STEPS_PER_RELEASE):
            for host in "abc":
                counts = {stack: round(self.rng.gauss(mean, mean ** 0.5))
                          for stack, mean in stacks.items()}
                path = self.write(f"{step}{host}.folded", folded(counts))
                lines.append(f"{path},{START + step * STEP},{host}")
        labels = ("--data", self.data, "--service", "shop", "--release", release)
        self.stackshift("import", *labels, "--hz", 19, "--duration", STEP,
                        "--manifest", self.write("manifest.csv", "\n".join(lines)))
        self.stackshift("release", "add", *labels, "--repo", self.repo.path,
                        "--commit", self.commits[release])

    def test_each_changed_function_gets_its_label(self):
        rows = {row["function"]: row for row in self.rows("--include-filtered")}
        self.assertEqual({name: (row["label"], row["is_cause"], row["filtered"])
                          for name, row in rows.items()},
                         {"parse": ("regression", True, None),
                          "handle": ("regression", False, None),
                          "render": ("benign", None, None),
                          "never_run": (None, None, "too_few_samples")})
        parse = rows["parse"]
        self.assertEqual([parse[key] for key in ("timestamp", "commits", "new_callees", "final")],
                         ["2026-01-01T08:00:00Z", [self.commits[2]], ["validate"], False])
        self.assertEqual(parse["files_changed"], 1)
        self.assertAlmostEqual(parse["delta_normalised"], 1000 / 41000, delta=0.001)
        self.assertIn("-\twork(1);\n+\twork(1); validate();\n", parse["diff"])
        self.assertIn("caf\u00e9", rows["render"]["source_after"])

    @needs_root
    def test_a_folder_that_cannot_be_written_is_exported_as_it_is(self):
        before = self.rows()
        self.deploy(3)
        program = shutil.copy(STACKSHIFT, self.work)
        subprocess.run(["chmod", "-R", "a+rX,go-w", self.work], check=True)
        done = subprocess.run([program, "export", "--data", self.data], user=NOBODY, group=NOBODY,
                              extra_groups=[], env={"PATH": os.defpath}, cwd=self.work,
                              capture_output=True, text=True, timeout=300)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("as they were last stored", done.stderr)
        self.assertEqual([json.loads(line) for line in done.stdout.splitlines()], before)
        self.assertNotEqual(self.rows(), before)


if __name__ == "__main__":
    unittest.main()
