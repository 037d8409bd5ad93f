"""top, series, diff and profile, on a data folder and through the HTTP API."""
import json
import os
import shutil
import subprocess
import unittest

from collector import Collector, DataCase, folded
from harness import Repository

ODD = 'vec<"a" & b>::grow é'
OLD = {"main;parse": 1200, "main;serve;write": 4200, f"main;{ODD}": 600}
NEW = {"main;parse": 3000, "main;serve;write": 2400, f"main;{ODD}": 600}


class Filled(DataCase):
    def fill(self, target=None):
        self.load(folded(OLD), release="1+a&b", start="2026-01-05T09:00:00Z", target=target)
        self.load(folded(NEW), release="2", start="2026-01-05T10:00:00Z", target=target)
        return self.load("cron 18000\n", service="batch", start="2026-01-05T10:00:00Z",
                         target=target)


class Answers(Filled):
    def setUp(self):
        super().setUp()
        self.fill()
        self.shop = ("--data", self.data, "--service", "shop")

    def test_top(self):
        rows = self.ask("top", *self.shop, "--release", 2, "--self", "--limit", 1)
        self.assertEqual([[row[key] for key in ("function", "share", "self_share", "gcpu", "cores")]
                          for row in rows], [["parse", 0.5, 0.5, 0.125, 0.5]])
        self.assertRegex(self.stackshift("top", *self.shop).stdout, r"35\.00% .* parse\n")

    def test_series(self):
        rows = self.ask("series", *self.shop, "--function", "parse", "--step", "1h")
        self.assertEqual([(row["time"], row["share"], row["gcpu"], row["samples"]) for row in rows],
                         [("2026-01-05T09:00:00Z", 0.2, 0.2, 1200),
                          ("2026-01-05T10:00:00Z", 0.5, 0.125, 3000)])

    def test_diff_by_release_and_by_time(self):
        rows = self.ask("diff", *self.shop, "--baseline", "1+a&b", "--candidate", 2)
        self.assertEqual({row["function"]: row["delta_self_share"] for row in rows[:2]},
                         {"parse": 0.3, "write": -0.3})
        self.assertEqual((rows[2]["function"], rows[2]["delta_share"]), ("serve", -0.3))
        self.assertEqual(rows, self.ask("diff", *self.shop, "--baseline-to", "2026-01-05 09:30",
                                        "--candidate-from", "2026-01-05 09:30"))

    def test_a_download_imports_as_what_it_was(self):
        for name in ("copy.pprof", "copy.folded"):
            self.stackshift("profile", *self.shop, "--from", "2026-01-05 10:00", "-o",
                            self.work / name)
            self.load((self.work / name).read_bytes(), service=name)
            self.assertEqual(self.stacks("--service", name), NEW)
        self.assertIn("main;parse 3000\n", (self.work / "copy.folded").read_text())

    def test_an_empty_answer_says_what_there_is(self):
        for flags, cause in ((("--service", "shoop"), "batch, shop"),
                             (("--service", "shop", "--release", 3), "1+a&b, 2"),
                             (("--from", "2026-02-01"), "from 2026-01-05T09:00:00Z")):
            done = self.stackshift("top", "--data", self.data, *flags, "--json")
            self.assertEqual(json.loads(done.stdout), [])
            self.assertIn(cause, done.stderr)
        kept = self.write("kept.pprof", "earlier")
        self.assertIn("no samples", self.refused("profile", *self.shop, "--release", 3, "-o", kept))
        self.assertEqual(kept.read_text(), "earlier")


