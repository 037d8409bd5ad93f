"""`stackshift-agent doctor` against real collectors, and hosts that lack something."""
import json
import os
import socket
import subprocess
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler

from collector import Collector, DataCase
from fake_collector import FakeCollector
from harness import needs_root
from sampling import CHECKED_AGENT, CLEAN_ENVIRONMENT

CHECKS = ["settings", "kernel", "kernel_bug", "btf", "capabilities", "perf_event_paranoid", "trial",
          "collector", "clock", "token"]
# Without these there is no trial, which the checks of delivery do not need.
POWERLESS = ["setpriv", "--bounding-set=-sys_admin,-bpf,-perfmon"] if os.geteuid() == 0 else []


class DoctorCase(DataCase):
    def run_doctor(self, *flags, prefix=()):
        return subprocess.run([*prefix, CHECKED_AGENT, "doctor", *map(str, flags)], text=True,
                              capture_output=True, timeout=300, env=CLEAN_ENVIRONMENT)

    def doctor(self, *flags, prefix=POWERLESS):
        """Each check by its name, as "STATUS: DETAIL; FIX"."""
        done = self.run_doctor("--json", *flags, prefix=prefix)
        self.assertEqual(done.stderr, "")
        report = json.loads(done.stdout)
        self.assertEqual([check["name"] for check in report["checks"]], CHECKS)
        self.assertEqual(report["ok"], all(each["status"] != "failed" for each in report["checks"]))
        self.assertEqual(done.returncode, 0 if report["ok"] else 1)
        for check in report["checks"]:
            self.assertEqual(bool(check["fix"]), check["status"] in ("warning", "failed"))
        return {each["name"]: "{status}: {detail}; {fix}".format(**each)
                for each in report["checks"]}


@needs_root
class Host(DoctorCase):
    def test_a_sound_host_passes_and_nothing_is_stored(self):
        collector = Collector(self)
        checks = self.doctor("--collector", collector.url, "--spool", self.work / "spool",
                             prefix=())
        self.assertEqual([text for text in checks.values() if not text.startswith("ok")], [])
        self.assertRegex(checks["trial"], r"\d\d+ samples of a child process, \d\d+ with whole")
        self.assertEqual(collector.metrics()["windows_stored_total"], 0)
        self.assertFalse((self.work / "spool").exists())

    def test_the_trial_takes_its_own_child_whatever_the_settings_choose(self):
        idle = self.start("sleep", 600)
        checks = self.doctor("--output", self.work, "--pid", idle.pid, "--exclude", "*", prefix=())
        self.assertRegex(checks["trial"], "^ok")

    def test_a_missing_capability_fails_or_warns(self):
        checks = self.doctor("--output", self.work)
        self.assertRegex(checks["capabilities"], "^failed.*Capabilities=CAP_BPF CAP_PERFMON$")
        self.assertRegex(checks["trial"], "^skipped")
        checks = self.doctor("--output", self.work,
                             prefix=["setpriv", "--bounding-set=-sys_ptrace"])
        self.assertRegex(checks["capabilities"], "^warning: without CAP_SYS_PTRACE")
        self.assertRegex(checks["trial"], "^ok")

    def test_an_old_kernel_is_not_tried(self):
        checks = self.doctor("--output", self.work, prefix=["setarch", "--uname-2.6"])
        self.assertRegex(checks["kernel"], r"^failed: Linux 2\.6.*5\.15 or later")
        self.assertRegex(checks["trial"], "^skipped")


class Delivery(DoctorCase):
    def test_bad_settings_fail_and_the_host_is_still_checked(self):
        checks = self.doctor("--config", self.write("agent.conf", "colector = x\n"))
        self.assertRegex(checks["settings"], "^failed: .*line 1: .*did you mean collector")
        self.assertRegex(checks["collector"], "^skipped")
        self.assertEqual(self.run_doctor("--jsn").returncode, 2)

    def test_the_text_has_each_failure_with_its_fix(self):
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            done = self.run_doctor("--collector", f"http://127.0.0.1:{closed.getsockname()[1]}",
                                   prefix=POWERLESS)
        self.assertRegex(done.stdout, r"\nFAILED +collector +no answer: .*\n +fix: check that `st")
        self.assertEqual(done.returncode, 1)

    def test_each_kind_of_token(self):
        files = {name: self.write(name, name * 9) for name in ("ingest", "read", "other")}
        url = Collector(self, "--ingest-tokens", files["ingest"],
                        "--read-tokens", files["read"]).url
        self.assertRegex(self.doctor("--collector", url)["token"], "^failed: .*wants a token")
        for name, verdict in (("ingest", "^ok"), ("read", "^failed.*not a read token"),
                              ("other", "^failed.*does not know")):
            checks = self.doctor("--collector", url + "/", "--token-file", files[name])
            self.assertRegex(checks["token"], verdict)
            self.assertNotIn(name * 9, str(checks))

    def test_each_mistake_with_tls(self):
        cert, key = self.work / "cert.pem", self.work / "key.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=a",
                        "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert],
                       check=True, capture_output=True)
        secure = Collector(self, "--tls-cert", cert, "--tls-key", key)
        trusting = ("--tls-ca", cert)
        for url, flags, verdict in (
                (secure.url, trusting, "^ok"), (secure.url, (), "^failed.*in tls-ca$"),
                (f"https://localhost:{secure.port}", trusting, "a name that its certificate holds"),
                (f"http://127.0.0.1:{secure.port}", (), "write https://$")):
            self.assertRegex(self.doctor("--collector", url, *flags)["collector"], verdict)

    def imitation(self, body, behind_s=0):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response_only(200)
                self.send_header("Date", formatdate(time.time() - behind_s, usegmt=True))
                self.end_headers()
                self.wfile.write(body if self.command == "GET" else b"")
            do_HEAD = do_GET

        server = self.enterContext(FakeCollector())
        server.RequestHandlerClass = Handler
        return server.url

    def test_another_server_is_not_taken_for_a_collector(self):
        self.assertRegex(self.doctor("--collector", self.imitation(b"<html>"))["collector"],
                         "^failed.*not a collector's answer")

    def test_a_clock_is_judged_by_what_its_skew_does(self):
        for ahead_s, verdict in ((2, "^ok"), (90, "^warning: 1m.* ahead"),
                                 (-90, "^warning.*behind"), (3600, "^failed.*refuses"),
                                 (-3600, "^failed.*silent")):
            url = self.imitation(b'{"version": "1"}', ahead_s)
            self.assertRegex(self.doctor("--collector", url)["clock"], verdict)
