"""Windows and binaries on their way to a collector that may be down, slow, wrong or particular."""
import shutil
import ssl
import subprocess
import time
from pathlib import Path

from collector import Collector
from fake_collector import HANG_UP, STALL, FakeCollector
from harness import needs_root, wait_until
from sampling import Profile, SamplingCase, build, build_id, unzstd


def posts_get(*statuses):
    """Interferes with the first windows, one status each."""
    left = list(statuses)
    return lambda request, body: left.pop(0) if left and request.command == "POST" else None


@needs_root
class DeliveryCase(SamplingCase):
    HZ = 199

    def collector(self, *arguments, **options):
        return self.enterContext(FakeCollector(*arguments, **options))

    def sending(self, collector, *arguments, program=None):
        process = self.start(program or build("subject.c"), "plain", 600)
        return self.agent("--pid", process.pid, "--collector", collector.url, "--window=1",
                          *arguments)

    def assert_whole(self, windows):
        """None is missing, and none came twice."""
        spans = sorted((each["start_ns"], each["end_ns"]) for each in Profile(*windows).windows)
        self.assertEqual([end for _, end in spans[:-1]], [start for start, _ in spans[1:]])


class Windows(DeliveryCase):
    def test_sigterm_sends_the_open_window(self):
        collector = self.collector()
        agent = self.sending(collector, "--window=1h")
        agent.wait_for("samples_total", 20)
        agent.stop()
        self.assertGreaterEqual(Profile(*collector.windows).count, 20)

    def test_passing_failures_lose_and_double_nothing(self):
        collector = self.collector(posts_get(503, HANG_UP, 404, 401, 500))
        agent = self.sending(collector)
        wait_until(lambda: len(collector.windows) > 4, "the windows to arrive")
        log = agent.stop()
        self.assertIn("HTTP 401: as the test asked; check --token-file", log)
        self.assertIn("answering again", log)
        self.assert_whole(collector.windows)

    def test_a_list_of_collectors_is_used_one_at_a_time(self):
        failing = []
        pair = [self.collector(lambda request, _: 503 if request.server in failing else None)
                for _ in range(2)]
        agent = self.sending(pair[0], "--collector", f"{pair[0].url}, {pair[1].url}")
        first, second = wait_until(lambda: next((order for order in (pair, pair[::-1])
                                                 if len(order[0].windows) > 1), None), "windows")
        self.assertEqual(second.requests, [])
        failing.append(first)
        wait_until(lambda: len(second.windows) > 1, "the other collector to be used")
        agent.stop()
        self.assertEqual([status for _, _, status in first.requests].count(503), 1)
        self.assert_whole(first.windows + second.windows)

    def test_retry_after_is_heeded(self):
        times = []
        collector = self.collector(lambda *_: times.append(time.monotonic()) or 429)
        self.sending(collector)
        wait_until(lambda: len(times) > 1, "a second attempt")
        self.assertGreaterEqual(times[1] - times[0], 2)

    def test_a_window_that_is_refused_or_breaks_the_collector_holds_up_no_other(self):
        for status, refused, waiting in ((400, 1, 0), (500, 0, 1)):
            first = []

            def fail_on_the_first(request, body):
                if request.command == "POST":
                    first.append(body)
                    return status if body == first[0] else None

            with self.subTest(status):
                agent = self.sending(self.collector(fail_on_the_first))
                agent.wait_for("windows_sent_total", 2)
                self.assertEqual(agent.metrics()["windows_refused_total"], refused)
                self.assertGreaterEqual(agent.metrics()["spool_windows"], waiting)
                self.assertIn(f"HTTP {status}: as the test asked", agent.log.read_text())
                agent.process.kill()

    def test_a_stalled_collector_holds_up_neither_sampling_nor_the_end(self):
        agent = self.sending(self.collector(lambda *_: STALL), "--flush-timeout=1")
        agent.wait_for("spool_windows", 2)
        self.assertRegex(agent.stop(code=2), r"unsent windows lost: \d; --spool DIR would keep")


