"""`stackshift status`: who reports, and what stands between a service and a named commit."""
import gzip
import shutil
import subprocess

from collector import Collector, DataCase, last_minute, pprof
from harness import Repository, needs_root, wait_until
from receivers import AlertCase, Receiver, regression, route_status, wait_for_sent
from sampling import SamplingCase, build


class StatusCase(DataCase):
    def setUp(self):
        super().setUp()
        self.collector, self.sent = Collector(self, "--detect-every", "0"), 0
        self.connection = self.collector.connect()

    def send(self, host="web-1", service="shop", release="1", stacks=None, age=0, lost=0,
             commit=""):
        self.sent += 1
        comments = ("stackshift.version=1", f"stackshift.window={self.sent:032x}",
                    f"stackshift.host={host}", f"stackshift.count.lost={lost}")
        body = pprof(stacks or {"main;work": 600}, start=last_minute() - age, duration=60,
                     comments=comments,
                     labels=(("service", service), ("release", release), ("commit", commit)))
        reply = self.collector.send("POST", "/api/v1/windows", gzip.compress(body),
                                    on=self.connection)
        self.assertEqual(reply.status, 200, reply.body)

    def status(self, *flags):
        return self.ask("status", "--collector", self.collector.url, *flags)

    def text(self):
        return self.stackshift("status", "--data", self.data).stdout

    def problems(self):
        return {problem["kind"]: problem["names"] for problem in self.status()["problems"]}

    def register(self, service, release):
        repo = Repository(self.work / f"{service}-{release}")
        commit = repo.commit({"main.c": "int main(void) {}\n"})
        self.stackshift("release", "add", "--data", self.data, "--service", service, "--release",
                        release, "--repo", repo.path, "--commit", commit)
        return commit


class Hosts(StatusCase):
    def test_an_empty_collector_says_how_to_begin(self):
        self.assertEqual(self.problems(), {"no_data": []})
        self.assertIn("stackshift-agent doctor", self.text())
        self.assertIn("no regression is announced",
                      self.stackshift("status", "--collector", self.collector.url).stdout)

    def test_silent_hosts_come_first_and_retired_ones_not_at_all(self):
        for host, age in (("a", 0), ("b", 7200), ("c", 900), ("d", 2 * 86400), ("e", -300)):
            self.send(host, age=age)
        hosts, metrics = self.status()["hosts"], self.collector.metrics()
        self.assertEqual([(each["host"], each["state"]) for each in hosts["items"]],
                         [("c", "silent"), ("b", "silent"), ("e", "reporting"), ("a", "reporting")])
        self.assertEqual((hosts["reporting"], hosts["silent"]),
                         (metrics["hosts_reporting"], metrics["hosts_silent"]))
        self.assertEqual(self.problems(), {"hosts_silent": ["c", "b"], "clock_ahead": ["e"],
                                           "no_commit": ["shop"]})

    def test_a_fleet_that_has_long_been_silent_points_to_the_collector(self):
        for host in "ab":
            self.send(host, age=3 * 86400)
        status = self.status()
        self.assertEqual((status["hosts"]["silent"], status["services"][0]["state"]), (2, "silent"))
        self.assertIn("look at the collector first", status["problems"][0]["fix"])

    def test_lost_samples_show_until_the_host_is_mended(self):
        for _ in range(30):
            self.send()
        self.send(lost=100)
        self.assertEqual(self.problems()["samples_lost"], ["web-1"])
        for _ in range(10):
            self.send()
        self.assertNotIn("samples_lost", self.problems())

    def test_a_large_fleet_fits_on_a_page_and_is_counted_in_full(self):
        for number in range(300):
            self.send(f"web-{number}", f"service-{number % 50}", age=900 * (number < 40))
        text = self.text()
        self.assertLess(len(text.splitlines()), 70)
        self.assertIn("260 reporting, 40 silent", text)
        self.assertRegex(text, "40 hosts went silent: .* and 34 more")
        whole = self.status("--limit", "0")
        self.assertEqual((len(whole["hosts"]["items"]), len(whole["services"])), (300, 50))


