"""`stackshift bisect` on real repositories: its search, its scratch trees, and findings."""
import json
import os
import signal
import subprocess

from collector import Collector
from experiment_case import BY_COST, ExperimentCase, metric
from fleet import FleetCase
from harness import Repository, needs_root
from histories import BUILD_COMMAND, shop_history

# A commit's cost is the sum of its *.cost files.
RUN = "sum=0; for part in *.cost; do read n <$part; sum=$((sum + n)); done; echo cost $sum"


class BisectCase(ExperimentCase):
    def setUp(self):
        super().setUp()
        self.repo = Repository(self.work / "repo")
        self.good = self.repo.commit({"base.cost": "100\n"})
        self.build = f"git rev-parse HEAD >>{self.work}/builds; test ! -e broken"

    def pass_time(self, commits):
        return [self.repo.commit({}, "Tidy up") for _ in range(commits)]

    def slow_down(self, amount=10, **files):
        return self.repo.commit({f"more{amount}.cost": f"{amount}\n", **files}, "Do more")

    def words(self, *flags, run=RUN):
        return ["bisect", "--repo", self.repo.path, "--good", self.good, "--bad", "main", "--build",
                self.build, "--run", run, "--cache", self.cache, *BY_COST, *flags]

    def bisect(self, *flags, run=RUN, code=0):
        return self.ask(*self.words(*flags, run=run), code=code)

    def assert_finds(self, culprit, *flags, **options):
        result = self.bisect(*flags, **options)
        self.assertEqual(result["culprit"]["commit"], culprit)
        return result

    def linear(self, before=5, after=10):
        earlier, culprit = self.pass_time(before), self.slow_down()
        return earlier, culprit, self.pass_time(after)


