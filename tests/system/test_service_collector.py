"""The collector under a service manager: readiness, the watchdog, credentials and reloading."""
import fcntl
import re
import subprocess
import urllib.request
from pathlib import Path

from collector import Collector, DataCase, last_minute, window
from harness import STACKSHIFT, wait_until
from manager import Manager, frozen

PASSES = 'task_runs_total{task="detection"}'


class ServiceCase(DataCase):
    def setUp(self):
        super().setUp()
        self.manager = Manager(self, is_abstract=True)

    def serve(self, *flags, **variables):
        collector = Collector(self, *flags, env={**self.manager.environment, **variables})
        self.manager.wait_for("READY")
        return collector

    def change(self, collector, text):
        self.manager.write("collector.conf.d/change.conf", text)
        return self.manager.reload(collector.process)

    def send_window(self, collector, number):
        body = window({"main": 9}, number, last_minute())
        self.assertEqual(collector.send("POST", "/api/v1/windows", body).status, 200)


class Life(ServiceCase):
    def test_it_needs_no_flag_and_answers_once_it_is_ready(self):
        self.manager.write("collector.conf", "listen = 127.0.0.1:0\n")
        process = self.start(STACKSHIFT, "serve", stderr=subprocess.DEVNULL,
                             env={**self.manager.environment, "STATE_DIRECTORY": str(self.data)})
        url = re.fullmatch("listening on (.*)", self.manager.wait_for("READY")["STATUS"])[1]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + "/healthz"):
            self.assertEqual(self.ask("top", "--data", self.data), [])
        process.terminate()
        self.manager.wait_for("STOPPING")
        self.assertEqual(process.wait(60), 0)

    def test_bad_settings_tell_the_manager_not_to_try_again(self):
        self.manager.write("collector.conf", "lisen = 1\n")
        self.stackshift("serve", "--data", self.data, env=self.manager.environment, code=78)
        self.assertEqual(self.manager.messages, [])

    def test_a_hung_loop_starves_the_watchdog(self):
        collector = self.serve()
        for thread in ("network", "windows"):
            self.manager.wait_for_feeding()
            with self.subTest(thread), frozen(collector.process, thread):
                self.manager.wait_for_starving()
        self.manager.wait_for_feeding()

    def test_a_long_pass_holds_up_neither_the_watchdog_nor_a_reload(self):
        collector = self.serve("--detect-every", "0.1s")
        self.send_window(collector, 1)
        claim = wait_until(lambda: next(self.data.glob("cache/claims/*"), None), "a pass")
        with claim.open() as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            self.send_window(collector, 2)
            waiter = rf"-> FLOCK +ADVISORY +WRITE +{collector.process.pid} "
            wait_until(lambda: re.search(waiter, Path("/proc/locks").read_text()), "a stuck pass")
            self.manager.wait_for_feeding()
            self.assertNotIn("refused", self.change(collector, "min-delta = 1%\n"))

    def test_credentials_guard_it_by_their_presence(self):
        token = "0123456789abcdef0123"
        handed = self.manager.write("handed/collector_read-tokens", token).parent
        collector = self.serve(CREDENTIALS_DIRECTORY=str(handed))
        self.assertEqual([collector.send("GET", "/api/v1/top", token=each).status
                          for each in (None, token)], [401, 200])

    def test_a_second_collector_is_refused_until_the_first_is_gone(self):
        first = Collector(self)
        (self.work / "link").symlink_to(self.data)
        for folder, port in ((self.data, 0), (self.work / "link", first.port)):
            self.assertIn(f"already serving {folder}",
                          self.refused("serve", "--data", folder, "--listen", port))
        self.send_window(first, 1)
        first.process.kill()
        first.process.wait()
        self.send_window(Collector(self), 2)

    def test_a_repeated_warning_is_counted_instead_of_written(self):
        collector = self.serve()
        for _ in range(25):
            self.change(collector, "symbols-cache = 1M\n")
        collector.stop()
        self.assertEqual(collector.log().count("warning: these changes need a restart"), 10)
        self.assertIn("15 like this were left out: these changes", collector.log())


class Reloading(ServiceCase):
    def test_the_detector_can_be_started_and_stopped(self):
        self.manager.write("collector.conf", "detect-every = 0\n")
        collector = self.serve()
        self.manager.wait_for_feeding()
        self.assertEqual(collector.metrics()[PASSES], 0)
        self.change(collector, "detect-every = 0.05s\n")
        wait_until(lambda: collector.metrics()[PASSES] > 2, "passes")
        self.change(collector, "")
        passes = collector.metrics()[PASSES]
        self.manager.wait_for_feeding()
        self.assertLessEqual(collector.metrics()[PASSES], passes + 1)

    def test_questions_go_on_while_the_settings_are_replaced(self):
        collector = self.serve()
        kept = collector.connect()
        for number in range(1, 20):
            self.manager.write("collector.conf", f"min-delta = {number}%\n")
            kept.request("POST", "/api/v1/detect")
            self.manager.reload(collector.process)
            reply = kept.getresponse()
            self.assertEqual((reply.status, reply.read().strip()), (200, b"[]"))

    def test_bad_settings_leave_the_old_ones_in_force(self):
        self.manager.write("collector.conf", "detect-every = 0.05s\n")
        collector = self.serve()
        self.assertRegex(self.change(collector, "detect-every = 0\nkep = 3d\n"),
                         r"reload refused: .*change.conf, line 2: .*did you mean keep\?")
        self.assertIn("the old settings stay in force", collector.log())
        passes = collector.metrics()[PASSES]
        wait_until(lambda: collector.metrics()[PASSES] > passes + 2, "more passes")

    def test_what_needs_a_restart_is_named(self):
        collector = self.serve()
        self.manager.write("collector.conf.d/tokens", "0123456789abcdef0123")
        self.assertRegex(self.change(collector, "keep = 9d\nread-tokens = tokens\n"),
                         "; restart needed for read-tokens$")
