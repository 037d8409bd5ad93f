"""Announcing regressions: once, to the right routes, through restarts, crashes and outages."""
import json
import signal
import threading
import time

from collector import Collector
from fleet import FleetCase
from harness import wait_until
from receivers import (ROUTING_KEY, SECRET, AlertCase, PagerDuty, Receiver, ident, regression,
                       resolved, route_status, wait_for_sent)

A, B, C, D = map(ident, range(1, 5))


def stall(case, receiver):
    """Has the receiver keep each request waiting until the returned event is set."""
    event = threading.Event()
    receiver.answer = lambda body: event.wait() and None
    case.addCleanup(event.set)
    return event


class FromTheDetector(FleetCase):
    def test_what_detect_found_is_announced_once_resolved_by_a_rollback_and_reopened(self):
        self.repo.git("remote", "add", "origin", "git@github.com:example/shop.git")
        self.wait(4)
        culprits = {name: self.edit(name, 1.6) for name in ("pay_read_a", "cart_write_b")}
        self.release("v2")
        self.wait(3)
        hook = Receiver(self)
        flags = ("--webhook", hook.url, "--core-price", 0.05)
        collector = Collector(self, *flags)
        message = hook.wait(1)
        self.assertEqual((message["service"], message["previous_release"], message["release"]),
                         ("shop", "v1", "v2"))
        self.assertEqual({f["function"]: f["suspects"][0]["url"] for f in message["findings"]},
                         {name: f"https://github.com/example/shop/commit/{commit}"
                          for name, commit in culprits.items()})
        cores = sum(finding["delta_cores"] for finding in self.of_kind("regression"))
        self.assertAlmostEqual(message["delta_cores"], cores, 5)
        self.assertAlmostEqual(message["cost_per_month"], cores * 0.05 * 730, 3)
        self.assertEqual(message["url"], f"{collector.url}/findings/{message['key']}")

        collector.stop()
        collector = Collector(self, *flags)
        self.wait(1)
        for count, release in (2, "v1"), (3, "v2"):
            self.deploy(release)
            self.wait(2)
            hook.wait(count)
        self.assertEqual([[status for _, status in news] for news in hook.news()],
                         [["firing"] * 2, ["resolved"] * 2, ["firing"] * 2])
        self.assertEqual(len({message["id"] for message in hook.taken}), 3)
        self.assertRegex(hook.taken[2]["summary"], "^Back again: 2 CPU regressions in shop v2: ")

        self.stackshift("notify", "test", "webhook", "--collector", collector.url)
        self.assertEqual(sorted(hook.wait(4)["findings"][0]), sorted(message["findings"][0]))