class Searching(BisectCase):
    def test_it_ends_with_the_culprit_against_its_parent(self):
        earlier, culprit, _ = self.linear()
        result = self.assert_finds(culprit, "-o", self.work / "r.txt")
        last = result["comparison"]
        self.assertEqual((last["baseline"]["commit"], last["candidate"]["commit"], last["verdict"]),
                         (earlier[-1], culprit, "regressed"))
        self.assertEqual((result["metric"], result["commits"], round(result["explained"], 3)),
                         ("cost", 16, 1))
        self.assertLessEqual(len(self.lines("builds")), 7)
        self.assertRegex((self.work / "r.txt").read_text(), f"^found: {culprit[:10]} Do more")

    def test_the_first_the_last_and_the_only_commit(self):
        first = self.slow_down()
        self.assert_finds(first)
        self.good = self.pass_time(3)[0]
        self.assert_finds(self.slow_down(20))

    def test_ends_that_do_not_differ_are_not_searched(self):
        self.pass_time(8)
        result = self.bisect(code=3)
        self.assertEqual((result["verdict"], result["culprit"], len(self.lines("builds"))),
                         ("no_difference", None, 2))

    def test_of_two_steps_it_finds_the_larger_and_says_that_there_is_more(self):
        self.slow_down(9)
        self.pass_time(3)
        culprit = self.slow_down(11)
        self.assertAlmostEqual(self.assert_finds(culprit)["explained"], 0.527, places=2)

    def test_a_step_within_the_tolerance_counts_if_it_is_much_of_the_whole(self):
        self.slow_down(1)
        culprit = self.slow_down(2)
        self.assert_finds(culprit, "--tolerance", "2.5%")

    def test_runs_that_outlast_the_budget_still_give_an_answer(self):
        self.assert_finds(self.linear(2, 2)[1], "--budget", "1ms")

    def test_a_commit_on_a_merged_branch(self):
        self.repo.git("checkout", "-qb", "side")
        self.repo.commit({"side": ""})
        culprit = self.slow_down()
        self.pass_time(2)
        self.repo.git("checkout", "-q", "main")
        self.pass_time(4)
        self.repo.git("merge", "-q", "--no-ff", "--no-edit", "side")
        self.pass_time(2)
        self.assert_finds(culprit)

    def test_a_merge_of_two_changes_that_are_only_slow_together(self):
        self.repo.git("checkout", "-qb", "side")
        self.repo.commit({"left": ""})
        self.repo.git("checkout", "-q", "main")
        self.repo.commit({"right": ""})
        self.repo.git("merge", "-q", "--no-edit", "side")
        merge = self.repo.git("rev-parse", "HEAD")
        self.pass_time(2)
        self.assert_finds(merge, run="test -e left -a -e right && echo cost 2 || echo cost 1")

    def test_a_branch_from_before_an_improvement_is_not_blamed_for_lacking_it(self):
        self.repo.git("checkout", "-qb", "side")
        self.repo.commit({"broken": ""})
        for number in range(8):
            self.repo.commit({"side": str(number), **({} if number else {"broken": None})})
        self.repo.git("checkout", "-q", "main")
        self.good = self.repo.commit({"base.cost": "80\n"})
        self.repo.git("merge", "-q", "--no-edit", "side")
        self.pass_time(1)
        self.assert_finds(self.slow_down())

    def test_a_merge_that_may_hide_the_cause_says_where_to_look(self):
        fork = self.good
        self.repo.git("checkout", "-qb", "side")
        culprit = self.slow_down()
        self.repo.git("checkout", "-q", "main")
        self.good = self.repo.commit({"base.cost": "120\n"})
        self.repo.git("merge", "-q", "--no-edit", "side")
        self.assertIn(f"--bad {culprit[:10]}", self.bisect()["warnings"][0])
        self.assert_finds(culprit, "--good", fork, "--bad", culprit)

    def test_a_slowdown_that_was_reverted_is_not_the_cause(self):
        first = self.slow_down()
        self.pass_time(4)
        self.repo.git("revert", "--no-edit", first)
        self.assert_finds(self.repo.commit({"real.cost": "10\n"}))

    def test_it_recovers_when_a_burst_makes_a_good_commit_look_bad(self):
        earlier, culprit, _ = self.linear(12, 3)
        burst = (f"test $(git rev-parse HEAD) = {earlier[7]} && echo x >>{self.work}/burst && "
                 f"test $(wc -l <{self.work}/burst) -le 7 && echo cost 200 || {{ {RUN}; }}")
        result = self.assert_finds(culprit, run=burst)
        self.assertEqual([step["slow_runs"] for step in result["steps"]
                          if step["commit"] == earlier[7]], [6])

    def test_a_commit_that_does_not_build_is_skipped(self):
        self.pass_time(3)
        broken = self.repo.commit({"broken": ""})
        self.repo.commit({"broken": None})
        culprit = self.linear(0, 2)[1]
        steps = self.assert_finds(culprit)["steps"]
        self.assertEqual([step["commit"] for step in steps if step["skipped"]], [broken])

    def test_next_to_one_that_does_not_build_nobody_is_named(self):
        before = self.pass_time(2)[-1]
        broken = self.repo.commit({"broken": ""})
        slow = self.slow_down(broken=None)
        self.pass_time(2)
        result = self.bisect(code=3)
        self.assertEqual((result["verdict"], result["culprit"]), ("ambiguous", None))
        self.assertEqual([each["commit"] for each in result["candidates"]], [broken, slow])
        self.assertEqual(result["comparison"]["baseline"]["commit"], before)

    def test_a_failing_run_is_an_error_unless_it_is_skipped(self):
        _, culprit, later = self.linear(1, 6)

        def failing(status):
            return f"test $(git rev-parse HEAD) = {later[1]} && echo ouch && exit {status}; {RUN}"
        self.assertRegex(self.refused(*self.words(run=failing(1))),
                         rf"\| ouch\n.*failed with status 1.*--skip {later[1][:10]}")
        self.assertTrue(self.assert_finds(culprit, "--skip", later[1], run=failing(1))["resumed"])
        self.assert_finds(culprit, run=failing(125))

    def test_mistakes(self):
        self.slow_down()
        for flags, words in ((("--good", "main", "--bad", self.good), "swapped"),
                             (("--good", "main"), "the same"), (("--bad", "v9"), "no commit 'v9'"),
                             (("--skip", "main"), "not between"), (("--data", "d"), "--finding"),
                             (("--build", "echo no compiler; false"), "| no compiler\n")):
            self.assertIn(words, self.refused(*self.words(*flags)))

    def test_it_follows_memory_if_that_is_what_grew(self):
        self.pass_time(2)
        culprit = self.repo.commit({"size": "8M"})
        self.pass_time(2)
        run = "dd if=/dev/zero of=/dev/null count=1 bs=$(cat size || echo 1); echo cost 1"
        result = self.assert_finds(culprit, "--metric", "memory", run=run)
        self.assertEqual(result["metric"], "memory")

    @needs_root
    def test_it_follows_one_function_though_the_whole_stays_the_same(self):
        repo, hashes = shop_history(self.work / "shop", 2, 2, {"order": 2000, "product": 8000})
        result = self.ask("bisect", "--repo", repo.path, "--good", hashes[0], "--bad", "main",
                          "--build", BUILD_COMMAND, "--run", "./shop", "--cache", self.cache,
                          "--function", "find_product", "--metric", "function", "--no-profile",
                          "--debug-dir", self.work, "--budget", "2m")
        self.assertEqual(result["culprit"]["commit"], hashes[2])
        self.assertAlmostEqual(metric(result["comparison"], "function")["change"], 3, delta=1.5)


