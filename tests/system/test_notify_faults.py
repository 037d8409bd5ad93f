"""Routes when what they stand on is at fault: the store, a certificate, the receiver's kind."""
import resource
import signal
import sqlite3
import ssl
import subprocess
from contextlib import closing

from harness import wait_until
from receivers import (SECRET, AlertCase, PagerDuty, Receiver, ident, regression, route_status,
                       wait_for_sent)

A, B = ident(1), ident(2)
COLLECTION_OUTBOX = 5


class Alerts(Receiver):
    kind = "alertmanager"

    def check(self, body, raw):
        assert body[0]["labels"]["alertname"] == "CPURegression"


def limit_files(collector, size):
    resource.prlimit(collector.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


class UnwritableStore(AlertCase):
    """With a limit of 0 on the size of its files, all of the collector's writes fail."""

    def start_with(self, receiver, *lines):
        self.collector = self.serve(receiver.settings("route", *lines))

    def break_before_the_reply(self, receiver):
        def answer(body):
            receiver.answer = lambda body: None
            limit_files(self.collector, 0)
        receiver.answer = answer

    def wait_for_failures(self):
        wait_until(lambda: route_status(self.collector, "route")["failures"] >= 2, "failures")
        self.assertGreater(self.collector.metrics()['route_failing_seconds{route="route"}'], 0)

    def assert_paged_once_after_recovery(self, pager):
        limit_files(self.collector, resource.RLIM_INFINITY)
        self.store(regression(2, cores=1, release="later"))
        wait_for_sent(self.collector, "route", 2)
        self.assertEqual(pager.news(), [("trigger", A), ("trigger", B)])
        self.assertIsNone(route_status(self.collector, "route")["error"])

    def assert_reminded(self, alerts):
        count = len(alerts.taken)
        wait_until(lambda: len(alerts.taken) >= count + 3, "reminders")

    def test_a_page_that_cannot_be_noted_waits(self):
        pager = PagerDuty(self)
        self.start_with(pager)
        limit_files(self.collector, 0)
        self.store(regression(1))
        self.wait_for_failures()
        self.assertEqual(pager.attempts, [])
        self.assert_paged_once_after_recovery(pager)

    def test_a_page_whose_arrival_cannot_be_noted_is_not_repeated(self):
        pager = PagerDuty(self)
        self.start_with(pager)
        self.break_before_the_reply(pager)
        self.store(regression(1))
        self.wait_for_failures()
        self.assert_paged_once_after_recovery(pager)

    def test_reminders_go_on_while_an_arrival_cannot_be_noted(self):
        alerts = Alerts(self)
        self.start_with(alerts, "resend = 1s")
        self.break_before_the_reply(alerts)
        self.store(regression(1))
        alerts.wait(1)
        self.assert_reminded(alerts)

    def test_reminders_go_on_while_an_old_entry_cannot_be_removed(self):
        alerts = Alerts(self)
        self.store(regression(1))
        self.start_with(alerts, "resend = 1s")
        wait_for_sent(self.collector, "route", 1)
        limit_files(self.collector, 0)
        with closing(sqlite3.connect(self.data / "stackshift.db", timeout=60)) as db, db:
            db.execute(f"INSERT INTO records VALUES ({COLLECTION_OUTBOX}, ?, '', 0, 0, ?)",
                       (f"route\talertmanager\t{B}",
                        '{"version": 1, "status": "resolved", "is_confirmed": true}'))
        self.assert_reminded(alerts)

    def test_reminders_go_on_while_nothing_can_be_read(self):
        alerts = Alerts(self)
        self.store(regression(1))
        self.start_with(alerts, "resend = 1s")
        wait_for_sent(self.collector, "route", 1)
        with closing(sqlite3.connect(self.data / "stackshift.db", timeout=60)) as db, db:
            db.execute("DROP TABLE records")
        self.wait_for_failures()
        self.assert_reminded(alerts)
        self.assertEqual(self.collector.metrics()["store_up"], 0)


class Receivers(AlertCase):
    def certificate(self, name):
        paths = self.work / f"{name}.pem", self.work / f"{name}.key"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                        f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1", "-out", paths[0],
                        "-keyout", paths[1]], check=True, capture_output=True)
        return paths

    def test_https_is_verified_and_a_replaced_authority_needs_no_reload(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self.certificate("receiver"))
        context.load_verify_locations(self.certificate("client")[0])
        context.verify_mode = ssl.CERT_REQUIRED
        hook, (trusted, _) = Receiver(self, context), self.certificate("trusted")
        client = "tls-cert = client.pem", "tls-key = client.key"
        self.store(regression(1))
        collector = self.serve(hook.settings("own", "tls-ca = trusted.pem", *client),
                               hook.settings("system", *client))
        for name in "own", "system":
            error = wait_until(lambda name=name: route_status(collector, name)["error"], name)
            self.assertIn("certificate", error)
            self.assertNotIn(SECRET, error)
        self.assertEqual(hook.attempts, [])
        (self.work / "receiver.pem").replace(trusted)
        hook.wait(1)
        self.assertEqual([message["route"] for message in hook.taken], ["own"])

    def test_a_route_whose_kind_is_changed_stops_failing(self):
        alerts, hook = Alerts(self), Receiver(self)
        alerts.answer = lambda body: (404, {})
        self.store(regression(1))
        collector = self.serve(alerts.settings("route", "resend = 1s"))
        wait_until(lambda: route_status(collector, "route")["failures"] >= 2, "a failed reminder")
        self.write("collector.conf", hook.settings("route"))
        collector.process.send_signal(signal.SIGHUP)
        wait_for_sent(collector, "route", 1)
        self.assertIsNone(route_status(collector, "route")["error"])
