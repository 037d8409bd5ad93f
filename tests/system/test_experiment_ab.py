"""`stackshift ab`: what it measures, its verdicts, its reports, and what it leaves behind."""
import json
import os
import pty
import re
import signal
import subprocess
from contextlib import suppress

from experiment_case import BY_COST, ExperimentCase, is_alive, metric
from harness import STACKSHIFT, Repository, needs_root, wait_until
from histories import BUILD_COMMAND, shop_source
from sampling import build, go_environment

MIB = 1 << 20
# For tests of something else than time, which a busy machine would keep from settling.
BY_MEMORY = ("--metric", "memory", "--no-profile")


class AbCase(ExperimentCase):
    def setUp(self):
        super().setUp()
        self.program = build("work.c", "-g")

    def run_ab(self, baseline, candidate, *flags, code=0, **options):
        return self.stackshift("ab", "--baseline", baseline, "--candidate", candidate, *flags,
                               code=code, **{"cwd": self.work, **options})

    def ab(self, *args, **options):
        return json.loads(self.run_ab(*args, "--json", **options).stdout)

    def failure(self, *args):
        done = self.run_ab(*args, code=2)
        self.assertEqual(done.stdout, "")
        return done.stderr


class Verdicts(AbCase):
    def test_each_verdict_and_its_exit_status(self):
        for cost, flags, verdict, code in ((100, (), "passed", 0), (102, (), "passed", 0),
                                           (110, (), "regressed", 1), (90, (), "improved", 0),
                                           (110, ("--tolerance", "20%"), "passed", 0),
                                           (90, ("--higher-is-better", "cost"), "regressed", 1),
                                           (110, ("--higher-is-better", "cost"), "improved", 0)):
            summary = self.ab("echo cost 100", f"echo cost {cost}", *BY_COST, *flags, code=code)
            row = metric(summary, "cost")
            self.assertEqual((row["baseline"], row["candidate"], row["verdict"], summary["ended"]),
                             (100, cost, verdict, "clear"))
            self.assertTrue(row["change_low"] <= cost / 100 - 1 <= row["change_high"], row)

    def test_a_budget_that_allows_one_pair_is_inconclusive(self):
        summary = self.ab("echo cost 1", "echo cost 2", *BY_COST, "--budget", "1ms", code=3)
        self.assertEqual((summary["pairs"], summary["ended"]), (1, "budget"))
        self.assertIsNone(metric(summary, "cost")["change_low"])

    def test_the_order_is_random_within_pairs_and_the_warm_up_does_not_count(self):
        def side(name):
            return f"grep -qs {name} order && echo cost 1 || echo cost 99; echo {name} >>order"
        summary = self.ab(side("a"), side("b"), *BY_COST, "--min-runs", 40, "--limit", "cost=1")
        order = self.lines("order")
        self.assertEqual(len(order), 2 + 2 * summary["pairs"])
        self.assertGreaterEqual(summary["pairs"], 40)
        self.assertEqual(set(zip(order[2::2], order[3::2])), {("a", "b"), ("b", "a")})
        self.assertEqual(metric(summary, "cost")["limit"]["worst"], 1)

    def test_slow_runs_that_are_rare_do_not_pass(self):
        stalling = "echo >>runs; echo cost $(($(wc -l <runs) % 5 ? 100 : 300))"
        text = self.run_ab("echo cost 100", stalling, *BY_COST, "--budget", "1m", code=1).stdout
        self.assertRegex(text, r"^regressed: cost \+[23]\d")

    def test_counts_that_never_differ_pass_a_tolerance_of_nothing(self):
        self.ab("echo cost 5", "echo cost 5", *BY_COST, "--tolerance", 0)

    def test_values_of_zero_and_less(self):
        row = metric(self.ab("echo cost 0", "echo cost 3", *BY_COST, code=1), "cost")
        self.assertEqual((row["change"], round(row["delta"], 6)), (None, 3))
        self.ab("echo cost 0", "echo cost 0", *BY_COST)
        self.ab("echo cost -10", "echo cost -5", *BY_COST, code=1)

    def test_printed_numbers_in_their_usual_forms(self):
        output = r"""printf 'rps: 1\r{"rps": 1,234.5, "maxrps": 9}\r\np99=2e-3\ntook 7.5 ms'"""
        summary = self.ab(output, output, "--printed", "rps", "--printed", "p99", "--printed",
                          "took=took ([0-9.]+) ms", "--metric", "rps", "--no-profile")
        self.assertEqual([row["candidate"] for row in summary["metrics"][3:]], [1234.5, 0.002, 7.5])

    def test_limits_by_unit_and_by_name(self):
        command = f"{self.program} 0 0 8"
        summary = self.ab(command, command, *BY_MEMORY, "--limit", "100 s, 5 MiB", "--limit",
                          "cpu=1m", code=1)
        self.assertEqual([(row["limit"]["value"], row["limit"]["verdict"], row["verdict"] ==
                           "regressed") for row in summary["metrics"]],
                         [(60, "passed", False), (100, "passed", False),
                          (5 * MIB, "exceeded", False)])


