"""What becomes of findings and tuples as time passes, and the gate."""
import json
import urllib.request

from collector import Collector
from fleet import FleetCase


class Findings(FleetCase):
    def setUp(self):
        super().setUp()
        self.wait(8)
        self.culprit = self.edit("pay_read_a", 1.5)
        self.busywork()
        self.release("v2")
        self.wait(3)

    def state(self):
        finding = self.regression("pay_read_a", "v2", self.culprit)
        return finding["state"], finding["resolution"], finding["fixed_in"]

    def test_a_rollback_resolves_it_and_a_new_deploy_opens_it_again(self):
        self.deploy("v1")
        self.wait(3)
        self.assertEqual(self.state(), ("resolved", "rolled_back", None))
        self.deploy("v2")
        self.wait(3)
        self.assertEqual(self.state(), ("open", None, None))
        self.assertEqual(len(self.findings), 1, self.summary())

    def test_it_outlives_later_releases_until_one_fixes_it(self):
        self.busywork()
        self.release("v3")
        self.wait(3)
        self.assertEqual(self.state(), ("open", None, None))
        self.edit("pay_read_a", 1 / 1.5)
        self.release("v4")
        self.wait(3)
        self.assertEqual(self.state(), ("resolved", "fixed", "v4"))
        self.deploy("v3")
        self.wait(3)
        self.assertEqual(self.state(), ("open", None, None))

    def test_it_takes_both_halves_of_a_fix(self):
        for release, state in ("v3", "open"), ("v4", "resolved"):
            self.edit("pay_read_a", 1.5 ** -0.5)
            self.release(release)
            self.wait(4)
            self.assertEqual(self.state()[0], state)

    def test_the_same_mistake_a_day_after_a_rollback_is_no_cycle(self):
        self.deploy("v1")
        self.wait(21)
        self.release("v3")
        self.wait(3)
        self.assertEqual([(f["release"], f["state"]) for f in self.of_kind("regression")],
                         [("v2", "resolved"), ("v3", "open")], self.summary())

    def test_a_rename_is_no_fix(self):
        self.code.rename("pay_read_a", "pay_check")
        self.commit()
        self.release("v3")
        self.wait(3)
        self.assertEqual(self.state(), ("open", None, None))

    def test_a_setting_that_takes_it_back_resolves_it(self):
        self.factor = lambda host, frames: 1 / 1.5 if "pay_read_a" in frames else 1
        self.wait(3)
        self.assertEqual(self.state(), ("resolved", "recovered", None))
        self.assertEqual(len(self.findings), 1, self.summary())

    def test_a_setting_that_flaps_ends_open(self):
        for factor in 2, 1, 2:
            self.factor = lambda host, frames: factor if "cart_read_a" in frames else 1
            for _ in range(3):
                self.wait(2)
        self.assertEqual([f["state"] for f in self.of_kind("regression")
                          if f["function"] == "cart_read_a"], ["resolved", "open"], self.summary())

    def test_a_second_regression_of_the_same_function_is_a_second_finding(self):
        second = self.edit("pay_read_a", 1.3)
        self.busywork()
        self.release("v3")
        self.wait(7)
        self.assertEqual([(f["release"], self.blamed(f)) for f in self.of_kind("regression")],
                         [("v2", [self.culprit]), ("v3", [second])], self.summary())

    def test_a_pass_without_new_data_changes_nothing(self):
        self.assertEqual(self.ask("detect", "--data", self.data), self.findings)
        self.assertEqual(self.ask("findings", "--data", self.data, "--state", "resolved"), [])
        self.assertIn("no service", self.refused("findings", "--data", self.data, "--service", "x"))
        self.assertIn("no finding", self.refused("explain", "--data", self.data, "ffffffff"))


