"""The agent under a service manager: readiness, the watchdog, credentials and reloading."""
import subprocess

from collector import Collector
from fake_collector import STALL, FakeCollector
from harness import needs_root, wait_until
from manager import Manager, frozen
from sampling import CHECKED_AGENT, Profile, SamplingCase, build, build_id


@needs_root
class ServiceCase(SamplingCase):
    def setUp(self):
        super().setUp()
        self.manager, self.log = Manager(self), self.work / "log"
        self.subject = self.start(build("subject.c"), "plain", 600)
        self.collector = self.enterContext(FakeCollector())
        self.manager.write("agent.conf", f"collector = {self.collector.url}\nwindow = 1\n"
                           "hz = 199\ncpu-budget = 100%\nservice = shop\n")

    def launch(self, *flags, prefix=(), **variables):
        """Its scope is a flag, so that no settings of a test can widen it."""
        with self.log.open("w") as log:
            return self.start(*prefix, CHECKED_AGENT, "--pid", self.subject.pid, *flags, stderr=log,
                              env={**self.manager.environment, **variables})

    def ready(self, *flags, **variables):
        agent = self.launch(*flags, **variables)
        self.manager.wait_for("READY")
        return agent

    def change(self, agent, text):
        self.manager.write("agent.conf.d/change.conf", text)
        return self.manager.reload(agent)

    def stop(self, agent):
        agent.terminate()
        self.assertEqual(agent.wait(120), 0, self.log.read_text())

    def wait_for_service(self, name, collector=None):
        windows = (collector or self.collector).windows
        wait_until(lambda: windows and Profile(windows[-1]).share(service=name) == 1, name)


class Life(ServiceCase):
    def test_it_is_ready_once_it_samples_and_says_when_it_stops(self):
        agent = self.ready("--window=1h")
        with frozen(agent):
            links = subprocess.run(["ls", "-l", f"/proc/{agent.pid}/fd"], capture_output=True,
                                   text=True).stdout
        self.assertIn("anon_inode:[perf_event]", links)
        self.assertIn("at 199 Hz", self.manager.messages[0]["STATUS"])
        self.stop(agent)
        self.manager.wait_for("STOPPING")

    def test_it_is_never_ready_if_it_cannot_sample(self):
        agent = self.launch(prefix=["setpriv", "--bounding-set=-sys_admin,-bpf"])
        self.assertEqual(agent.wait(120), 2)
        self.assertEqual(self.manager.messages, [])

    def test_bad_settings_tell_the_manager_not_to_try_again(self):
        self.manager.write("agent.conf.d/a.conf", "hertz = 5\n")
        self.assertEqual(self.launch().wait(120), 78)

    def test_a_hung_loop_starves_the_watchdog(self):
        agent = self.ready()
        self.manager.wait_for_feeding()
        with frozen(agent):
            self.manager.wait_for_starving()
        self.manager.wait_for_feeding()

    def test_a_hung_collector_does_not(self):
        self.collector.interfere = lambda request, body: STALL
        self.ready()
        wait_until(lambda: self.collector.requests, "a request")
        self.manager.wait_for_feeding()

    def test_another_process_s_watchdog_is_not_fed(self):
        self.ready(WATCHDOG_PID="1")
        self.wait_for_service("shop")
        self.assertEqual(self.manager.having("WATCHDOG"), [])

    def test_it_uses_systemd_s_credentials_and_state_folder(self):
        token = self.manager.write("handed/agent_token", "0123456789abcdef0123\n")
        real = Collector(self, "--ingest-tokens", token, "--read-tokens", token)
        self.ready("--collector", real.url, "--no-upload-binaries",
                   CREDENTIALS_DIRECTORY=str(token.parent),
                   STATE_DIRECTORY=str(self.work / "state"))
        wait_until(lambda: real.metrics(token=token.read_text().strip())["windows_stored_total"],
                   "a window")
        self.assertTrue((self.work / "state").is_dir())

    def test_the_journal_gets_priorities_and_no_prefix(self):
        self.log.touch()
        agent = self.ready(JOURNAL_STREAM=f"{self.log.stat().st_dev}:{self.log.stat().st_ino}")
        self.change(agent, "stack-size = 64K\n")
        self.change(agent, "hz = x\n")
        self.assertRegex(self.log.read_text(), r"^<6>sampling .*\n<6>reloaded .*\n<4>.*\n<3>.*\n$")