class Measuring(AbCase):
    def test_a_fix_for_time_that_costs_memory_and_what_that_means_for_a_fleet(self):
        summary = self.ab(f"{self.program} 20000 0", f"{self.program} 0 0 4", "--no-profile",
                          "--metric", "cpu", "--metric", "memory", "--fleet", 1000, code=1)
        cpu, wall, memory = summary["metrics"]
        self.assertEqual((cpu["verdict"], memory["verdict"]), ("improved", "regressed"))
        self.assertLess(memory["baseline"], 3 * MIB, "this is stackshift's own memory")
        self.assertAlmostEqual(summary["fleet"]["delta_bytes"], 4000 * MIB, delta=1000 * MIB)
        self.assertAlmostEqual(summary["fleet"]["delta_cores"],
                               1000 * cpu["delta"] / wall["baseline"])

    def test_a_fixed_allocation_does_not_hide_what_grew_beside_it(self):
        sides = (f"{self.program} 0 0 16", f"{self.program} 0 0 17", *BY_MEMORY,
                 "--tolerance", "20%")
        self.ab(*sides)
        memory = metric(self.ab(*sides, "--fixed-memory", "16M", code=1), "memory")
        self.assertLess(memory["candidate"], 4 * MIB)
        self.assertIn("less than --fixed-memory", self.failure(*sides, "--fixed-memory", "1G"))

    def test_the_cpu_of_a_descendant_that_nobody_waits_for_counts(self):
        os.mkfifo(self.work / "done")
        orphan = f"(setsid sh -c '{self.program} 8000 0; echo >done' &); read _ <done"
        summary = self.ab(f"{self.program} 8000 0", orphan, *BY_MEMORY, "--tolerance", "100%")
        self.assertGreater(metric(summary, "cpu")["change"], -0.5)

    def test_a_marker_that_is_not_flushed_ends_the_run(self):
        summary = self.ab(f"{self.program} 0 0 0 999999999",
                          f"sleep 0.05; {self.program} 0 0 0 999999999", "--marker", "ready",
                          "--metric", "startup", "--no-profile", "--limit", "40ms", code=1)
        startup = metric(summary, "startup")
        self.assertEqual(startup["limit"]["verdict"], "exceeded")
        self.assertGreater(startup["candidate"], 0.05)

    def test_run_to_end_goes_past_the_marker(self):
        command = "echo up; sleep 0.01; echo cost 5"
        self.ab(command, command, *BY_COST, "--marker", "up", "--run-to-end")

    def test_a_load_runs_beside_a_server_and_only_the_server_is_measured(self):
        os.mkfifo(self.work / "requests")
        os.mkfifo(self.work / "replies")

        def server(cost):
            return f"echo listening; while read _ <requests; do echo cost {cost} >replies; done"
        summary = self.ab(server(1), server(2), *BY_COST, "--marker", "listening", "--load",
                          f"{self.program} 0 0 16; echo >requests; cat replies", code=1)
        self.assertLess(metric(summary, "memory")["candidate"], 8 * MIB)


