"""`stackshift serve`: windows in, limits, and what it says about itself."""
import contextlib
import gzip
import http.client
import itertools
import random
import resource
import shutil
import signal
import socket
import subprocess
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from collector import Collector, DataCase, folded, last_minute, pprof, window
from harness import wait_until

WINDOWS = "/api/v1/windows"
STACKS = {"main;parse": 3, "main;write": 1}


def begin_upload(collector, method, path, size):
    """Sends the headers of a request whose body is still to come."""
    connection = collector.connect()
    connection.putrequest(method, path)
    connection.putheader("Content-Length", size)
    connection.endheaders()
    return connection


class Windows(DataCase):
    def test_windows_sent_at_once_and_twice_count_once(self):
        collector, start = Collector(self), last_minute()
        bodies = [window(STACKS, n + 1, start, host=f"web-{n}") for n in range(40)] * 2
        with ThreadPoolExecutor(16) as pool:
            replies = list(pool.map(lambda body: collector.send("POST", WINDOWS, body), bodies))
        self.assertEqual({reply.status for reply in replies}, {200})
        self.assertEqual(self.stacks(), {"main;parse": 120, "main;write": 40})
        metrics = collector.metrics()
        self.assertEqual([metrics[name] for name in (
            "windows_stored_total", "windows_duplicate_total", "samples_stored_total",
            "hosts_reporting", 'http_requests_total{role="ingest",code="200"}')],
            [40, 40, 160, 40, 80])

    def test_what_was_acknowledged_survives_a_kill(self):
        collector, body = Collector(self), window(STACKS, 1, last_minute())
        self.assertEqual(collector.send("POST", WINDOWS, body).status, 200)
        collector.process.kill()
        collector.process.wait()
        self.assertEqual(self.stacks(), STACKS)
        self.assertEqual(Collector(self).send("POST", WINDOWS, body).status, 200)
        self.assertEqual(self.stacks(), STACKS)

    def test_stopping_under_load_stores_what_it_acknowledged(self):
        collector, start, statuses = Collector(self), last_minute(), []

        def send(sender):
            with contextlib.suppress(OSError, http.client.HTTPException):
                for number in itertools.count(sender << 32):
                    body = window({"main": 1}, number, start)
                    statuses.append(collector.send("POST", WINDOWS, body).status)
                    collector.get("/api/v1/releases")

        with ThreadPoolExecutor(8) as pool:
            senders = pool.map(send, range(1, 9))
            try:
                wait_until(lambda: len(statuses) > 50, "some windows")
            finally:
                collector.stop()
            list(senders)
        self.assertLessEqual(set(statuses), {200, 503})
        self.assertIn(self.stacks()["main"] - statuses.count(200), range(9))

    def test_each_refusal_has_its_status_and_its_cause(self):
        collector, start = Collector(self), last_minute()
        bomb = gzip.compress(bytes(1 << 20)) * 257
        heap = gzip.compress(pprof(STACKS, types=[("inuse_space", "bytes", 8)]))
        cases = [(b"", 400, "compressed"),
                 (window(STACKS, 1, start)[:-20], 400, "whole"),
                 (window(STACKS, 1, start + 86400), 400, "clock"),
                 (heap, 415, "not a CPU profile"),
                 (window(STACKS, 1, start, version=99), 501, "upgrade"),
                 (bomb, 413, "limit of 268435456 bytes"),
                 (window({";".join(["f"] * 16385): 1}, 1, start), 413, "limit of 16384 frames"),
                 (window(STACKS, 1, start, service="s" * 256), 413, "255")]
        for body, status, cause in cases:
            with self.subTest(cause):
                reply = collector.send("POST", WINDOWS, body)
                self.assertEqual(reply.status, status, reply.body)
                self.assertIn(cause, reply.error)
        self.assertEqual(collector.get("/api/v1/top").json(), [])

    def test_wrong_paths_and_methods(self):
        collector = Collector(self)
        self.assertEqual(collector.get("/healthz").json()["status"], "ok")
        self.assertEqual(collector.get("/api/v1/nothing").status, 404)
        reply = collector.send("DELETE", "/api/v1/releases")
        self.assertEqual((reply.status, reply.headers["Allow"]), (405, "GET, POST"))

    def test_a_port_in_use_is_named(self):
        port = Collector(self).port
        self.assertRegex(self.refused("serve", "--data", self.work / "other", "--listen", port),
                         f"127.0.0.1:{port}.*in use")


