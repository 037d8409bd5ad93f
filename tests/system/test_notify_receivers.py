"""What each receiver gets: the real Alertmanager, and stand-ins for Slack and PagerDuty."""
import json
import re
import time
import urllib.request
from datetime import datetime

from collector import Collector
from fleet import FleetCase
from harness import wait_until
from receivers import AlertCase, PagerDuty, Receiver, Slack, ident, regression, resolved

RESOLVE_TIMEOUT_S = 1
MARKUP = "<!channel> <https://example.com|x> *a* `b` &amp; @here\n\x1b[2J "


class Downstream(Receiver):
    """What Alertmanager notifies."""

    def check(self, body, raw):
        assert body["version"] == "4"


class Alertmanager:
    def __init__(self, case, port=0):
        self.downstream = Downstream(case)
        folder = case.work / f"alertmanager-{time.monotonic_ns()}"
        folder.mkdir()
        (folder / "config.yml").write_text(json.dumps({
            "global": {"resolve_timeout": f"{RESOLVE_TIMEOUT_S}s"},
            "route": {"receiver": "hook", "group_by": ["alertname", "service", "release"],
                      "group_wait": "1s", "group_interval": "1s"},
            "receivers": [{"name": "hook", "webhook_configs": [{"url": self.downstream.url}]}]}))
        with open(folder / "log", "w") as log:
            self.process = case.start(
                "prometheus-alertmanager", f"--config.file={folder}/config.yml",
                f"--storage.path={folder}", f"--web.listen-address=127.0.0.1:{port}",
                "--web.external-url=http://127.0.0.1/", "--cluster.listen-address=", stderr=log)
        self.port = int(wait_until(lambda: re.search(
            r'Listening on" address=127\.0\.0\.1:(\d+)', (folder / "log").read_text()),
            "Alertmanager")[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def alerts(self):
        with urllib.request.urlopen(f"{self.url}/api/v2/alerts") as reply:
            return json.load(reply)

    def settings(self, *lines):
        return "\n".join(("[route alerts]", "kind = alertmanager", f"url = {self.url}/",
                          "resend = 2s", *lines, ""))


class FromTheDetector(FleetCase):
    def serve(self, *sections):
        (self.work / "collector.conf").write_text("\n".join(sections))
        return Collector(self, "--config", self.work / "collector.conf", "--core-price", 0.05,
                         "--public-url", "https://profiles.example.com/")

    def test_alertmanager_keeps_it_firing_past_its_timeout_until_a_rollback(self):
        self.wait(4)
        self.edit("pay_read_a", 1.6)
        self.edit("cart_write_b", 1.6)
        self.release("v2")
        self.wait(3)
        ids = sorted(finding["id"] for finding in self.of_kind("regression"))
        manager = Alertmanager(self)
        self.serve(manager.settings("label = team=payments", "severity = critical"))
        told = manager.downstream.wait(1)
        self.assertEqual(sorted(alert["labels"]["finding"] for alert in told["alerts"]), ids)
        self.assertEqual(told["commonLabels"], {"alertname": "CPURegression", "service": "shop",
                                                "release": "v2", "severity": "critical",
                                                "team": "payments"})
        self.assertIn(told["alerts"][0]["generatorURL"],
                      [f"https://profiles.example.com/findings/{each}" for each in ids])

        def renewed_after(alert):
            times = [datetime.fromisoformat(alert[key]) for key in ("startsAt", "updatedAt")]
            return (times[1] - times[0]).total_seconds()
        first = manager.alerts()[0]
        wait_until(lambda: renewed_after(manager.alerts()[0]) > 4 * RESOLVE_TIMEOUT_S, "resends")
        self.assertEqual([alert["status"]["state"] for alert in manager.alerts()], ["active"] * 2)
        self.assertGreater(manager.alerts()[0]["endsAt"], first["endsAt"])

        self.deploy("v1")
        self.wait(2)
        ended = manager.downstream.wait(2)
        self.assertEqual([message["status"] for message in manager.downstream.taken],
                         ["firing", "resolved"])
        self.assertEqual([alert["annotations"]["resolution"] for alert in ended["alerts"]],
                         ["rolled_back"] * 2)
        self.assertEqual(manager.alerts(), [])

    def test_hostile_names_and_commit_messages_stay_text_within_every_limit(self):
        self.repo.git("remote", "add", "origin", "https://ci:hunter2@github.com/example/shop")
        self.repo.git("config", "i18n.commitEncoding", "x-unknown")
        name = "evil_@here_" + "é" * 4000
        self.distort = lambda host, frames: {
            tuple(name if frame == "pay_read_a" else frame for frame in frames): 1}
        self.wait(4)
        self.edit("pay_read_a", 1.6)
        self.repo.git("commit", "-q", "--amend", "-m", MARKUP + "\udcff\udcfe" + "&😀" * 9000)
        commit = self.repo.git("rev-parse", "HEAD")
        self.release("v2<!here>&")
        self.wait(3)
        slack, pager, manager = Slack(self), PagerDuty(self), Alertmanager(self)
        self.serve(slack.settings("chat"), pager.settings("pager"), manager.settings())

        text, event = Slack.text(slack.wait(1)), pager.wait(1)
        alert = manager.downstream.wait(1)["alerts"][0]
        self.assertIn(f"<https://github.com/example/shop/commit/{commit}|{commit[:10]}> "
                      "`&lt;!channel&gt; &lt;https://example.com|x&gt; *a* ˋbˋ &amp;amp; @here",
                      text)
        self.assertIn("`v1` → `v2&lt;!here&gt;&amp;`", text)
        self.assertRegex(event["payload"]["summary"], r"in shop v2<!here>&: .* in evil_.*é…$")
        self.assertIn(f"https://github.com/example/shop/commit/{commit}",
                      [link["href"] for link in event["links"]])
        self.assertIn("ÿþ&😀", alert["annotations"]["description"])
        self.assertNotRegex(json.dumps([text, event, alert]), r"hunter2|\\u001b")


class Payloads(AlertCase):
    def test_slack_tells_all_that_is_needed_to_decide(self):
        slack = Slack(self)
        finding = regression(1, cores=40, rollout=0.25, function="Cart::__add_*", suspects=[
            {"commit": "a" * 40, "confidence": 0.94, "subject": "Accept codes in any case"}],
            range={"repo_url": "https://github.com/example/shop"})
        self.store(finding)
        self.serve(slack.settings("chat"),
                   flags=("--core-price", 0.04, "--public-url", "https://profiles.example.com"))
        self.assertEqual(Slack.text(slack.wait(1)).splitlines(), [
            "*CPU regression in `shop` `v2`: +40.0 cores (1168 USD a month) in `Cart::__add_*`*",
            "Share: 4.00% → 6.00% of the service's CPU",
            "Cost: +40.0 cores (1168 USD a month) on all hosts",
            "Release: `v1` → `v2`",
            "Began: 2026-06-01T08:00:00Z",
            "Rollout: 25% of the hosts, so 10.0 cores so far",
            f"Finding: `{ident(1)}` · <https://profiles.example.com/findings/{ident(1)}|"
            "Graphs, diff and actions>",
            "Suspects:",
            f"94% <https://github.com/example/shop/commit/{'a' * 40}|{'a' * 10}> "
            "`Accept codes in any case`"])
        self.feedback("acknowledge", 1, "--by", "night shift", "--note", MARKUP)
        self.assertRegex(Slack.text(slack.wait(2)),
                         r"(?s)^\*Acknowledged: .*, by `night shift`: `&lt;!channel")
        self.store(resolved(finding))
        self.assertRegex(Slack.text(slack.wait(3)), r"(?s)^\*Resolved: .*Ended: rolled back")

    def test_the_longest_of_everything_fits_and_slack_gets_one_message_a_second(self):
        def long(text, size):
            return ((MARKUP + text) * size)[:size]
        address = "https://github.com/" + "r" * 281
        suspects = [{"commit": "c" * 40, "confidence": 0.1, "subject": long("😀", 9000)}] * 10
        self.store(*(regression(n, service=f"{n % 3}" + "&" * 254, release=long("<", 255),
                                previous_release=long(">", 255), function=long("&", 16384),
                                suspects=suspects,
                                range={"repo_url": address, "good": "a" * 40, "bad": "b" * 40})
                     for n in range(1, 121)))
        slack, pager = Slack(self), PagerDuty(self)
        self.serve(slack.settings("chat", "max-per-hour = 1"), pager.settings("pager"),
                   flags=("--core-price", 1e9, "--public-url", "https://example.com/" + "p" * 480))
        pager.wait(3)
        slack.wait(2)
        self.assertEqual(sorted(message["text"].split()[0] for message in slack.taken),
                         ["40", "80"])
        self.assertRegex(Slack.text(slack.taken[0]), r"and \d+ more$")
        self.assertGreaterEqual(slack.requests[1][0] - slack.requests[0][0], 1)

    def test_an_alertmanager_that_restarts_is_told_again(self):
        self.store(*(regression(n) for n in range(1, 101)))
        manager = Alertmanager(self)
        self.serve(manager.settings())
        wait_until(lambda: len(manager.alerts()) == 100, "the alerts")
        manager.process.kill()
        manager.process.wait()
        self.feedback("expected", 1)
        self.feedback("acknowledge", 2)
        manager = Alertmanager(self, manager.port)
        wait_until(lambda: len(manager.alerts()) == 99, "the alerts again")
        self.assertEqual([alert["labels"]["finding"] for alert in manager.alerts()
                          if alert["annotations"]["status"] == "acknowledged"], [ident(2)])

    def test_alertmanager_takes_a_test_alert_and_its_end(self):
        manager = Alertmanager(self)
        path = self.write("collector.conf", manager.settings())
        self.stackshift("notify", "test", "alerts", "--config", path)
        self.assertEqual([alert["labels"]["service"] for alert in manager.alerts()],
                         ["stackshift-test"])
        self.stackshift("notify", "test", "alerts", "--config", path, "--resolve")
        self.assertEqual(manager.alerts(), [])
