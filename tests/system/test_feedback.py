"""What on-call says of a regression: from the command line and over HTTP, and in the data set."""
import time

from collector import Collector
from fleet import FleetCase
from harness import wait_until
from receivers import AlertCase, ident, regression, resolved

TOKENS = {role: role * 16 for role in ("ingest", "read", "oncall", "admin")}


class Feedback(AlertCase):
    def setUp(self):
        super().setUp()
        self.store(regression(1), regression(2, kind="improvement"))

    def status(self):
        return self.ask("explain", "--data", self.data, "1111")["status"]

    def test_the_latest_action_counts_and_all_are_kept(self):
        steps = (("acknowledge", "acknowledged"), ("false-alarm", "false_alarm"),
                 ("expected", "expected"), ("clear", "firing"))
        for action, status in steps:
            self.assertEqual(self.feedback(action, 1, "--by", "night shift")["status"], status)
            listed = self.ask("findings", "--data", self.data, "--status", status)
            self.assertEqual([finding["id"] for finding in listed], [ident(1)])
        finding = self.ask("explain", "--data", self.data, "1111")
        self.assertIsNone(finding["feedback"])
        self.assertEqual([(entry["action"], entry["by"]) for entry in finding["feedback_history"]],
                         [(action.replace("-", "_"), "night shift") for action, _ in steps])

    def test_text_shows_it_and_a_note_cannot_steer_the_terminal(self):
        said = self.stackshift("feedback", "--data", self.data, "mute", "1111", "--for", "1d",
                               "--by", "day shift", "--note", "see\n\x1b[2Jticket 7").stdout
        self.assertRegex(said, r"function_1 in shop: muted until 20\d\d-")
        self.assertRegex(self.stackshift("findings", "--data", self.data).stdout,
                         r"regression +muted +shop")
        self.assertRegex(self.stackshift("explain", "--data", self.data, "1111").stdout,
                         r"mute until \S+, by day shift, at \S+: see \?\[2Jticket 7\n")

    def test_a_mute_runs_out(self):
        self.feedback("mute", 1, "--until", int(time.time()) + 3600)
        self.assertEqual(self.status(), "muted")
        self.feedback("mute", 1, "--for", "1s")
        wait_until(lambda: self.status() == "firing", "the mute to end")

    def test_an_acknowledgement_lapses_when_it_doubles_or_comes_back_but_a_verdict_stays(self):
        for action, change, status in (("acknowledge", {"cores": 19}, "acknowledged"),
                                       ("acknowledge", {"cores": 21}, "firing"),
                                       ("acknowledge", {"reopened": 1}, "firing"),
                                       ("expected", {"cores": 99, "reopened": 1}, "expected")):
            self.store(regression(1))
            self.feedback(action, 1)
            self.store(regression(1, **change))
            self.assertEqual(self.status(), status, change)

    def test_a_resolved_regression_can_still_be_called_false(self):
        self.store(resolved(regression(1)))
        finding = self.feedback("false-alarm", 1)
        self.assertEqual((finding["status"], finding["feedback"]["action"]),
                         ("resolved", "false_alarm"))

    def test_only_the_latest_fifty_entries_are_kept(self):
        collector = Collector(self, "--detect-every", 0)
        for number in range(53):
            collector.send("POST", "/api/v1/feedback",
                           query={"id": "1111", "action": "expected", "note": number})
        history = collector.get("/api/v1/explain", id="1111").json()["feedback_history"]
        self.assertEqual([entry["note"] for entry in history], [str(n) for n in range(3, 53)])

    def test_mistakes_are_refused_and_change_nothing(self):
        for words, cause in ((("mute", "1111"), "needs one end"),
                             (("mute", "1111", "--until", "2h"), "has passed"),
                             (("mute", "1111", "--for", "400d"), "at most 366 days"),
                             (("expected", "1111", "--for", "1h"), "only a mute"),
                             (("ignore", "1111"), "not one of"),
                             (("expected", "1111", "--note", "x" * 2001), "longer than 2000"),
                             (("expected", "2222"), "no regression"),
                             (("expected", "ffff"), "no finding"),
                             (("expected",), "argument is missing")):
            self.assertIn(cause, self.refused("feedback", "--data", self.data, *words))
        self.assertEqual(self.ask("explain", "--data", self.data, "1111")["feedback_history"], [])

    def test_an_oncall_token_reads_and_answers_and_does_no_more(self):
        files = {role: self.write(role, token) for role, token in TOKENS.items()}
        collector = Collector(self, *(f"--{role}-tokens={path}" for role, path in files.items()))

        def statuses(method, path, **query):
            return [collector.send(method, f"/api/v1/{path}", query=query, token=token).status
                    for token in (None, *TOKENS.values())]
        self.assertEqual(statuses("POST", "feedback", id="1111", action="clear"),
                         [401, 403, 403, 200, 200])
        self.assertEqual(statuses("GET", "findings"), [401, 403, 200, 200, 200])
        self.assertEqual(statuses("POST", "detect"), [401, 403, 403, 403, 200])
        self.assertEqual(statuses("POST", "import")[3], 403)
        self.assertEqual(statuses("GET", "feedback", id="1111", action="expected")[4], 405)
        self.stackshift("feedback", "--collector", collector.url, "--token-file", files["oncall"],
                        "expected", "1111")
        self.assertEqual(self.status(), "expected")

    def test_the_collectors_price_applies_unless_another_is_given(self):
        self.store(regression(1, cores=10, rollout=0.25))
        collector = Collector(self, "--core-price", 0.04, "--currency", "EUR")
        for target, money in ((("--collector", collector.url), (292, "EUR")),
                              (("--collector", collector.url, "--core-price", 1), (7300, "EUR")),
                              (("--data", self.data), (None, None))):
            finding = self.ask("explain", *target, "1111")
            self.assertEqual((finding["cost_per_month"], finding["currency"]), money)
            self.assertEqual(finding["delta_cores_now"], 2.5)