class Services(StatusCase):
    def test_each_gap_between_a_service_and_its_commit(self):
        commit = self.register("shop", "1")
        self.send(service="shop")
        self.send(service="cart", stacks={"main": 900})
        self.send(service="mail")
        self.send(service="bare", release="")
        self.send(service="stated", commit="ab" * 20)
        self.send(service="kernel")
        self.assertEqual(self.problems(), {"no_release": ["bare"], "no_commit": ["cart", "mail"],
                                           "no_repository": ["stated"]})
        (shop,) = self.status("--service", "shop")["services"]
        self.assertEqual((shop["release"], shop["commit"], shop["problems"]), ("1", commit, []))
        self.assertAlmostEqual(shop["cores"], 0.1)
        self.assertIn("no service shoe",
                      self.refused("status", "--data", self.data, "--service=shoe"))

    def test_the_release_that_runs_now_counts(self):
        self.register("shop", "1")
        self.send(age=900, stacks={"main": 6000})
        self.send(release="2")
        self.assertEqual(self.problems(), {"no_commit": ["shop"]})
        self.register("shop", "2")
        self.assertIn("Nothing needs attention", self.text())

    def test_stack_quality_is_that_of_the_latest_hour(self):
        self.send(age=7200, stacks={"[unknown]": 6000})
        self.send(stacks={"[truncated];a": 20, "[incomplete];a": 10, "[unknown];main;a": 70})
        self.assertEqual(self.status()["stacks"],
                         {"samples": 100, "truncated_share": 0.3, "unnamed_share": 0.7})
        self.assertEqual(list(self.problems()), ["truncated_stacks", "no_commit"])

    def test_the_folder_and_the_route_agree(self):
        self.send(host="=caf\u00e9 <b>", age=900)
        answers = (self.ask("status", "--data", self.data), self.status(),
                   self.collector.get("/api/v1/status").json())
        for answer in answers:
            self.assertEqual({**answer, "time": None, "routes": None}, {**answers[0], "time": None})


class Routes(AlertCase):
    def test_a_failing_route_is_the_first_problem_until_it_has_caught_up(self):
        dead, hook = Receiver(self), Receiver(self)
        dead.answer = lambda body: (503, {})
        self.store(regression(1))
        collector = self.serve(dead.settings("dead"), hook.settings("hook"))
        status = ("status", "--collector", collector.url)
        wait_until(lambda: route_status(collector, "dead")["error"], "the failure")
        first = self.ask(*status)["problems"][0]
        self.assertEqual((first["kind"], first["names"]), ("routes_failing", ["dead"]))
        self.assertRegex(self.stackshift(*status).stdout,
                         "(?s)Routes: +2, of which 1 failing.*1 route cannot deliver alerts: dead")
        dead.answer = lambda body: None
        wait_for_sent(collector, "dead", 1)
        self.assertNotIn("cannot deliver", self.stackshift(*status).stdout)


@needs_root
class Symbols(StatusCase, SamplingCase):
    def test_a_stripped_program_is_named_until_its_symbols_are_registered(self):
        whole, stripped = build("subject.c", "-g"), self.work / "stripped"
        shutil.copy(whole, stripped)
        subprocess.run(["strip", stripped], check=True)
        agent = self.agent("--pid", self.start(stripped, "plain", 600).pid, "--window=1",
                           "--collector", self.collector.url, "--service=shop", "--release=1")
        wait_until(lambda: "no_symbols" in self.problems(), "the problem")
        agent.stop()
        self.assertIn("no_symbols (stripped)", self.text())
        self.stackshift("release", "add", "--collector", self.collector.url, "--service=shop",
                        "--release=1", "--binary", whole)
        self.assertNotIn("no_symbols", self.problems())