class Keeping(BisectCase):
    def test_the_users_repository_is_only_read_also_from_inside_a_hook(self):
        culprit = self.linear()[1]
        self.repo.git("tag", "-a", "-m", "First", "v1", self.good)
        hook = self.repo.path / ".git/hooks/post-checkout"
        hook.write_text(f"#!/bin/sh\ntouch {self.work}/hook-ran\n")
        hook.chmod(0o755)
        (self.work / "gitconfig").write_text(f"[core]\nhooksPath = {hook.parent}\n")
        (self.repo.path / "base.cost").write_text("unsaved work")
        self.repo.git("remote", "add", "origin", '../a "b" #c')
        self.build = ("git describe | grep ^v1 && touch made && git add made && "
                      "git remote get-url origin | grep -xF '../a \"b\" #c'")

        def snapshot():
            return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
                    for path in self.repo.path.rglob("*")}
        before = snapshot()
        done = self.stackshift(*self.words("--json"), env={
            **os.environ, "GIT_DIR": f"{self.repo.path}/.git",
            "GIT_INDEX_FILE": f"{self.repo.path}/.git/index",
            "GIT_CONFIG_GLOBAL": f"{self.work}/gitconfig"})
        self.assertEqual(json.loads(done.stdout)["culprit"]["commit"], culprit)
        self.assertEqual(snapshot(), before)
        self.assertFalse((self.work / "hook-ran").exists())

    def test_a_url_a_shallow_clone_and_a_linked_work_tree(self):
        self.good = self.pass_time(2)[-1]
        culprit = self.linear(1, 1)[1]
        url = self.repo.path.as_uri()
        subprocess.run(["git", "clone", "-q", "--depth=4", url, self.work / "shallow"], check=True)
        self.repo.git("worktree", "add", "-q", "--detach", self.work / "linked")
        self.build = "git log --oneline"
        for location in (url, self.work / "shallow", self.work / "linked"):
            self.assert_finds(culprit, "--repo", location)

    def test_builds_are_used_again_and_the_oldest_go(self):
        culprit = self.linear(1, 1)[1]
        self.assert_finds(culprit)
        first = self.lines("builds")
        self.assertFalse(self.assert_finds(culprit)["resumed"])
        self.assertEqual(self.lines("builds"), first)
        self.assert_finds(culprit, "--fresh", "--keep-builds", 1)
        self.assertEqual(self.lines("builds"), first * 2)
        self.assertEqual(len(list(self.cache.glob("builds-*/*"))), 1)

    def test_two_at_once_share_their_builds(self):
        culprit = self.linear(2, 2)[1]
        for process in [self.launch(*self.words("--json")) for _ in range(2)]:
            self.assertEqual(json.loads(process.communicate()[0])["culprit"]["commit"], culprit)
        self.assertEqual(len(self.lines("builds")), len(set(self.lines("builds"))))

    def test_it_goes_on_after_a_signal_and_trusts_no_half_build(self):
        culprit = self.linear()[1]
        self.build += (f"; test ! -e half || exit; touch half; test $(wc -l <{self.work}/builds)"
                       " -ne 4 || sleep 100; rm half")
        for number in (signal.SIGINT, signal.SIGKILL):
            (self.work / "builds").write_text("")
            process = self.launch(*self.words("--fresh"))
            before = self.await_lines("builds", 4)
            process.send_signal(number)
            process.communicate()
            result = self.assert_finds(culprit)
            self.assertTrue(result["resumed"])
            self.assertEqual(self.lines("builds")[4], before[3])
            self.assertEqual(set(self.lines("builds")[4:]) & set(before[:3]), set())
            self.assertFalse(any(step["skipped"] for step in result["steps"]))

    def test_a_build_that_failed_is_tried_again_when_it_goes_on(self):
        culprit = self.linear(2, 2)[1]
        self.build = f"test $(git rev-parse HEAD) != {culprit} -o -e {self.work}/mended"
        self.assertEqual(self.bisect(code=3)["verdict"], "ambiguous")
        (self.work / "mended").touch()
        self.assertTrue(self.assert_finds(culprit)["resumed"])

    def test_a_journal_that_is_damaged_or_newer(self):
        culprit = self.linear(1, 1)[1]
        stop = self.work / "stop"
        run = f"test $(git rev-parse HEAD) = {culprit} -a -e {stop} && exit 1; {RUN}"
        stop.touch()
        self.refused(*self.words(run=run))
        stop.unlink()
        journal, = self.cache.glob("bisections/*")
        journal.write_text('{"version": 2}')
        self.assertIn("newer stackshift", self.refused(*self.words(run=run)))
        journal.write_text('{"version": 1, "comm')
        self.assertFalse(self.assert_finds(culprit, run=run)["resumed"])


