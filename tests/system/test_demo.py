"""The whole path: BPF, two agents, a collector, git, the detector and the export."""
import json
import subprocess

from harness import AGENT, PLAIN_STACKSHIFT, ROOT, Case, needs_root


class Demo(Case):
    @needs_root
    def test_it_blames_the_slow_commit_and_labels_its_tuple(self):
        for program in AGENT, PLAIN_STACKSHIFT:
            (self.work / program.name).symlink_to(program)
        done = subprocess.run([ROOT / "demo/run", self.work], capture_output=True, text=True,
                              timeout=300)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        finding, *_ = self.ask("findings", "--data", self.work / "demo/data", "--kind",
                               "regression")
        culprit = finding["suspects"][0]
        self.assertEqual((finding["release"], culprit["subject"], culprit["confidence"] >= 0.5),
                         ("v2", "Accept product codes in any case", True), done.stdout)
        self.assertTrue(done.stdout.endswith(f"/findings/{finding['id']}\n"), done.stdout)
        self.assertIn(culprit["commit"], (self.work / "demo/report.html").read_text())
        rows = map(json.loads, (self.work / "demo/tuples.jsonl").read_text().splitlines())
        row, = (row for row in rows if row["function"] == "find_product")
        self.assertEqual((row["label"], row["commits"]), ("regression", [culprit["commit"]]))
        self.assertIn("strcasecmp", row["source_after"])
