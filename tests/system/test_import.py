"""`stackshift import` and `stackshift release`."""
import gzip
import json
import os
import shutil
import subprocess

from collector import DataCase, folded, perf_script, pprof
from harness import STACKSHIFT, Repository, needs_root

STACKS = {"main;parse": 30, "main;serve;write": 10}
HEADER = "path,time,duration,hz,service,release,host\n"
START = 1767603600  # 2026-01-05T09:00:00Z


class Files(DataCase):
    def test_every_form_of_a_profile_gives_the_same_stacks(self):
        text = folded(STACKS)
        forms = {
            "folded": text,
            "windows": ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
            "titled": "Profile of shop\n# 100 Hz\n\n" + text,
            "gzip": gzip.compress(text.encode()),
            "zstd": subprocess.check_output(["zstd", "-c"], input=text.encode()),
            "idle": text + "swapper;do_idle_[k];default_idle_[k] 500\n",
            "mangled": text.replace("parse", "_Z5parsePKc").replace("serve", "serve.part.0"),
            "marked": text.replace("write", "write_[k]"),
            "pprof": pprof(STACKS),
            "pprof-gzip": gzip.compress(pprof(STACKS)),
            "untyped": pprof(STACKS, types=[("samples", "count", 1)]),
            "perf": perf_script(STACKS),
        }
        for name, content in forms.items():
            with self.subTest(name):
                self.load(content, release=name)
                self.assertEqual(self.stacks("--release", name), STACKS)

    def test_rate_and_duration_decide_the_cores(self):
        self.load("main 600\n", "--hz", 20, "--duration", 15)
        self.assertAlmostEqual(self.ask("top", "--data", self.data)[0]["cores"], 2)

    def test_a_pprof_file_knows_its_own_time(self):
        path = self.write("cpu.pprof", pprof(STACKS, start=START, duration=30))
        done = self.stackshift("import", "--data", self.data, "--service", "s", "--release", 1,
                               "--host", "h", path)
        self.assertEqual(done.stderr, "")
        release, = self.ask("release", "list", "--data", self.data)
        self.assertEqual((release["first_seen"], release["last_seen"]),
                         ("2026-01-05T09:00:00Z", "2026-01-05T09:00:30Z"))

    def test_importing_again_changes_nothing(self):
        self.load(folded(STACKS))
        self.assertIn("1 already imported", self.load(folded(STACKS)).stdout)
        self.assertEqual(self.stacks(), STACKS)
        self.load(folded(STACKS), host="web-2")
        self.assertEqual(self.stacks()["main;parse"], 60)

    def test_what_is_no_cpu_profile_is_refused_and_leaves_nothing(self):
        heap = [("alloc_objects", "count", 1), ("alloc_space", "bytes", 512)]
        wall = [("samples", "count", 1), ("wall", "nanoseconds", 10**7)]
        cases = [(pprof(STACKS, types=heap), "not a CPU profile"),
                 (pprof(STACKS, types=wall), "not a CPU profile"),
                 (gzip.compress(pprof(STACKS))[:-9], "cut short"),
                 (b"PERFILE2" + bytes(100), "perf script"),
                 ("main;a 1\nmain;b\n", "line 2"),
                 ("main;a 60000000000000\n", "--counts ns"),
                 ("", "no samples")]
        for content, cause in cases:
            with self.subTest(cause):
                self.assertIn(cause, self.load(content, code=2).stderr)
                self.assertFalse(self.data.exists())

    def test_a_missing_label_is_named(self):
        self.assertIn("give --host", self.refused("import", "--data", self.data, "--service", "s",
                                                  "--release", 1, self.write("a", "main 1\n")))

    @needs_root
    def test_no_privileges_are_needed(self):
        program = shutil.copy(STACKSHIFT, self.work)
        os.chown(self.work, 65534, 65534)
        subprocess.run([program, "import", "--data", self.data, "--service", "s", "--release", "1",
                        "--host", "h", "--quiet", "-"], input=folded(STACKS).encode(), user=65534,
                       group=65534, extra_groups=[], check=True, capture_output=True, cwd=self.work)
        self.assertEqual(self.stacks(), STACKS)