class Failures(AbCase):
    def test_a_failing_command_is_an_error_with_its_output(self):
        late = "echo x >>runs; test $(wc -l <runs) -lt 5 || { echo out of luck >&2; exit 7; }"
        server = "echo up; sleep 100"
        for args, words in (
                (("true", late), "| out of luck\nstackshift: the candidate failed with status 7"),
                (("no-such-program", "true"), "not found\nstackshift: the baseline failed"),
                (("if", "true"), "the baseline failed with status 2"),
                (("true", "kill -SEGV $$"), "was ended by a signal"),
                (("printf '\\033[2J'; false", "true"), "| ?[2J\n"),
                (("echo hi", "true", "--marker", "up"), "| hi\nstackshift: the baseline ended "
                                                        "without printing 'up'"),
                (("echo cost 1", "echo cost high", *BY_COST), "printed no value for cost"),
                (("echo cost 900us", "echo cost 1.5 ms", *BY_COST), "1.5ms, and an earlier run"),
                (("sleep 100", "true", "--timeout", "0.1"), "timed out; see --timeout"),
                ((server, server, "--marker", "up", "--load", "echo refused; false"),
                 "| refused\nstackshift: the load on the baseline failed"),
                (("echo crashed; false", server, "--load", "sleep 100"),
                 "| crashed\nstackshift: the baseline failed")):
            self.assertIn(words, self.failure(*args, "-o", "report.json"))
        self.assertEqual([path.name for path in self.work.iterdir()], ["runs"])

    def test_mistakes_are_refused_before_anything_runs(self):
        for flags, words in ((("--metric", "speed"), "not one of: cpu, wall, memory"),
                             (("--limit", "125"), "125ms, 5MiB"), (("--limit", "cpu=5MiB"), "cpu"),
                             (("--printed", "cpu"), "already"), (("--printed", "a b"), "neither"),
                             (("--printed", "a=[0-9]+"), "parentheses"),
                             (("--printed", "a=("), "--printed a"),
                             ([f"--printed=m{n}" for n in range(14)], "limit of 16"),
                             (("--higher-is-better", "cpu"), "not a printed metric"),
                             (("--budget", 0), "above 0"), (("--build", "make"), "with --repo"),
                             (("--repo", "."), "--run"), (("--json", "--html"), "one of"),
                             (("-o", "report.htm"), "end the name in"),
                             (("-o", "missing/report.md"), "missing")):
            self.assertIn(words, self.failure("touch ran", "touch ran", *flags))
        self.assertFalse((self.work / "ran").exists())

    def test_nothing_outlives_a_signal_not_even_a_daemon_that_ignores_one(self):
        for number, trap in ((signal.SIGINT, "trap '' TERM;"), (signal.SIGKILL, "")):
            name = f"pids{number}"
            command = f'(setsid sh -c "{trap} echo \\$\\$ >>{name}; exec sleep 100" &); ' \
                      f"echo $$ >>{name}; sleep 100"
            process = self.launch("ab", "--baseline", command, "--candidate", "true")
            pids = self.await_lines(name, 2)
            process.send_signal(number)
            process.communicate()
            if number == signal.SIGKILL:
                wait_until(lambda: not any(map(is_alive, pids)), "the command to end")
            self.assertEqual(list(filter(is_alive, pids)), [])

    def test_an_interrupt_keeps_what_was_measured(self):
        process = self.launch("ab", "--baseline", "echo x >>runs; echo cost 1", "--candidate",
                              "echo cost 2", *BY_COST, "--min-runs", 20000, "--json")
        self.await_lines("runs", 20)
        process.send_signal(signal.SIGINT)
        summary = json.loads(process.communicate()[0])
        self.assertEqual((summary["ended"], process.returncode), ("interrupted", 1))


class Reports(AbCase):
    def test_one_measurement_gives_every_format_and_text_stays_text(self):
        candidate = "echo cost 2 # <img> | `x` @oncall [a](https://example.com) \x1b[2J"
        text = self.run_ab("echo cost 1", candidate, *BY_COST, "-o", "r.json", "-o", "r.md", "-o",
                           "r.html", "-o", "r.txt", code=1).stdout
        self.assertRegex(text, r"^regressed: cost \+100.0%\n")
        self.assertRegex(text,
                         r"\ncost +1.00 +2.00 +\+100.0% +\+\d+.\d% to \+\d+.\d% +3% +regressed")
        self.assertNotIn("\x1b", text)
        self.assertEqual((self.work / "r.txt").read_text(), text)
        self.assertEqual(json.loads((self.work / "r.json").read_text())["candidate"]["command"],
                         candidate)
        markdown = (self.work / "r.md").read_text()
        self.assertIn("\n| cost | 1.00 | 2.00 | +100.0% |", markdown)
        self.assertIn(r"\<img\> \| \`x\` @&#8288;oncall \[a\](https&#8288;://example.com)",
                      markdown)
        self.assertNotIn("<img> |", (self.work / "r.html").read_text())
        shown = self.run_ab("echo cost 1", "echo cost 1", *BY_COST, "--markdown")
        self.assertTrue(shown.stdout.startswith("### passed"), shown.stdout)
        self.assertEqual(shown.stderr, "")

    def test_secrets_in_a_command_are_not_reported(self):
        command = "API_TOKEN='a b' true https://ci:pw@example.com/ --key=pw && echo cost 1"
        self.assertEqual(self.ab(command, command, *BY_COST)["baseline"]["command"],
                         "API_TOKEN=*** true https://ci:***@example.com/ --key=*** && echo cost 1")

    def test_a_terminal_shows_progress_and_is_left_clean(self):
        near, far = pty.openpty()
        self.addCleanup(os.close, near)
        self.start(STACKSHIFT, "ab", "--baseline", "sleep 0.02; echo cost 1", "--candidate",
                   "echo cost 1", *BY_COST, stdout=far, stderr=far,
                   env={**os.environ, "TERM": "xterm"})
        os.close(far)
        shown = b""
        with suppress(OSError):
            while piece := os.read(near, 4096):
                shown += piece
        self.assertRegex(shown.decode(), re.compile(r"/40 s, \d+ pairs.*\r\x1b\[Kpassed", re.S))