class Spool(DeliveryCase):
    def fill(self, count, *arguments):
        self.spool = self.work / "spool"
        agent = self.sending(self.collector(lambda *_: 503), "--spool", self.spool, *arguments)
        agent.wait_for("spool_windows", count)
        return agent

    def empty(self):
        collector = self.collector()
        idle = self.start("sleep", 600)
        wait_until(lambda: ") S " in Path(f"/proc/{idle.pid}/stat").read_text(), "it to sleep")
        log = self.agent("--pid", idle.pid, "--collector", collector.url, "--spool",
                         self.spool).stop()
        return collector.windows, log

    def test_closed_windows_survive_a_kill(self):
        agent = self.fill(3)
        agent.process.kill()
        agent.process.wait()
        kept = len(list(self.spool.glob("*.window")))
        (self.spool / "00000000000000ff.window.1-2.tmp").write_bytes(b"half")
        windows, _ = self.empty()
        self.assertEqual(len(windows), kept)
        self.assert_whole(windows)
        self.assertEqual(list(self.spool.iterdir()), [])
        self.assertEqual(self.spool.stat().st_mode & 0o777, 0o700)

    def test_when_it_is_full_the_oldest_go_and_are_counted(self):
        agent = self.fill(2, "--spool-max=8K")
        agent.wait_for("windows_dropped_total", 2)
        self.assertIn("left in the spool for the next start: 2", agent.stop())
        self.assertGreaterEqual(int(min(self.spool.iterdir()).stem, 16), 3)
        self.assertGreater(Profile(*self.empty()[0]).counters["windows_dropped"], 0)

    def test_damaged_files_go_and_those_of_a_later_version_stay(self):
        self.fill(3).stop()
        cut, later, *whole = sorted(self.spool.iterdir())
        cut.write_bytes(cut.read_bytes()[:-1])
        later.write_bytes(later.read_bytes().replace(b"SSWINDOW\1", b"SSWINDOW\2"))
        windows, log = self.empty()
        self.assertEqual(len(windows), len(whole))
        self.assertIn(f"{cut} is damaged", log)
        self.assertEqual(list(self.spool.iterdir()), [later])

    def test_one_agent_at_a_time(self):
        self.fill(0)
        with self.assertRaisesRegex(AssertionError, "another agent is using the spool"):
            self.empty()

    def test_windows_are_still_sent_when_the_disk_refuses(self):
        collector = self.collector()
        agent = self.sending(collector, "--spool", self.work / "spool")
        wait_until(lambda: not subprocess.run(["rmdir", self.work / "spool"]).returncode, "rmdir")
        agent.wait_for("windows_sent_total", agent.metrics()["windows_sent_total"] + 2)
        self.assertIn("stay in memory", agent.stop())
        self.assert_whole(collector.windows)


class Binaries(DeliveryCase):
    def test_each_is_uploaded_once_and_before_its_windows(self):
        collector, program = self.collector(), build("subject.c")
        for _ in range(2):
            agent = self.sending(collector)
            agent.wait_for("windows_sent_total", 2)
            agent.stop()
        own = [method for method, name, _ in collector.requests
               if name in (build_id(program), "windows")]
        self.assertEqual(own[:3], ["HEAD", "PUT", "POST"])
        self.assertEqual((own.count("HEAD"), own.count("PUT")), (2, 1))
        self.assertEqual(unzstd(collector.binaries[build_id(program)][0]), program.read_bytes())

    def test_a_linked_debug_file_follows_its_binary_even_if_it_is_put_off(self):
        def put_off_the_second_file(request, body):
            own = [method for method, name, _ in collector.requests if request.path.endswith(name)]
            return 503 if request.command == "PUT" and own.count("PUT") == 1 else None

        collector = self.collector(put_off_the_second_file)
        program, debug = self.work / "lean", self.work / "lean.debug"
        subprocess.run(["objcopy", "--only-keep-debug", build("subject.c", "-g"), debug],
                       check=True)
        subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}",
                        build("subject.c", "-g"), program], check=True)
        self.sending(collector, program=program).wait_for("windows_sent_total", 1)
        self.assertEqual([unzstd(body) for body in collector.binaries[build_id(program)]],
                         [program.read_bytes(), debug.read_bytes()])

    def test_one_that_is_deleted_while_the_collector_is_down_still_arrives(self):
        collector, program = self.collector(lambda *_: 503), self.work / "release"
        shutil.copy(build("subject.c"), program)
        process = self.hold(program, "plain", 0.3)
        agent = self.agent("--pid", process.pid, "--pid", self.start("sleep", 600).pid,
                           "--collector", collector.url, "--window=1")
        self.release(process)
        agent.wait_for("spool_windows", 1)
        program.unlink()
        collector.interfere = lambda *_: None
        agent.stop()
        self.assertIn(build_id(build("subject.c")), collector.binaries)

    def test_uploads_that_keep_failing_are_given_up(self):
        collector = self.collector(lambda request, _: 500 if request.command == "PUT" else None)
        agent = self.sending(collector)
        agent.wait_for("windows_sent_total", 1)
        self.assertIn("subject was not uploaded: HTTP 500", agent.stop())

    def check_turned_away(self, method, status):
        collector = self.collector(lambda request, _: status if request.command == method else None)
        self.sending(collector)
        wait_until(lambda: collector.windows, "a window")
        collector.interfere = lambda *_: None
        wait_until(lambda: build_id(build("subject.c")) in collector.binaries, "the binary")

    def test_uploads_that_time_out_in_a_proxy_hold_up_no_window(self):
        self.check_turned_away("PUT", 504)

    def test_uploads_that_a_proxy_forbids_hold_up_no_window(self):
        self.check_turned_away("HEAD", 403)

    def test_uploads_can_be_turned_off(self):
        collector = self.collector()
        self.sending(collector, "--no-upload-binaries").wait_for("windows_sent_total", 1)
        self.assertEqual({method for method, *_ in collector.requests}, {"POST"})