class Manifests(DataCase):
    def setUp(self):
        super().setUp()
        self.write("in/p/a.folded", "main;a 100\n")
        self.write("in/p/b.folded", "main;b 50\n")

    def run_manifest(self, content, *flags, code=0):
        return self.stackshift("import", "--data", self.data, "--manifest",
                               self.write("in/manifest.csv", content), *flags, code=code)

    def test_a_spreadsheet_s_manifest_is_the_same_import(self):
        self.run_manifest(HEADER + "p/a.folded,2026-01-25T09:00:00Z,60,99.5,shop,1,web-1\n"
                          "p/b.folded,2026-01-25T09:01:00Z,60,99.5,shop,2,web-1\n")
        saved = ("\ufeffProfiles of January\r\n\r\nRelease;Path;Time;Duration;Hz\r\n"
                 "1;p\\a.folded;25.01.2026 09:00;0:01:00;99,5\r\n;;;;\r\n"
                 '2;"p/b.folded";25.01.2026 09:01;1m;99,5\r\n')
        outcome = json.loads(self.run_manifest(saved, "--service", "shop", "--host", "web-1",
                                               "--json").stdout)
        self.assertEqual((outcome["imported"], outcome["duplicates"]), (0, 2))
        self.assertEqual(self.stacks("--release", 2), {"main;b": 50})

    def test_a_bad_file_is_named_and_the_others_are_stored(self):
        rows = [f"p/{name}.folded,{START + 60 * i},60,100,shop,1,h\n"
                for i, name in enumerate(("a", "gone", "b"))]
        done = self.run_manifest(HEADER + "".join(rows), "--json", code=2)
        self.assertRegex(done.stderr, r"manifest.csv: line 3: .*gone.folded")
        self.assertEqual([failure["line"] for failure in json.loads(done.stdout)["failed"]], [3])
        self.assertEqual(self.stacks(), {"main;a": 100, "main;b": 50})

    def test_a_bad_cell_stops_everything_before_it_starts(self):
        good = f"p/a.folded,{START},60,100,shop,1,h\n"
        for row, cause in (("p/b.folded,03/04/2026,60,100,shop,1,h", "day or the month"),
                           (f"p/b.folded,{START},-5,100,shop,1,h", "out of range"),
                           (f"p/b.folded,{START},60,fast,shop,1,h", "fast"),
                           (f"p/b.folded,{START},60,100,{'s' * 300},1,h", "255")):
            with self.subTest(cause):
                self.assertRegex(self.run_manifest(HEADER + good + row, code=2).stderr,
                                 f"line 3.*{cause}")
                self.assertFalse(self.data.exists())


class Releases(DataCase):
    def setUp(self):
        super().setUp()
        self.repo = Repository(self.work / "repo")
        self.first = self.repo.commit({"a.c": "int a;\n"})
        self.second = self.repo.commit({"a.c": "int b;\n"})
        self.add = ("release", "add", "--data", self.data, "--service", "shop", "--release", "1")

    def test_a_release_may_come_before_its_samples(self):
        self.stackshift(*self.add, "--repo", ".", "--commit", "HEAD~1", cwd=self.repo.path)
        self.load("main 1\n")
        release, = self.ask("release", "list", "--data", self.data)
        self.assertEqual((release["commit"], release["repo"], release["first_seen"]),
                         (self.first, str(self.repo.path), "2026-01-05T09:00:00Z"))

    def test_another_commit_takes_replace(self):
        add = (*self.add, "--repo", self.repo.path, "--commit")
        self.stackshift(*add, self.first)
        self.stackshift(*add, self.first[:10])
        self.assertIn("--replace", self.refused(*add, self.second))
        self.assertEqual(self.ask(*add, "main", "--replace")["commit"], self.second)

    def test_mistakes_register_nothing(self):
        self.load("main 1\n")
        for flags, cause in ((("--repo", self.repo.path, "--commit", "v9"), "v9"),
                             (("--repo", self.work / "nowhere", "--commit", "HEAD"), "nowhere"),
                             (("--repo", self.repo.path), "--commit"),
                             (("--commit", "HEAD"), "--repo"),
                             (("--binary", self.repo.path / "a.c"), "a.c"),
                             (("--build-id", "../x"), "not a build id")):
            with self.subTest(cause):
                self.assertIn(cause, self.refused(*self.add, *flags))
        self.assertIsNone(self.ask("release", "list", "--data", self.data)[0]["commit"])