class Reloading(ServiceCase):
    def test_new_names_and_a_new_rate_apply_and_no_time_is_lost(self):
        agent = self.ready()
        self.wait_for_service("shop")
        self.assertIn("at 97 Hz", self.change(agent, "service = cart\nhost = b\nhz = 97\n"))
        self.assertGreater(int(self.manager.wait_for("RELOADING")["MONOTONIC_USEC"]), 0)
        self.wait_for_service("cart")
        for _ in range(20):
            self.manager.reload(agent)
        count = len(self.collector.windows)
        wait_until(lambda: len(self.collector.windows) > count + 3, "windows at the new rate")
        self.stop(agent)
        last, every = Profile(self.collector.windows[count + 3]), Profile(*self.collector.windows)
        self.assertEqual(last.windows[0]["host"], "b")
        self.assertAlmostEqual(last.seconds / last.count * 97, 1, delta=0.51)
        self.assertEqual([each["end_ns"] for each in every.windows[:-1]],
                         [each["start_ns"] for each in every.windows[1:]])

    def test_bad_settings_leave_the_old_ones_in_force(self):
        agent = self.ready()
        for text, cause in (("servce = a", "did you mean service?"), ("hz = 0", "--hz must be"),
                            ("rule = x", "--rule"), ("token-file = gone", "cannot read")):
            status = self.change(agent, f"service = cart\n{text}\n")
            self.assertRegex(status, "reload refused: .*change.conf, line 2: ")
            self.assertIn(cause, self.log.read_text())
        self.collector.windows.clear()
        wait_until(lambda: len(self.collector.windows) > 2, "more windows")
        self.assertEqual(Profile(*self.collector.windows).share(service="shop"), 1)
        self.assertNotIn("refused", self.change(agent, ""))

    def test_waiting_windows_go_to_the_new_collector(self):
        refused, new = [], self.enterContext(FakeCollector())
        self.collector.interfere = lambda request, body: (
            refused.append(body) or 503 if request.command == "POST" else None)
        agent = self.ready()
        wait_until(lambda: refused, "a refusal")
        self.change(agent, f"collector = {new.url}\n")
        wait_until(lambda: refused[0] in new.windows, "the refused window")
        wait_until(lambda: build_id(build("subject.c")) in new.binaries, "the binary, once more")

    def test_an_exclusion_can_come_and_go(self):
        other = self.start("sh", "-c", "while :; do :; done")
        self.manager.write("agent.conf.d/0.conf",
                           "service =\nrule = exe=*/subject service=shop\n"
                           "rule = exe=* service=other\n")
        agent = self.ready("--pid", other.pid, "--no-upload-binaries")
        self.change(agent, "exclude = shop\n")
        self.wait_for_service("other")
        self.change(agent, "exclude = other\n")
        self.wait_for_service("shop")

    def test_what_needs_a_restart_is_named_until_it_is_undone(self):
        agent = self.ready()
        for _ in range(2):
            self.assertRegex(self.change(agent, "stack-size = 64K\nhz = 50\nspool = new\n"),
                             "at 50 Hz.*; restart needed for stack-size, spool$")
        self.assertFalse((self.manager.etc / "agent.conf.d/new").exists())
        self.assertNotIn("restart", self.change(agent, "stack-size = 128K\n"))

    def test_settings_from_a_pipe_are_not_read_again(self):
        agent = self.start(CHECKED_AGENT, "--pid", self.subject.pid, "--output", self.work / "out",
                           "--config", "-", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL,
                           env=self.manager.environment)
        agent.stdin.write(b"hz = 7\n")
        agent.stdin.close()
        self.manager.wait_for("READY")
        self.assertRegex(self.manager.reload(agent), "at 7 Hz.*refused: a pipe")
