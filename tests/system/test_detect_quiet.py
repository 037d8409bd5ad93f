"""What must alert nobody."""
import math

from fleet import FleetCase


class CostShifts(FleetCase):
    def check(self, change):
        self.wait(10)
        self.busywork()
        change()
        self.commit()
        self.release("v2")
        self.wait(4)
        self.assertEqual([f["kind"] for f in self.findings], ["cost_shift"], self.summary())

    def test_a_renamed_caller(self):
        self.check(lambda: self.code.rename("pay_read", "pay_load"))
        row = self.tuples("v2")["pay_load"]
        self.assertEqual((row["label"], row["is_rename"]), ("benign", True))

    def test_a_renamed_helper_without_a_repository(self):
        self.wait(10)
        self.code.rename("copy_bytes", "move_bytes")
        self.release("v2", register=False)
        self.wait(4)
        self.assertEqual([f["kind"] for f in self.findings], ["cost_shift"], self.summary())

    def test_a_function_that_the_compiler_inlines(self):
        self.check(lambda: self.code.hidden.add("pay_read_a"))

    def test_a_helper_that_is_inlined_everywhere(self):
        self.check(lambda: self.code.hidden.add("copy_bytes"))

    def test_a_build_that_stops_inlining(self):
        self.code.hidden = {"copy_bytes", "pay_read_a", "cart_write_b", "feed_read_a"}
        self.release("v1")
        self.wait(10)
        self.code.hidden = set()
        self.release("v2")
        self.wait(4)
        self.assertEqual({f["kind"] for f in self.findings}, {"cost_shift"}, self.summary())

    def test_an_extracted_function(self):
        def change():
            self.code.cost["pay_read_a"] -= 1
            self.code.add("pay_sum", 1, "pay_read_a")
            lines = self.code.lines("pay_read_a")
            self.code.body |= {"pay_sum": lines[:2], "pay_read_a": lines[2:]}
        self.check(change)
        self.assertEqual(self.tuples("v2")["pay_sum"]["filtered"], "cost_shift")

    def test_calls_that_are_extracted_into_a_new_function(self):
        def change():
            self.code.add("pay_all", 0.001)
            self.code.calls["pay_all"] = self.code.calls["pay_read"]
            self.code.calls["pay_read"] = {"pay_all": 1}
        self.check(change)

    def test_a_caller_that_the_compiler_inlines(self):
        self.check(lambda: self.code.hidden.add("pay_read"))

    def test_work_that_one_commit_hands_to_a_sibling(self):
        def change():
            self.code.cost["pay_read_a"] -= 1.5
            self.code.cost["pay_read_b"] += 1.5
            self.code.lines("pay_read_b").append(self.code.lines("pay_read_a").pop())
        self.check(change)

    def test_a_call_that_moves_to_another_caller(self):
        def change():
            self.code.calls["cart_read"]["pay_read_a"] = self.code.calls["pay_read"].pop(
                "pay_read_a")
        self.check(change)


class Noise(FleetCase):
    def ship(self, hours=4, **options):
        self.busywork()
        self.release(f"at-{self.hour:g}", **options)
        self.wait(hours)

    def test_new_hosts_with_other_habits(self):
        self.wait(10)
        for generation in "ab":
            self.running.clear()
            self.ship(8, hosts=[f"{generation}{n}" for n in range(self.hosts)])
        self.assert_quiet()

    def test_stacks_that_lose_their_roots_and_regain_them(self):
        self.wait(8)
        self.distort = lambda host, frames: {frames: 0.7, ("[truncated]", *frames[-2:]): 0.3}
        self.ship(8)
        self.assertEqual([(f["kind"], f["pattern"]) for f in self.findings],
                         [("cost_shift", "stack_quality")], self.summary())
        self.distort = lambda host, frames: {frames: 1}
        self.wait(6)
        self.assert_quiet()

    def test_a_runtime_that_loses_its_flags_and_regains_them(self):
        def named(host, frames):
            return {("libc.so.6+0x000271d0", *frames): 1}

        def bare(host, frames):
            leaf = ("copy_bytes",) if frames[-1] == "copy_bytes" else ()
            return {("libc.so.6+0x000271d0", "main", "[node without flags]", *leaf): 1}

        for self.distort in bare, named, bare:
            self.ship(6)
            self.assert_quiet()

    def test_leaves_that_lose_their_names_and_regain_them(self):
        self.wait(8)
        self.distort = lambda host, frames: {frames: 0.6, (*frames[:-1], "[unknown]"): 0.4}
        self.wait(8)
        self.distort = lambda host, frames: {frames: 1}
        self.edit("pay_read_a")
        self.ship()
        self.assert_quiet()
        self.assertNotIn(self.tuples("at-16")["pay_read_a"]["filtered"] or
                         self.tuples("at-16")["pay_read_a"]["label"], ("regression", "improvement"))

    def test_a_warm_up_of_hours_is_learnt_from_the_release_before(self):
        self.factor = lambda host, frames: (
            1.6 if "pay_read_a" in frames and self.hour - self.deployed_at[host] < 2 else 1)
        self.wait(10)
        self.ship(1.25)
        for _ in range(4):
            self.wait(1)
        self.assert_quiet()

    def test_a_nightly_job(self):
        self.factor = lambda host, frames: 3 if "feed" in frames and 2 <= self.hour % 24 < 5 else 1
        self.wait(26)
        for _ in range(3):
            self.wait(1.5)
        self.assert_quiet()

    def test_a_daily_swing_across_releases(self):
        self.factor = lambda host, frames: (
            1 + 0.4 * math.sin(self.hour * math.pi / 12) if "feed" in frames else 1)
        self.wait(20)
        for _ in range(6):
            self.ship(4)
        self.assert_quiet()

    def test_a_background_job_when_the_traffic_falls(self):
        self.wait(24)
        self.factor = lambda host, frames: 1 if "admin_read_a" in frames else 0.3
        self.wait(12)
        self.assert_quiet()

    def test_hosts_of_another_kind_that_join_at_a_deploy(self):
        self.factor = lambda host, frames: 1.6 if host.startswith("big") and "feed" in frames else 1
        self.wait(10)
        self.ship(hosts=[*self.running, *(f"big-{n}" for n in range(8))])
        self.assert_quiet()

    def test_one_sick_host(self):
        self.wait(10)
        self.factor = lambda host, frames: 5 if host == "host-1" and "pay_read_a" in frames else 1
        self.ship()
        self.assert_quiet()

    def test_a_slow_rollout_over_unlike_hosts(self):
        self.factor = lambda host, frames: 1.6 if host < "host-2" and "feed" in frames else 1
        self.wait(10)
        self.busywork()
        self.release("v2", hosts=[])
        for host in list(self.running):
            self.deploy("v2", [host])
            self.wait(2)
        self.assert_quiet()

    def test_an_improvement_is_not_everything_else_regressing(self):
        self.code.cost["pay_read_a"] = 40
        self.release("v1")
        self.wait(10)
        self.edit("pay_read_a", 0.2)
        self.ship()
        self.assertEqual([(f["kind"], f["function"]) for f in self.findings],
                         [("improvement", "pay_read_a")], self.summary())