class Routing(AlertCase):
    """A later finding's message shows that nothing was sent for an earlier one."""

    def test_only_open_regressions_above_min_delta_are_announced(self):
        hook = Receiver(self)
        self.store(regression(1, release="a", delta_normalised=0.009),
                   regression(2, release="b", kind="improvement"),
                   resolved(regression(3, release="c")), regression(4, cores=1, release="d"))
        self.serve(flags=("--webhook", hook.url, "--min-delta", "1%"))
        hook.wait(1)
        self.assertEqual(hook.news(), [[(D, "firing")]])

    def test_a_confirmed_commit_takes_the_suspects_place(self):
        pager, suspects = PagerDuty(self), [{"commit": "a" * 40, "confidence": 0.9}]
        self.store(regression(1, cores=1, suspects=suspects))
        collector = self.serve(pager.settings("pager", "min-cores = 5"),
                               flags=("--commit-url", "https://example.com/{commit}"))
        reply = collector.send("POST", "/api/v1/confirm", query={"id": A, "commit": "b" * 40})
        self.assertEqual(reply.status, 200)
        self.store(regression(1, cores=10, suspects=suspects))
        event = pager.wait(1)
        self.assertIn("Confirmed by bisection:\\nbbbbbbbbbb", json.dumps(event["payload"]))
        self.assertEqual(event["links"][-1]["href"], "https://example.com/" + "b" * 40)
        self.assertNotIn("a" * 10, json.dumps(event))

    def test_services_and_costs_choose_the_route(self):
        tickets, pager = Receiver(self), PagerDuty(self)
        self.store(regression(1, 8, "shop-eu"), regression(2, 13, "shop-eu"),
                   regression(3, 5, "shop-us"), regression(4, 99, "shop-test"),
                   regression(5, 99, "search"))
        self.serve(tickets.settings("tickets", "max-cores = 20"),
                   pager.settings("pager", "service = shop-*", "except-service = *-test",
                                  "min-cores = 20"))
        tickets.wait(1)
        pager.wait(1)
        self.assertEqual((tickets.news(), pager.news()), ([[(C, "firing")]], [("trigger", B)]))

    def test_a_rollout_that_passes_the_threshold_pages_and_a_dip_ends_nothing(self):
        tickets, pager = Receiver(self), PagerDuty(self)
        self.store(regression(1, 100, rollout=0.05))
        self.serve(tickets.settings("tickets", "cost = now", "max-cores = 20"),
                   pager.settings("pager", "cost = now", "min-cores = 20"))
        tickets.wait(1)
        self.assertEqual(pager.attempts, [])
        self.store(regression(1, 100, rollout=0.5))
        pager.wait(1)
        self.store(regression(1, 100, rollout=0.1), regression(2, 50, release="v3"))
        pager.wait(2)
        self.store(resolved(regression(1, 100)))
        pager.wait(3)
        tickets.wait(2)
        self.assertEqual(pager.news(), [("trigger", A), ("trigger", B), ("resolve", A)])
        self.assertEqual(tickets.news(), [[(A, "firing")], [(A, "resolved")]])

    def test_a_release_is_one_incident_until_its_last_finding_ends(self):
        hook, pager = Receiver(self), PagerDuty(self)
        self.store(regression(1))
        self.serve(hook.settings("hook"), pager.settings("pager"))
        for count, pages, finding in ((1, 1, regression(2, 50)), (2, 2, resolved(regression(1))),
                                      (3, 2, resolved(regression(2)))):
            hook.wait(count)
            pager.wait(pages)
            self.store(finding)
        self.assertEqual(hook.wait(4)["status"], "resolved")
        pager.wait(3)
        self.assertEqual(pager.news(), [("trigger", A), ("trigger", A), ("resolve", A)])
        self.assertEqual(hook.news(), [[(A, "firing")], [(B, "firing")], [(A, "resolved")],
                                       [(B, "resolved")]])

    def test_feedback_reaches_the_pager_and_a_mute_ends_by_itself(self):
        pager = PagerDuty(self)
        self.store(regression(1))
        self.serve(pager.settings("pager"))
        for count, words in enumerate((("acknowledge",), ("mute", "--for", "1h"),
                                       ("mute", "--for", "2s"), ("false-alarm",)), 1):
            pager.wait(count)
            self.feedback(words[0], 1, *words[1:])
        pager.wait(5)
        self.assertEqual([action for action, _ in pager.news()],
                         ["trigger", "acknowledge", "resolve", "trigger", "resolve"])

    def test_a_regression_that_flaps_stays_one_alert(self):
        hook = Receiver(self)
        flapping = regression(1, reopened=2)
        self.store(flapping)
        self.serve(hook.settings("hook"))
        hook.wait(1)
        self.store({**resolved(flapping), "resolved_at": time.strftime("%FT%TZ", time.gmtime())},
                   regression(2, release="v3"))
        hook.wait(2)
        self.store({**resolved(flapping), "resolved_at": "2020-01-01T00:00:00Z"})
        hook.wait(3)
        self.assertEqual(hook.news(), [[(A, "firing")], [(B, "firing")], [(A, "resolved")]])

    def test_a_regression_of_the_whole_fleet_is_a_few_pages_even_after_a_restart(self):
        pager = PagerDuty(self)
        self.store(*(regression(n, cores=n, service=f"service-{n}") for n in range(1, 301)))
        collector = self.serve(pager.settings("pager", "max-per-hour = 2"))
        storm = pager.wait(3)
        self.assertEqual([key for _, key in pager.news()[:2]], [ident(300), ident(299)])
        self.assertRegex(storm["payload"]["summary"], "^298 CPU regressions in several services")
        collector.stop()
        self.store(regression(301, service="late"),
                   resolved(regression(300, service="service-300")))
        self.serve(pager.settings("pager", "max-per-hour = 2"))
        pager.wait(4)
        self.assertEqual(pager.news()[3:], [("resolve", ident(300))])