class Revisions(AbCase):
    def setUp(self):
        super().setUp()
        self.repo = Repository(self.work / "repo")
        self.repo.commit({"cost": "100"})
        self.flags = ("--repo", self.repo.path, "--cache", self.cache, *BY_COST, "--build",
                      "echo cost $(($(cat cost) + ${CFLAGS:-0})) >built", "--run", "cat built")

    def test_edits_that_are_not_committed_are_pointed_out(self):
        self.repo.commit({"other": ""})
        self.assertEqual(self.ab("HEAD~", "HEAD", *self.flags)["warnings"], [])
        (self.repo.path / "cost").write_text("200")
        self.assertRegex(self.run_ab("main", "HEAD", *self.flags).stdout,
                         "same commit.\nThe edits in your work tree were not measured")
        self.ab("main", self.repo.git("stash", "create"), *self.flags, code=1)

    def test_a_build_with_other_flags_is_not_used_again(self):
        self.ab("HEAD", "HEAD", *self.flags)
        self.assertIn("using the build of", self.run_ab("HEAD", "HEAD", *self.flags).stderr)
        self.repo.commit({"other": ""})
        self.ab("HEAD~", "HEAD", *self.flags, env={**os.environ, "CFLAGS": "50"})

    def test_a_fresh_build_does_not_wait_for_one_that_is_in_use(self):
        self.launch("ab", "--baseline", "HEAD", "--candidate", "HEAD", *self.flags, "--run",
                    f"echo x >{self.work}/running; sleep 1000")
        self.await_lines("running", 1)
        self.ab("HEAD", "HEAD", *self.flags, "--fresh")


class Profiles(AbCase):
    def test_without_privileges_it_compares_and_says_what_is_missing(self):
        user = self.unprivileged()
        done = self.run_ab("echo cost 1", "echo cost 2", *BY_COST, "--profile", code=1, **user)
        self.assertRegex(done.stdout, "Profiles are missing: .*(CAP_|root)")
        refusal = self.run_ab("true", "true", "--function", "main", code=2, **user).stderr
        self.assertIn("needs the sampler", refusal)

    @needs_root
    def test_two_revisions_name_the_function_that_grew_and_its_commit(self):
        repo = Repository(self.work / "repo")
        repo.commit({"shop.c": shop_source()})
        culprit = repo.commit({"shop.c": shop_source(product=8000)})
        repo.commit({"shop.c": shop_source(product=8000, receipt=1)})
        summary = self.ab("HEAD~2", "main", "--repo", repo.path, "--cache", self.cache, "--build",
                          BUILD_COMMAND, "--run", "./shop", "--metric", "cpu", "--profile-time",
                          "0.6", "--debug-dir", self.work, code=1)
        grown = summary["profile"]["functions"][0]
        self.assertEqual((grown["function"], grown["path"][-2:]),
                         ("find_product", ["main", "find_product"]))
        self.assertEqual([each["commit"] for each in grown["suspects"]], [culprit])
        self.assertIn("+    churn(8000);", grown["suspects"][0]["diff"])

    @needs_root
    def test_a_function_that_is_never_sampled_is_an_error_not_a_pass(self):
        command = f"{self.program} 1000 0"
        self.assertIn("no sample of either side was in stedy",
                      self.failure(command, command, "--function", "stedy", "--budget", "1ms",
                                   "--debug-dir", self.work))

    @needs_root
    def test_record_names_the_program_as_the_file(self):
        self.stackshift("record", "--hz", 2999, "--debug-dir", self.work, "-o", self.work / "p",
                        "--", self.program, 20000)
        header = subprocess.run(["go", "tool", "pprof", "-top", self.work / "p"], check=True,
                                env=go_environment(), capture_output=True, text=True).stdout
        self.assertTrue(header.startswith("File: work\n"), header)