class Credentials(DeliveryCase):
    def certificate(self, name, address="127.0.0.1"):
        paths = self.work / f"{name}.pem", self.work / f"{name}.key"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                        f"/CN={name}", "-addext", f"subjectAltName=IP:{address}", "-out", paths[0],
                        "-keyout", paths[1]], check=True, capture_output=True)
        return paths

    def tls_collector(self, certificate, client=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*certificate)
        if client:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(client[0])
        return self.collector(tls=context)

    def test_the_token_is_read_again_and_never_logged(self):
        token = self.work / "token"
        token.write_text("expired-secret\n")
        collector = self.collector(lambda request, _: None if request.headers["Authorization"] ==
                                   "Bearer fresh-secret" else 401)
        agent = self.sending(collector, "--token-file", token, "--verbose")
        agent.wait_for("requests_failed_total", 1)
        token.write_bytes(b"\xef\xbb\xbffresh-secret\r\n")
        agent.wait_for("windows_sent_total", 1)
        self.assertNotIn("secret", agent.stop())

    def test_nothing_goes_to_a_server_that_is_not_proven(self):
        right, misnamed = self.certificate("right"), self.certificate("misnamed", "127.0.0.2")
        for served, trust in ((right, []), (right, ["--tls-ca", misnamed[0]]),
                              (misnamed, ["--tls-ca", misnamed[0]])):
            with self.subTest(trust):
                collector = self.tls_collector(served)
                agent = self.sending(collector, *trust)
                agent.wait_for("requests_failed_total", 1)
                self.assertIn("certificate", agent.log.read_text())
                self.assertEqual(collector.requests, [])

    def test_client_certificate(self):
        server, client = self.certificate("server"), self.certificate("client")
        collector = self.tls_collector(server, client)
        self.sending(collector, "--tls-ca", server[0]).wait_for("requests_failed_total", 1)
        self.assertEqual(collector.requests, [])
        self.sending(collector, "--tls-ca", server[0], "--tls-cert", client[0], "--tls-key",
                     client[1]).wait_for("windows_sent_total", 1)


class RealCollector(DeliveryCase):
    def test_a_restart_in_mid_run_loses_and_doubles_nothing(self):
        process = self.hold(build("subject.c"), "plain", 2)
        flags = ["--base-step=1", "--debug-dir", self.work]
        first = Collector(self, *flags)
        agent = self.agent("--pid", process.pid, "--collector", first.url, "--window=1",
                           "--spool", self.work / "spool", "--pid", self.start("sleep", 600).pid)
        process.stdin.close()
        agent.wait_for("windows_sent_total", 1)
        first.process.kill()
        first.process.wait()
        self.release(process)
        agent.wait_for("requests_failed_total", 1)
        Collector(self, *flags, f"--listen=127.0.0.1:{first.port}")

        def stored():
            self.stackshift("profile", "--data", self.data, "-o", self.work / "stored")
            return Profile((self.work / "stored").read_bytes())

        def unaccounted():
            return abs(stored().seconds - agent.metrics()["sampled_cpu_seconds_total"])

        wait_until(lambda: unaccounted() < 0.02, "the sums to agree")
        agent.stop()
        self.assertAlmostEqual(stored().seconds, 2, delta=0.4)
        self.assert_share(stored(), 0.75, "main", "heavy")
