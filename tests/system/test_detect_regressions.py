"""One finding for each cause, with the right function, release and commit."""
import shutil

from fleet import FleetCase


class Regressions(FleetCase):
    def setUp(self):
        super().setUp()
        self.wait(12)

    def ship(self, change, hours=3, **options):
        """Releases change() among harmless commits, and returns its commit."""
        self.busywork()
        commit = change()
        self.busywork()
        self.release("v2", **options)
        self.wait(hours)
        return commit

    def test_a_slower_leaf_is_measured_and_explained(self):
        extra = 0.3 * self.code.cost["pay_read_a"] / sum(cost for _, cost in self.code.stacks())
        culprit = self.ship(lambda: self.edit("pay_read_a", 1.3), hours=6)
        finding = self.regression("pay_read_a", "v2", culprit)
        self.assertAlmostEqual(finding["delta_normalised"], extra, delta=extra / 5)
        self.assertLess(finding["delta_normalised_low"], finding["delta_normalised"])
        self.assertAlmostEqual(finding["delta_cores"], extra * 8 * self.hosts * 0.85,
                               delta=extra * 8)
        text = self.stackshift("explain", "--data", self.data, finding["id"][:6]).stdout
        for part in ("pay_read\n  pay_read_a", culprit[:10], "+\tstate->count", "itself"):
            self.assertIn(part, text)
        self.wait(3)
        self.assertEqual(self.regression("pay_read_a", "v2", culprit)["id"], finding["id"])

    def test_a_caller_that_calls_more_is_blamed_and_not_the_dispatcher(self):
        def change():
            self.code.calls["pay_read"]["pay_read_a"] = 2
            return self.edit("pay_read")
        self.regression("pay_read_a", "v2", self.ship(change))

    def test_a_caller_whose_edit_has_no_bearing_on_the_call_is_not_blamed(self):
        def change():
            self.code.cost["pay_read_a"] *= 1.5
            self.code.lines("pay_read").append("metrics_count += 1;")
            return self.commit()
        self.ship(change)
        finding = self.regression("pay_read_a", "v2")
        self.assertIn("stackshift bisect --finding " + finding["id"],
                      self.stackshift("explain", "--data", self.data, finding["id"]).stdout)

    def test_a_new_function_that_adds_calls_to_old_ones(self):
        def change():
            self.code.add("pay_again", 0.001, "pay")
            self.code.calls["pay_again"] = {"pay_read_a": 0.5, "copy_bytes": 1}
            return self.commit()
        self.regression("pay_again", "v2", self.ship(change))

    def test_a_helper_that_one_caller_calls_more_is_not_its_own_fault(self):
        self.edit("copy_bytes")
        self.code.calls["pay_read"]["copy_bytes"] = 4
        culprit = self.ship(lambda: self.edit("pay_read"))
        self.assertEqual([self.blamed(f) for f in self.of_kind("regression")], [[culprit]])

    def test_an_edit_to_an_inlined_callee(self):
        self.code.add("pay_hash", 0, "pay_read_a")
        self.code.hidden.add("pay_hash")
        self.commit()
        self.release("v1.1")
        self.wait(3)
        self.code.cost["pay_hash"] = 1
        self.regression("pay_read_a", "v2", self.ship(lambda: self.edit("pay_hash")))

    def test_an_edit_that_the_release_reverts_counts_for_nothing(self):
        self.edit("pay_read_a")
        self.code.lines("pay_read_a").pop()
        self.commit()
        self.regression("pay_read_a", "v2", self.ship(lambda: self.edit("pay_read_a", 1.4)))

    def test_a_gain_far_away_in_the_same_commit_hides_nothing(self):
        self.code.lines("cart_read_a").append("state->less++;")
        self.code.cost["cart_read_a"] -= 1.5
        self.code.cost["pay_read_a"] += 1.5
        self.code.lines("pay_read_a").append("state->more++;")
        culprit = self.commit()
        self.ship(lambda: None)
        self.regression("pay_read_a", "v2", culprit)

    def test_a_shared_helper_is_one_finding(self):
        self.regression("copy_bytes", "v2", self.ship(lambda: self.edit("copy_bytes", 1.4)))

    def test_library_code_is_put_down_to_its_caller(self):
        def change():
            self.code.add("__memmove_avx_unaligned_erms", 2, "pay_read_a")
            return self.repo.commit({"service.c": self.code.source().replace(
                "__memmove_avx_unaligned_erms(state)", "*state = state[1]")})
        self.busywork()
        culprit = change()
        self.release("v2")
        self.wait(3)
        self.regression("pay_read_a", "v2", culprit)

    def test_a_constant_is_blamed_if_the_function_uses_it(self):
        self.code.lines("pay_read_a").append("state->size = CHUNK;")
        self.commit({"limits.h": "#define CHUNK 4096\n#define OTHER 1\n"})
        self.release("v1.1")
        self.wait(3)
        self.commit({"limits.h": "#define CHUNK 4096\n#define OTHER 2\n"})
        self.code.cost["pay_read_a"] *= 1.5
        culprit = self.ship(
            lambda: self.commit({"limits.h": "#define CHUNK 16\n#define OTHER 2\n"}))
        self.regression("pay_read_a", "v2", culprit)

    def test_a_commit_on_a_merged_branch_is_blamed_and_not_the_merge(self):
        self.repo.git("checkout", "-q", "-b", "topic")
        culprit = self.edit("pay_read_a", 1.4)
        self.repo.git("checkout", "-q", "main")
        self.repo.commit({"other.c": "int other(void)\n{\n\treturn 1;\n}\n"})
        self.repo.git("merge", "-q", "--no-edit", "topic")
        self.ship(lambda: None)
        self.regression("pay_read_a", "v2", culprit)

    def test_two_commits_to_the_same_function_share_the_doubt(self):
        commits = {self.edit("pay_read_a"), self.ship(lambda: self.edit("pay_read_a", 1.4))}
        suspects = self.regression("pay_read_a", "v2")["suspects"]
        self.assertEqual({suspect["commit"] for suspect in suspects[:2]}, commits)

    def test_one_commit_that_slows_two_functions_is_one_finding(self):
        def change():
            self.code.lines("cart_read_a").append("state->more++;")
            self.code.cost["cart_read_a"] += 1
            self.code.cost["pay_read_a"] += 2
            return self.edit("pay_read_a")
        self.regression("pay_read_a", "v2", self.ship(change))

    def test_a_sibling_made_cheaper_by_another_commit_hides_nothing(self):
        self.code.cost["pay_read_b"] -= 1
        self.edit("pay_read_b")
        self.code.cost["pay_read_a"] += 1
        self.regression("pay_read_a", "v2", self.ship(lambda: self.edit("pay_read_a")))

    def test_a_function_that_is_renamed_and_made_slower(self):
        self.code.rename("pay_read_a", "pay_check")
        self.commit()
        self.regression("pay_check", "v2", self.ship(lambda: self.edit("pay_check", 1.6)))

    def test_a_slower_function_below_a_renamed_one(self):
        self.code.rename("pay_read", "pay_load")
        self.commit()
        self.regression("pay_read_a", "v2", self.ship(lambda: self.edit("pay_read_a", 1.6)))

    def test_the_garbage_collector_belongs_to_the_regression(self):
        self.code.add("runtime.gcBgMarkWorker", 3, "main")
        self.commit()
        self.release("v1.1")
        self.wait(4)
        self.code.cost["runtime.gcBgMarkWorker"] *= 2
        self.busywork()
        culprit = self.edit("pay_read_a", 1.4)
        self.release("v2")
        self.wait(3)
        self.findings = [finding for finding in self.findings if finding["release"] != "v1.1"]
        finding = self.ask("explain", "--data", self.data,
                           self.regression("pay_read_a", "v2", culprit)["id"])
        self.assertIn("garbage_collection", [other["relation"] for other in finding["folded"]])

    def test_hosts_that_are_replaced_at_the_deploy(self):
        self.running.clear()
        culprit = self.ship(lambda: self.edit("pay_read_a", 1.4), hosts=list("abcde"))
        self.regression("pay_read_a", "v2", culprit)

    def test_a_gap_in_the_data_around_the_deploy(self):
        self.steps += 30
        self.regression("pay_read_a", "v2", self.ship(lambda: self.edit("pay_read_a", 1.4)))

    def test_a_canary_that_is_slower_everywhere(self):
        self.factor = lambda host, frames: 1.2 if self.running[host] == "v2" else 1
        self.ship(lambda: None, hosts=["host-0", "host-1"])
        finding = self.regression("main", "v2")
        self.assertEqual((finding["pattern"], finding["rollout"]), ("slowdown", 0.4))
        self.assertAlmostEqual(finding["delta_normalised"], 0.2, delta=0.03)

    def test_a_deploy_at_the_hour_at_which_a_nightly_job_starts(self):
        self.factor = lambda host, frames: (
            2 if "pay_read_a" in frames and 14 <= self.hour % 24 < 18 else 1)
        self.wait(26)
        culprit = self.ship(lambda: self.edit("pay_read_a", 1.4), hours=8)
        self.regression("pay_read_a", "v2", culprit)

    def test_a_setting_is_not_blamed_on_the_release_before_it(self):
        self.ship(lambda: self.edit("pay_read_a"), hours=2)
        self.factor = lambda host, frames: 1.5 if "pay_read_a" in frames else 1
        for _ in range(3):
            self.wait(1)
        self.regression("pay_read_a", None)
        self.assertEqual(self.tuples("v2")["pay_read_a"]["label"], "benign")

    def test_a_modest_shift_on_the_first_day_waits_to_see_whether_it_is_the_days_swing(self):
        self.factor = lambda host, frames: 1.15 if "pay_read_a" in frames else 1
        while self.hour < 22:
            self.wait(2)
            self.assert_quiet()
        self.wait(3)
        self.regression("pay_read_a", None)

    def test_the_finding_stands_without_its_repository_and_gains_suspects_later(self):
        self.busywork()
        culprit = self.edit("pay_read_a", 1.4)
        self.release("v2")
        shutil.move(self.repo.path, self.work / "away")
        self.wait(3)
        self.assertIn(str(self.repo.path), self.regression("pay_read_a", "v2")["source_problem"])
        shutil.move(self.work / "away", self.repo.path)
        self.findings = self.ask("detect", "--data", self.data)
        self.regression("pay_read_a", "v2", culprit)
        self.assertEqual(self.tuples("v2")["pay_read_a"]["label"], "regression")

    def test_a_release_that_is_registered_after_its_samples(self):
        culprit = self.ship(lambda: self.edit("pay_read_a", 1.4), register=False)
        self.assertIn("release add", self.regression("pay_read_a", "v2")["source_problem"])
        self.release("v2", hosts=[])
        self.findings = self.ask("detect", "--data", self.data)
        self.regression("pay_read_a", "v2", culprit)


class ManyReleases(FleetCase):
    def hourly(self, count):
        for _ in range(count):
            self.busywork(1)
            self.release(f"at-{self.hour:g}")
            self.wait(1)

    def test_hourly_releases(self):
        self.hourly(10)
        culprit = self.edit("pay_read_a", 1.15)
        self.hourly(8)
        self.regression("pay_read_a", "at-10", culprit)

    def test_a_drift_that_no_release_shows_alone(self):
        self.wait(4)
        for _ in range(16):
            self.edit("pay_read_a", 1.012)
            self.release(f"at-{self.hour:g}")
            self.wait(2)
        found = self.of_kind("regression")
        self.assertEqual({finding["function"] for finding in found}, {"pay_read_a"}, self.summary())
        self.assertLessEqual(len(found), 2, self.summary())
