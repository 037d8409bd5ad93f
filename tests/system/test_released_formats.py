"""What earlier releases stored must open, whole. released/N holds the formats' version N.

Nothing there is ever made again. A new version of a format gets a new folder beside it.
"""
import json
import lzma
import shutil
from pathlib import Path

from collector import DataCase
from fake_collector import FakeCollector
from harness import Repository, needs_root, wait_until
from sampling import SamplingCase

RELEASED = sorted((Path(__file__).resolve().parent / "released").iterdir())


def assert_holds(case, new, old):
    """Later releases may add fields."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(case, new[key], value)
    elif isinstance(old, list):
        case.assertEqual(len(new), len(old))
        for pair in zip(new, old):
            assert_holds(case, *pair)
    elif isinstance(old, float):
        case.assertAlmostEqual(new, old, delta=1e-9 * abs(old))
    else:
        case.assertEqual(new, old)


class Stored(DataCase):
    def answers(self, folder):
        """Of the folder's data, whose last window was never compacted."""
        data = self.work / folder.name
        data.mkdir()
        (data / "stackshift.db").write_bytes(
            lzma.decompress((folder / "stackshift.db.xz").read_bytes()))
        held = self.ask("check", "--data", data)
        tuples = self.stackshift("export", "--data", data).stdout.splitlines()
        return {"check": {key: held[key] for key in ("services", "functions", "samples")},
                "top": self.ask("top", "--data", data, "--limit", 3),
                "findings": self.ask("findings", "--data", data),
                "tuples": [json.loads(line) for line in tuples]}

    def risks(self, folder):
        repo = Repository(self.work / f"repo-{folder.name}")
        for line in "", "\tcompile_regex(user, 7);\n":
            repo.commit({"cart.c": f"int total(void)\n{{\n\tread_cart(cart, 1);\n{line}}}\n"})
        return self.ask("predict", "--model", folder / "risk.model", "--repo", repo.path, "HEAD~",
                        "HEAD", code=1)["functions"]

    def test_data_folders_and_models_answer_as_they_did(self):
        for folder in RELEASED:
            assert_holds(self, {**self.answers(folder), "risks": self.risks(folder)},
                         json.loads((folder / "answers.json").read_text()))


@needs_root
class Spooled(SamplingCase):
    def test_spooled_windows_are_sent(self):
        idle = self.start("sleep", 600)
        for folder in RELEASED:
            spool = shutil.copytree(folder / "spool", self.work / folder.name)
            kept = next(spool.iterdir()).read_bytes()
            with FakeCollector() as collector:
                agent = self.agent("--pid", idle.pid, "--collector", collector.url,
                                   "--spool", spool)
                wait_until(lambda: collector.windows, "the window")
                agent.stop()
                self.assertTrue(collector.windows[0] and kept.endswith(collector.windows[0]))