class Tuples(FleetCase):
    def test_a_version_lives_through_other_releases_but_is_not_charged_with_their_shifts(self):
        self.wait(4)
        self.busywork()
        self.release("v2")
        self.wait(4)
        self.edit("pay_read")
        self.edit("cart_read")
        self.release("v3")
        self.wait(2)
        self.edit("pay_read_a", 2)
        self.release("v4")
        self.wait(8)
        rows = self.tuples("v3")
        self.assertEqual(rows["pay_read"]["label"], "benign")
        self.assertEqual(rows["pay_read"]["steps_after"], 7)
        self.assertEqual(rows["cart_read"]["steps_before"], 30)

    def test_a_final_row_never_changes(self):
        self.wait(4)
        self.edit("pay_read_a", 1.4)
        self.edit("cart_read_a")
        self.release("v2")
        self.wait(4)
        self.edit("pay_read_a")
        self.release("v3")
        self.wait(10)
        before = self.tuples("v2")
        self.assertEqual({name: row["final"] for name, row in before.items()},
                         {"pay_read_a": True, "cart_read_a": False})
        self.deploy("v2")
        self.wait(10)
        self.stackshift("detect", "--data", self.data, "--warm-up", "1h")
        after = self.tuples("v2")
        self.assertEqual(after["pay_read_a"], before["pay_read_a"])
        self.assertGreater(after["cart_read_a"]["steps_after"],
                           before["cart_read_a"]["steps_after"])

    def test_a_caller_whose_own_code_got_cheaper_is_no_cause_of_a_rise_below_it(self):
        self.wait(8)
        self.edit("pay_read", 0.3)
        self.edit("pay_read_a", 3)
        self.release("v2")
        self.wait(6)
        self.assertEqual({name: (row["label"], row["is_cause"])
                          for name, row in self.tuples("v2").items()},
                         {"pay_read": ("regression", False), "pay_read_a": ("regression", True)})

    def test_a_bursty_function_is_filtered(self):
        bursts = [self.rng.lognormvariate(0, 1) for _ in range(100)]
        self.factor = lambda host, frames: bursts[self.steps] / 5 if "pay_read_a" in frames else 1
        self.wait(10)
        self.edit("pay_read_a")
        self.release("v2")
        self.wait(10)
        self.assertEqual(self.tuples("v2")["pay_read_a"]["filtered"], "unstable")

    def test_an_older_commit_under_a_new_name_is_a_rollback(self):
        self.edit("pay_read_a", 2)
        self.release("v2")
        self.wait(4)
        self.repo.git("checkout", "-q", "HEAD~1")
        self.code = self.builds["v1"]
        self.release("v3")
        self.wait(4)
        row = self.tuples("v3")["pay_read_a"]
        self.assertEqual((row["label"], row["is_rollback"]), ("improvement", True))


class Gate(FleetCase):
    hosts = 8
    FLAGS = ("--service", "shop", "--baseline", "v1", "--candidate", "v2")

    def canary(self, hours):
        self.wait(8)
        self.release("v2", hosts=["host-0", "host-1"])
        self.wait(hours)

    def gate(self, code, *flags):
        return self.ask("gate", "--data", self.data, *self.FLAGS, *flags, code=code)

    def test_it_waits_then_passes_and_says_what_it_can_see(self):
        self.canary(0.5)
        self.assertEqual(self.gate(3)["verdict"], "inconclusive")
        self.wait(1)
        early = self.gate(0, "--tolerance", "3%")["detectable"]
        self.wait(6)
        self.assertLess(self.gate(0)["detectable"], early)
        self.assertTrue(self.gate(3, "--tolerance", "0.001%")["functions"])

    def test_a_regression_fails_it_unless_it_is_within_the_tolerance(self):
        self.code.cost["pay_read_a"] += 3
        self.edit("pay_read_a")
        self.canary(3)
        row, = self.gate(1)["functions"]
        self.assertEqual((row["function"], row["variant"]), ("pay_read_a", None))
        self.assertGreater(row["self_share_after"], row["self_share_before"])
        self.assertGreaterEqual(row["share_after"], row["self_share_after"])
        self.gate(0, "--tolerance", "6%")
        self.assertIn("1%", self.refused("gate", "--data", self.data, *self.FLAGS, "--tolerance=1"))
        url = Collector(self).url + "/api/v1/gate?service=shop&baseline=v1&candidate=v2"
        with urllib.request.urlopen(url) as reply:
            self.assertEqual(json.load(reply)["verdict"], "regressed")

    def test_a_rename_passes(self):
        self.code.rename("pay_read", "pay_load")
        self.commit()
        self.canary(6)
        self.gate(0)

    def test_names_that_were_never_seen(self):
        self.wait(1)
        self.assertIn("no release 'v2'", self.refused("gate", "--data", self.data, *self.FLAGS))
        self.release("v2", hosts=[])
        self.assertIn("no samples yet", self.gate(3)["reason"])