class Findings(ExperimentCase, FleetCase):
    """The cause is in a data file, so the stacks name the function and no commit."""
    hosts = 3

    def setUp(self):
        super().setUp()
        self.wait(4)
        self.commit({"a.conf": "1"})
        self.code.cost["pay_read_a"] *= 2
        self.culprit = self.commit({"b.conf": "1"})
        self.commit({"c.conf": "1"})
        self.release("v2")
        self.wait(2)
        self.id_ = self.regression("pay_read_a", "v2")["id"]

    def words(self, *flags, run="test -e b.conf && echo cost 2 || echo cost 1"):
        return ["bisect", "--finding", self.id_[:8], *flags, "--cache", self.cache, "--run", run,
                "--json"]

    def test_what_is_not_cpu_time_convicts_nobody_unasked(self):
        done = self.stackshift(*self.words("--data", self.data, "--printed", "cost", "--tolerance",
                                           "100%", run="echo cost $(ls *.conf | wc -l)"),
                               code=3, **self.unprivileged())
        result = json.loads(done.stdout)
        self.assertEqual((result["verdict"], metric(result["ends"], "cost")["verdict"]),
                         ("no_difference", "regressed"))

    def test_the_commit_is_recorded_and_outlasts_later_passes(self):
        run = "i=0; while test -e b.conf -a $i -lt 2000; do i=$((i + 1)); done"
        done = self.stackshift(*self.words("--data", self.data, run=run), **self.unprivileged())
        self.assertIn("measuring the whole process", done.stderr)
        self.assertEqual(json.loads(done.stdout)["finding"], self.id_)
        self.wait(1)
        confirmed = self.regression("pay_read_a", "v2")["confirmed"]
        self.assertEqual((confirmed["commit"], confirmed["metric"]), (self.culprit, "cpu"))
        self.assertGreater(confirmed["change"], 1)
        self.assertIn(self.culprit[:10], self.stackshift("findings", "--data", self.data).stdout)
        text = self.stackshift("explain", "--data", self.data, self.id_).stdout
        self.assertRegex(text, f"Confirmed by bisection.*\n +{self.culprit[:10]}")
        self.assertNotIn("No commit is blamed", text)

    def test_through_a_collector_it_takes_an_oncall_token(self):
        for role in ("read", "oncall"):
            (self.work / role).write_text(role * 16)
        collector = Collector(self, "--detect-every", 0, "--read-tokens", self.work / "read",
                              "--oncall-tokens", self.work / "oncall")
        for role, code, confirmed in (("read", 2, None), ("oncall", 0, self.culprit)):
            done = self.stackshift(*self.words("--collector", collector.url, "--token-file",
                                               self.work / role), *BY_COST, code=code)
            self.assertEqual(json.loads(done.stdout)["culprit"]["commit"], self.culprit)
            finding = self.ask("explain", "--data", self.data, self.id_)
            self.assertEqual((finding["confirmed"] or {}).get("commit"), confirmed)
        reply = collector.send("POST", "/api/v1/confirm", query={"id": self.id_, "commit": "main"},
                               token="oncall" * 16)
        self.assertEqual(reply.status, 400)