class Delivery(AlertCase):
    def setUp(self):
        super().setUp()
        self.hook = Receiver(self)
        self.store(regression(1))

    def assert_told_once(self):
        self.store(regression(2, release="later"))
        self.hook.wait(2)
        self.assertEqual(self.hook.news(), [[(A, "firing")], [(B, "firing")]])

    def test_it_outlasts_an_outage_and_a_restart_and_keeps_its_id(self):
        self.hook.answer = lambda body: (503, {})
        collector = self.serve(self.hook.settings("hook"))
        wait_until(lambda: route_status(collector, "hook")["failures"] >= 2, "a retry")
        metrics = collector.metrics()
        self.assertEqual(metrics['notifications_pending{route="hook"}'], 1)
        self.assertGreater(metrics['route_failing_seconds{route="hook"}'], 0)
        self.assertIn("answered 503",
                      self.stackshift("notify", "status", "--collector", collector.url).stdout)
        collector.stop()
        collector = self.serve(self.hook.settings("hook"))
        wait_until(lambda: route_status(collector, "hook")["failures"], "another failure")
        self.hook.answer = lambda body: None
        self.hook.wait(1)
        self.assertEqual(len({message["id"] for message in self.hook.attempts}), 1)
        self.assert_told_once()
        wait_for_sent(collector, "hook", 2)
        metrics = collector.metrics()
        names = "notifications_sent_total", "notifications_pending", "route_failing_seconds"
        self.assertEqual([metrics[f'{name}{{route="hook"}}'] for name in names], [2, 0, 0])

    def test_a_crash_after_the_reply_repeats_nothing(self):
        collector = self.serve(self.hook.settings("hook"))
        wait_for_sent(collector, "hook", 1)
        collector.process.kill()
        collector.process.wait()
        self.serve(self.hook.settings("hook"))
        self.assert_told_once()

    def crash_before_the_reply(self):
        event = stall(self, self.hook)
        collector = self.serve(self.hook.settings("hook"))
        wait_until(lambda: self.hook.attempts, "the request")
        collector.process.kill()
        collector.process.wait()
        event.set()
        self.hook.wait(1)

    def test_a_crash_before_the_reply_repeats_the_same_message(self):
        self.crash_before_the_reply()
        self.serve(self.hook.settings("hook"))
        self.assertEqual(self.hook.wait(2)["id"], self.hook.wait(1)["id"])

    def test_what_may_have_arrived_before_a_crash_is_resolved(self):
        self.crash_before_the_reply()
        self.store(resolved(regression(1)))
        self.serve(self.hook.settings("hook"))
        self.hook.wait(2)
        self.assertEqual(self.hook.news(), [[(A, "firing")], [(A, "resolved")]])

    def test_a_receiver_that_hangs_holds_up_neither_the_others_nor_the_stop(self):
        hanging = Receiver(self)
        stall(self, hanging)
        collector = self.serve(hanging.settings("hanging", "timeout = 1h"),
                               self.hook.settings("hook"))
        wait_until(lambda: hanging.attempts, "the request")
        self.hook.wait(1)
        self.assert_told_once()
        collector.stop()
        self.assertEqual(len(hanging.attempts), 1)

    def test_retry_after_is_obeyed(self):
        self.hook.answer = lambda body: len(self.hook.attempts) == 1 and (429, {"Retry-After": 3})
        self.serve(self.hook.settings("hook"))
        self.hook.wait(1)
        self.assertGreaterEqual(self.hook.requests[1][0] - self.hook.requests[0][0], 3)

    def test_a_message_that_always_fails_holds_up_no_other(self):
        self.store(regression(2, cores=1, release="later"))
        self.hook.answer = lambda body: body["key"] == A and (500, {})
        self.serve(self.hook.settings("hook"))
        self.assertEqual(self.hook.wait(1)["key"], B)

    def test_a_refused_page_is_not_retried_until_the_key_is_mended(self):
        pager = PagerDuty(self)
        pager.answer = lambda body: body["routing_key"] != ROUTING_KEY and (400, {})
        key = self.write("key", "x" * 32)
        collector = self.serve(f"[route pager]\nkind = pagerduty\nurl = {pager.url}\n"
                               f"key-file = {key}\n")
        wait_until(lambda: pager.attempts, "the first page")
        self.store(regression(2, cores=1, release="later"))
        wait_until(lambda: collector.metrics()['notifications_refused{route="pager"}'] == 2, "both")
        self.assertEqual(len(pager.attempts), 2)
        self.write("new", f"\ufeff{ROUTING_KEY}\r\n\r\n").replace(key)
        pager.wait(2)
        self.assertEqual(pager.news(), [("trigger", A), ("trigger", B)])

    def test_secrets_stay_out_of_everything_even_if_the_receiver_repeats_them(self):
        pager = PagerDuty(self)
        pager.answer = self.hook.answer = lambda body: (404, {})
        token = self.write("token", "bearer-secret")
        collector = self.serve(pager.settings("pager", f"token-file = {token}"),
                               flags=("--webhook", self.hook.url.replace("//", "//u:pass-secret@"),
                                      "--verbose"))
        wait_until(lambda: all(route_status(collector, name)["error"]
                               for name in ("pager", "webhook")), "both to fail")
        self.assertEqual(pager.requests[0][2]["Authorization"], "Bearer bearer-secret")
        shown = [self.refused("notify", "test", "pager", "--collector", collector.url),
                 self.stackshift("serve", "--check-config", "--webhook", self.hook.url,
                                 "--config", self.work / "collector.conf").stdout,
                 *(collector.get(path).body.decode() for path in (
                     "/metrics", "/api/v1/notify-status", "/api/v1/findings")),
                 json.dumps(self.hook.attempts), collector.log(),
                 *(path.read_text("latin-1") for path in self.data.glob("*.db*"))]
        self.assertIn("answered 404", shown[0])
        for secret in SECRET, ROUTING_KEY, "bearer-secret", "pass-secret":
            self.assertEqual([text[:200] for text in shown if secret in text], [])

    def test_sighup_adds_changes_and_removes_routes_and_a_bad_file_changes_nothing(self):
        moved, added = Receiver(self), Receiver(self)
        collector = self.serve(self.hook.settings("hook"), self.hook.settings("old", "service = x"))
        wait_for_sent(collector, "hook", 1)
        self.write("collector.conf", "[route hook]\nkind = slack\n")
        collector.process.send_signal(signal.SIGHUP)
        collector.wait_for_log("route hook: it needs either url or url-file")
        self.write("collector.conf", moved.settings("hook") + added.settings("new"))
        collector.process.send_signal(signal.SIGHUP)
        added.wait(1)
        self.store(resolved(regression(1)))
        moved.wait(1)
        self.assertEqual((self.hook.news(), moved.news()), ([[(A, "firing")]], [[(A, "resolved")]]))
        routes = self.ask("notify", "status", "--collector", collector.url)
        self.assertEqual([route["route"] for route in routes], ["hook", "new"])