class Remote(Filled):
    def setUp(self):
        super().setUp()
        self.collector = Collector(self)
        self.remote = ("--collector", self.collector.url)
        self.fill(self.remote)

    def test_a_collector_says_what_its_folder_says(self):
        compare = ("diff", "--service", "shop", "--baseline", "1+a&b")
        for code, *command in ((0, "top"), (0, "top", "--json", "--release", "1+a&b"),
                               (0, "top", "--service", "é\"\\"), (0, "release", "list"),
                               (0, "series", "--function", ODD, "--json"),
                               (0, *compare, "--candidate", 2), (2, *compare),
                               (0, "profile", "--format", "folded"),
                               (2, "profile", "--release", 9), (2, "series", "--function", "pars"),
                               (2, "top", "--from", "1h", "--to", "2h"),
                               (2, "series", "--function", "parse", "--step", 7)):
            with self.subTest(command):
                here, there = (self.stackshift(*command, *target, code=code)
                               for target in (("--data", self.data), self.remote))
                self.assertTrue(here.stdout or here.stderr)
                self.assertEqual(here.stdout, there.stdout)
                if "--from" not in command:
                    self.assertEqual(here.stderr, there.stderr)

    def test_a_profile_is_the_same_by_every_way_in(self):
        self.assertIn("1 already imported", self.fill().stdout)
        self.assertIn("1 already imported", self.fill(self.remote).stdout)
        labels = {"service": "batch", "release": 1, "host": "web-1", "time": "2026-01-05 10:00"}
        reply = self.collector.send("POST", "/api/v1/import", "cron 18000\n", labels)
        self.assertEqual(reply.json(), {"imported": 0, "samples": 0, "duplicates": 1, "empty": 0})
        self.assertEqual(self.stacks("--service", "batch"), {"cron": 18000})

    def test_a_wrong_parameter_is_named(self):
        for path, query, status, cause in (("top", {"limt": 5}, 400, "did you mean limit"),
                                           ("top", {"data": "/"}, 400, "unknown"),
                                           ("series", {}, 400, "function is required"),
                                           ("series", {"function": "pars"}, 404, "parse")):
            reply = self.collector.get(f"/api/v1/{path}", **query)
            self.assertEqual(reply.status, status)
            self.assertIn(cause, reply.error)

    def test_a_release_is_added_from_where_it_was_built(self):
        repo = Repository(self.work / "repo")
        commit = repo.commit({"a.c": "int main(void) { return 0; }\n"})
        subprocess.run(["gcc", "-g", "-Wl,--build-id=0x" + "ab" * 20, "a.c"], cwd=repo.path,
                       check=True)
        add = ("release", "add", *self.remote, "--service", "shop", "--release", 2, "--repo", ".")
        added = json.loads(self.stackshift(*add, "--commit", "HEAD", "--binary", "a.out", "--json",
                                           cwd=repo.path).stdout)
        self.assertEqual((added["commit"], added["repo"], added["build_ids"]),
                         (commit, str(repo.path), ["ab" * 20]))
        self.assertEqual(self.collector.send("HEAD", "/api/v1/binaries/" + "ab" * 20).status, 200)
        repo.commit({})
        self.assertIn("--replace", self.stackshift(*add, "--commit", "HEAD", cwd=repo.path,
                                                   code=2).stderr)

    def test_a_download_too_large_for_memory_arrives_whole(self):
        path = ";".join(f"{'f' * 200}{depth}" for depth in range(100))
        stacks = {f"{path};leaf{leaf}": 1 for leaf in range(1000)}
        self.load(folded(stacks), service="deep")
        body = self.collector.get("/api/v1/profile", service="deep", format="folded").body
        self.assertGreater(len(body), 16 << 20)
        self.assertTrue(sorted(body.decode().splitlines()) == sorted(folded(stacks).splitlines()))

    def test_a_stopped_collector_is_an_error(self):
        self.collector.stop()
        self.assertIn("request to the collector failed", self.refused("top", *self.remote))

    @unittest.skipUnless(shutil.which("go"), "Go is not installed")
    def test_go_tool_pprof_compares_two_urls(self):
        url = f"{self.collector.url}/api/v1/profile?service=shop&release="
        done = subprocess.run(["go", "tool", "pprof", "-top", "-diff_base", url + "1%2Ba%26b",
                               url + "2"], env={**os.environ, "PPROF_TMPDIR": str(self.work)},
                              capture_output=True, text=True, check=True)
        self.assertRegex(done.stdout, r"\n +18s +30\.00% .* parse\n")
        self.assertRegex(done.stdout, r"\n +-18s +30\.00% .* write\n")