class FromTheDetector(FleetCase):
    def setUp(self):
        super().setUp()
        self.repo.git("remote", "add", "origin", "https://ci:hunter2@gitlab.example.com/a/shop.git")
        self.wait(4)
        self.culprit = self.edit("pay_read_a", 1.5)
        self.edit("pay_read")
        self.edit("cart_read_a")
        self.release("v2")
        self.wait(3)
        self.finding = self.regression("pay_read_a", "v2", self.culprit)

    def test_suspects_link_to_the_origin_without_its_credentials(self):
        self.assertEqual(self.finding["suspects"][0]["url"],
                         f"https://gitlab.example.com/a/shop/-/commit/{self.culprit}")
        self.assertRegex(self.finding["range"]["url"], r"/a/shop/-/compare/\w{40}\.\.\.\w{40}$")
        text = self.stackshift("explain", "--data", self.data, self.finding["id"], "--commit-url",
                               "https://code.example.com/{host}/{path}/+/{commit}").stdout
        self.assertIn(f"https://code.example.com/gitlab.example.com/a/shop/+/{self.culprit}", text)
        for path in self.data.glob("*.db*"):
            self.assertNotIn(b"hunter2", path.read_bytes())

    def test_it_reaches_the_rows_of_the_regression_and_changes_nothing_else(self):
        before = self.tuples("v2")
        self.stackshift("feedback", "--data", self.data, "false-alarm", self.finding["id"])
        after = self.tuples("v2")
        self.assertEqual({name: row["feedback"] for name, row in after.items()},
                         {"pay_read_a": "false_alarm", "pay_read": "false_alarm",
                          "cart_read_a": None})
        self.assertEqual({name: {**row, "feedback": None, "feedback_at": None}
                          for name, row in after.items()}, before)

        self.stackshift("feedback", "--data", self.data, "clear", self.finding["id"])
        self.assertIsNone(self.tuples("v2")["pay_read_a"]["feedback"])
        changed = self.stackshift("export", "--data", self.data, "--include-filtered",
                                  "--changed-since", after["pay_read_a"]["feedback_at"]).stdout
        self.assertIn('"pay_read_a"', changed)

    def test_it_outlasts_later_passes_until_the_regression_comes_back(self):
        self.stackshift("feedback", "--data", self.data, "acknowledge", self.finding["id"])
        for release, status, reopened in (("v2", "acknowledged", 0), ("v1", "resolved", 0),
                                          ("v2", "firing", 1), ("v2", "firing", 1)):
            self.deploy(release)
            self.wait(2)
            finding = self.regression("pay_read_a", "v2", self.culprit)
            self.assertEqual((finding["status"], finding["reopened"]), (status, reopened))