class Settings(AlertCase):
    def test_mistakes_are_named_with_their_place_and_without_the_secret(self):
        url = f"http://127.0.0.1:1/{SECRET}"
        hook = f"kind = webhook\nurl = {url}\n"
        self.write("words", f"the address is {url}")
        for lines, cause in ((f"url = {url}", "kind"),
                             ("kind = slack", "either url or url-file"),
                             (f"kind = slack\nurl = hooks/{SECRET}", "expected http"),
                             (f"kind = slack\nurl-file = {url}", "an address goes in url"),
                             ("kind = slack\nurl-file = words", "must hold one http"),
                             ("kind = slack\nurl-file = missing", "missing"),
                             (f"kind = pagerduty\nurl = {url}", "either key or key-file"),
                             (f"kind = pagerduty\nurl = {url}\nkey = {SECRET}", "32 characters"),
                             (hook + "min-cores = 5\nmax-cores = 5", "above min-cores"),
                             (hook + "service = a, b", "without commas"),
                             (hook + "except-service = a,b", "without commas"),
                             (hook + "label = team.name=a", "not NAME=VALUE"),
                             (hook + "label = service=a", "stackshift's own"),
                             (hook + "min-core = 5", "did you mean min-cores")):
            path = self.write("collector.conf", f"[route one]\n{lines}\n")
            said = self.refused("serve", "--check-config", "--config", path)
            self.assertIn(cause, said)
            self.assertIn("collector.conf, line ", said)
            self.assertNotIn(SECRET, said)

    def test_notify_test_tries_one_route_here_or_at_the_collector_and_stores_nothing(self):
        pager, hook = PagerDuty(self), Receiver(self)
        collector = self.serve(pager.settings("pager", "min-cores = 1000"), hook.settings("hook"))
        self.stackshift("notify", "test", "pager", "--config", self.work / "collector.conf")
        self.stackshift("notify", "test", "pager", "--collector", collector.url, "--resolve")
        self.assertEqual(pager.news(), [("trigger", "test"), ("resolve", "test")])
        self.assertRegex(pager.taken[0]["payload"]["summary"], "^TEST: ")
        self.assertEqual((hook.attempts, self.ask("findings", "--data", self.data)), ([], []))
        self.assertIn("the settings have pager, hook",
                      self.refused("notify", "test", "page", "--collector", collector.url))
