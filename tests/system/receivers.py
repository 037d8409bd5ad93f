"""Stand-ins for a webhook, Slack and PagerDuty on loopback, and regressions to tell them of.

The last two refuse, as the real ones do, what breaks their documented limits.
"""
import json
import re
import sqlite3
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from collector import Collector, DataCase
from harness import wait_until

SECRET = "T0/B0/never-to-be-shown"
ROUTING_KEY = "0123456789abcdef" * 2
COLLECTION_FINDINGS = 1


class Server(ThreadingHTTPServer):
    request_queue_size = 256


class Receiver:
    """`attempts` has every body that came, and `taken` those that were answered with success.

    `answer` may be replaced by a function from a body to a status and headers, or to None for the
    usual; it may also wait. With `tls`, a server's ssl context, it speaks HTTPS.
    """
    kind = "webhook"

    def __init__(self, case, tls=None):
        self.attempts, self.taken, self.requests, self.faults = [], [], [], []
        self.answer = lambda body: None
        self.server = Server(("127.0.0.1", 0), self.handler())
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server.server_port}/{SECRET}"
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()
        case.addCleanup(lambda: case.assertEqual(self.faults, []))
        case.addCleanup(self.server.server_close)
        case.addCleanup(self.server.shutdown)

    def handler(receiver):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw = self.rfile.read(int(self.headers["Content-Length"]))
                status, headers = receiver.take(self, raw)
                text = f"Cannot POST {self.path}\n".encode() + raw if status >= 300 else b"ok"
                try:
                    self.send_response(status)
                    for header in {"Content-Length": len(text), **headers}.items():
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(text)
                except ConnectionError:
                    pass

            def log_message(self, *_):
                pass
        return Handler

    def take(self, request, raw):
        try:
            assert request.headers["Content-Type"] == "application/json"
            body = json.loads(raw.decode())
            self.check(body, raw)
        except (AssertionError, LookupError, ValueError) as fault:
            self.faults.append((repr(fault), raw[:2000]))
            return 400, {}
        self.requests.append((time.monotonic(), request.path, request.headers))
        self.attempts.append(body)
        if refusal := self.answer(body):
            return refusal
        self.taken.append(body)
        return 200, {}

    def check(self, body, raw):
        assert body["version"] == 1 and body["findings"]

    def settings(self, name, *lines):
        return "\n".join((f"[route {name}]\nkind = {self.kind}\nurl = {self.url}", *lines, ""))

    def wait(self, count):
        """Returns the last of the first `count` messages."""
        wait_until(lambda: len(self.taken) >= count or self.faults, f"message {count}")
        assert not self.faults, self.faults
        return self.taken[count - 1]

    def news(self):
        return [[(finding["id"], finding["status"]) for finding in message["findings"]]
                for message in self.taken]


class Slack(Receiver):
    kind = "slack"

    def check(self, body, raw):
        assert 0 < len(body["text"]) <= 4000 and body["mrkdwn"] is False
        assert 0 < len(body["blocks"]) <= 50 and len(raw) < 13000
        assert not re.search("[<>]|&(?!amp;|lt;|gt;)", body["text"])
        for block in body["blocks"]:
            if block != {"type": "divider"}:
                assert block["type"] == "section" and block["text"]["verbatim"]
                text = block["text"]["text"]
                assert 0 < len(text.encode("utf-16-le")) // 2 <= 3000
                unlinked = re.sub(r"<https?://[^\s<>|]+\|[\w ,]+>", "", text)
                assert not re.search("[<>]|&(?!amp;|lt;|gt;)", unlinked)
                assert all(line.count("`") % 2 == 0 for line in text.split("\n"))

    @staticmethod
    def text(message):
        return "\n".join(block["text"]["text"] for block in message["blocks"] if "text" in block)


class PagerDuty(Receiver):
    kind = "pagerduty"

    def check(self, body, raw):
        assert len(raw) <= 512_000 and len(body["routing_key"]) == 32
        assert 0 < len(body["dedup_key"]) <= 255
        assert body["event_action"] in ("trigger", "acknowledge", "resolve")
        if body["event_action"] == "trigger":
            payload = body["payload"]
            assert 0 < len(payload["summary"].encode()) <= 1024 and payload["source"]
            assert payload["severity"] in ("critical", "error", "warning", "info")
            assert all(re.match("https?://", link["href"]) for link in body["links"])

    def settings(self, name, *lines):
        return super().settings(name, f"key = {ROUTING_KEY}", *lines)

    def news(self):
        return [(event["event_action"], event["dedup_key"].removeprefix("stackshift-"))
                for event in self.taken]


def regression(number, cores=10, service="shop", release="v2", **others):
    """A finding as the detector stores it. Its id is the number's digit, 16 times."""
    return {"id": ident(number), "kind": "regression", "state": "open", "service": service,
            "function": f"function_{number}", "time": "2026-06-01T08:00:00Z", "release": release,
            "previous_release": "v1", "pattern": "step", "share_before": 0.04, "share_after": 0.06,
            "delta_normalised": 0.02, "delta_cores": cores, "rollout": 1, "reopened": 0,
            "suspects": [], "memory": {"version": 1}, **others}


def ident(number):
    return f"{number:x}" * 16 if number < 16 else f"{number:016x}"


def resolved(finding):
    return {**finding, "state": "resolved", "resolution": "rolled_back", "rollout": 0,
            "resolved_at": "2026-06-01T12:00:00Z"}


class AlertCase(DataCase):
    """Writes findings straight into the store, so that a test can have any that it likes."""

    def setUp(self):
        super().setUp()
        self.load("main;work 1\n", service="other")

    def store(self, *findings):
        with closing(sqlite3.connect(self.data / "stackshift.db", timeout=60)) as db, db:
            db.executemany(f"REPLACE INTO records VALUES ({COLLECTION_FINDINGS}, ?, ?, 0, ?, ?)", [
                (f["id"], f["service"], (f["kind"], f["state"]) == ("regression", "open"),
                 json.dumps(f)) for f in findings])
            db.execute(f"INSERT INTO collections VALUES ({COLLECTION_FINDINGS}, 1) "
                       "ON CONFLICT DO UPDATE SET revision = revision + 1")

    def serve(self, *sections, flags=()):
        path = self.write("collector.conf", "\n".join(sections))
        return Collector(self, "--config", path, "--detect-every", 0, *flags)

    def feedback(self, action, number, *flags):
        return self.ask("feedback", "--data", self.data, action, ident(number), *flags)


def route_status(collector, name):
    return {route["route"]: route for route in collector.get("/api/v1/notify-status").json()}[name]


def wait_for_sent(collector, name, count):
    """Until the collector, too, knows that they have arrived."""
    wait_until(lambda: route_status(collector, name)["sent"] >= count, f"{count} sent to {name}")