class Overload(DataCase):
    def assert_busy(self, reply, limit):
        self.assertEqual((reply.status, reply.headers["Retry-After"]), (429, "10"))
        self.assertIn(limit, reply.error)

    def test_a_large_body_is_refused_before_it_is_sent(self):
        response = begin_upload(Collector(self), "POST", WINDOWS, 1 << 30).getresponse()
        self.assertEqual(response.status, 413)
        self.assertIn(b"limit of 33554432 bytes", response.read())

    def test_waiting_bodies_are_bounded(self):
        collector, size = Collector(self), 32 << 20
        slow = [begin_upload(collector, "POST", WINDOWS, size) for _ in range(8)]
        for connection in slow:
            connection.send(bytes(size - 1))
        wait_until(lambda: collector.metrics()["ingest_waiting_bytes"] == 8 * (size - 1), "bodies")
        body = window(STACKS, 1, last_minute())
        self.assert_busy(collector.send("POST", WINDOWS, body), "bytes waiting")
        slow[0].close()
        wait_until(lambda: collector.send("POST", WINDOWS, body).status == 200, "room")

    def test_uploads_are_bounded(self):
        collector, path = Collector(self), "/api/v1/binaries/" + "ab" * 20
        for _ in range(16):
            begin_upload(collector, "PUT", path, 1000)
        wait_until(lambda: collector.send("PUT", path, b"x").status == 429, "the limit")
        self.assert_busy(collector.send("PUT", path, b"x"), "16 binaries")

    def test_waiting_queries_are_bounded_and_hold_up_no_window(self):
        resource.setrlimit(resource.RLIMIT_NOFILE,
                           (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        collector = Collector(self)
        with socket.create_server(("127.0.0.1", 0)) as silent_remote:
            silent_remote.settimeout(60)
            url = f"git://127.0.0.1:{silent_remote.getsockname()[1]}"
            for name in "ab":
                begin_upload(collector, "POST", "/api/v1/releases?service=s&release=1&commit=v1"
                             f"&repo={url}/{name}", 0)
            with silent_remote.accept()[0], silent_remote.accept()[0]:
                waiting = [begin_upload(collector, "POST", "/api/v1/releases", 0)
                           for _ in range(1030)]
                refused = 'http_requests_total{role="admin",code="429"}'
                wait_until(lambda: collector.metrics()[refused] == 6, "refusals")
                self.assert_busy(collector.send("POST", "/api/v1/releases"), "1024 waiting")
                self.assertEqual(collector.send("POST", WINDOWS,
                                                window(STACKS, 1, last_minute())).status, 200)
        self.assertEqual(Counter(connection.getresponse().status for connection in waiting),
                         {400: 1024, 429: 6})

    def test_connections_are_bounded(self):
        collector = Collector(self, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE,
                                                                          (400, 400)))
        limit = int(collector.wait_for_log(r"room for (\d+) connections")[1])
        kept = [collector.connect() for _ in range(limit)]
        for connection in kept:
            self.assertEqual(collector.send("GET", "/healthz", on=connection).status, 200)
        self.assert_busy(collector.get("/healthz"), f"{limit} connections")
        kept[0].close()
        wait_until(lambda: collector.get("/healthz").status == 200, "room")


class Timers(DataCase):
    def run_release(self, release, parse, first_hour):
        """Four hosts for three hours."""
        rng, rows = random.Random(first_hour), ["path,time,host"]
        for step in range(12):
            for host in range(4):
                weights = {"parse": parse, "route": 3000, "write": 4000, "log": 2000}
                stacks = {f"main;{name}": round(rng.gauss(mean, mean ** 0.5))
                          for name, mean in weights.items()}
                path = self.write(f"{step}-{host}", folded(stacks))
                rows.append(f"{path},{1767600000 + first_hour * 3600 + step * 900},web-{host}")
        self.stackshift("import", "--data", self.data, "--service", "shop", "--release", release,
                        "--duration", 900, "--manifest", self.write("m.csv", "\n".join(rows)))

    def test_the_detector_opens_and_resolves_a_regression_by_itself(self):
        collector = Collector(self, "--detect-every", "200ms")
        remote, name = ("--collector", collector.url), 'regressions_open{service="shop"}'
        self.run_release(1, 1000, 0)
        self.run_release(2, 2000, 3)
        wait_until(lambda: collector.metrics()[name] == 1, "a regression")
        finding, = self.ask("findings", *remote, "--kind", "regression")
        self.assertEqual((finding["function"], finding["release"]), ("parse", "2"))
        self.assertEqual(self.ask("explain", *remote, finding["id"])["id"], finding["id"])
        self.stackshift("gate", *remote, "--service", "shop", "--baseline", 1, "--candidate", 2,
                        code=1)
        self.run_release(1, 1000, 6)
        wait_until(lambda: collector.metrics()[name] == 0, "the rollback")
        metrics = collector.metrics()
        self.assertEqual(metrics['task_failures_total{task="detection"}'], 0)
        self.assertLess(metrics["detector_lag_seconds"], 60)

    def test_detect_over_http_has_the_collector_s_settings(self):
        collector = Collector(self, "--detect-every", 0, "--min-delta", "50%")
        self.run_release(1, 1000, 0)
        self.run_release(2, 2000, 3)
        detect = ("detect", "--collector", collector.url, "--kind", "regression")
        self.assertEqual(self.ask(*detect), [])
        self.assertEqual(len(self.ask(*detect, "--min-delta", "1%")), 1)

    def test_a_reload_changes_what_the_detector_reports(self):
        config = self.write("collector.conf", "min-delta = 50%\n")
        self.run_release(1, 1000, 0)
        self.run_release(2, 2000, 3)
        collector = Collector(self, "--detect-every", 0, "--config", config)
        detect = ("detect", "--collector", collector.url, "--kind", "regression")
        self.assertEqual(self.ask(*detect), [])
        config.write_text("min-delta = 1%\n")
        collector.process.send_signal(signal.SIGHUP)
        collector.wait_for_log("reloaded the settings")
        self.assertEqual(len(self.ask(*detect)), 1)

    def test_only_serve_deletes_old_data(self):
        self.load("old 1\n", start="2025-01-05T09:00:00Z")
        self.load("new 1\n", start="1h")
        self.assertEqual(self.stacks(), {"old": 1, "new": 1})
        Collector(self, "--keep", "60d")
        wait_until(lambda: self.stacks() == {"new": 1}, "retention")


class Metrics(DataCase):
    def test_silent_hosts_are_told_from_reporting_ones(self):
        collector = Collector(self)
        for number, age in enumerate((0, 3600, 3 * 86400), 1):
            collector.send("POST", WINDOWS, window(STACKS, number, last_minute() - age,
                                                   host=f"web-{number}"))
        metrics = collector.metrics()
        self.assertEqual((metrics["hosts_reporting"], metrics["hosts_silent"]), (1, 1))
        wait_until(lambda: collector.metrics()['task_runs_total{task="compaction"}'], "compaction")

    @unittest.skipUnless(shutil.which("promtool"), "promtool is not installed")
    def test_promtool_finds_no_fault_whatever_the_names(self):
        self.load("main 1\n", service='a "b" \\ {c} é')
        text = Collector(self).get("/metrics").body
        self.assertIn('regressions_open{service="a \\"b\\" \\\\ {c} é"} 0', text.decode())
        done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
        self.assertEqual((done.returncode, done.stdout + done.stderr), (0, b""))
