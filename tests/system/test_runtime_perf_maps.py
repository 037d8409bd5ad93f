"""The functions of Node and the JVM in stacks, through their perf maps."""
import os
import subprocess
import time

from collector import Collector
from harness import needs_mounts, needs_root, wait_until
from runtimes import FLAGS, SUBJECTS, RuntimeCase, java_subject, perf_map, perf_maps_of
from sampling import CLEAN_ENVIRONMENT, read_output, unzstd

SCRIPT = SUBJECTS / "subject.js"
WITH_FLAGS = {**CLEAN_ENVIRONMENT, **FLAGS}


def remove_perf_maps():
    for path in perf_maps_of(SCRIPT):
        path.unlink()


class PerfMapCase(RuntimeCase):
    def run_subject(self, *command, environment=FLAGS):
        """Unnamed, since naming a runtime's own functions takes longer than sampling it."""
        return self.sample(self.hold(*command, environment=environment, stderr=subprocess.DEVNULL))


@needs_root
class Node(PerfMapCase):
    def tearDown(self):
        remove_perf_maps()

    def test_record_needs_no_flags_and_reads_three_quarters_and_a_quarter(self):
        self.HZ = 4999
        profile = self.record("node", SCRIPT, "split", 1.3)
        self.assertEqual(perf_maps_of(SCRIPT), [])
        self.assert_split(profile, "large", "small")
        self.assert_mostly(profile, "spin", "node::Start", "split", "repeat", "spin")

    def test_record_can_leave_the_flags_out(self):
        done = self.stackshift(*self.record_options(), "--no-runtime-flags", "--", "sh", "-c",
                               'echo "[$NODE_OPTIONS$JAVA_TOOL_OPTIONS]"', env=CLEAN_ENVIRONMENT)
        self.assertEqual(done.stdout, "[]\n")

    def test_every_tier_has_the_same_names_and_callers(self):
        for flags in ["--no-opt", "--no-sparkplug"], ["--no-opt"]:
            profile = self.run_subject("node", *flags, SCRIPT, "split", 0.4)
            self.assert_mostly(profile, "large", "split", "repeat", "large", "spin", at_least=0.9)
            self.assertGreater(profile.complete, 0.98, profile.summary())

    def test_a_worker_thread(self):
        if int(subprocess.check_output(["node", "-p", "parseInt(process.versions.node)"])) < 20:
            self.skipTest("before Node 20, a worker overwrites its process's perf map")
        self.assert_mostly(self.run_subject("node", SCRIPT, "worker", 0.2), "spin", "split", "spin")

    def test_a_process_whose_map_was_removed_after_the_agent_opened_it(self):
        process = self.start_paused("node", SCRIPT, "paused", 0.5, env=WITH_FLAGS)
        agent = self.agent("--pid", process.pid, "--output", self.work / "out")
        process.stdin.close()
        agent.wait_for("samples_total", 1)
        perf_map(process.pid).unlink()
        process.wait(120)
        agent.stop()
        self.assert_mostly(read_output(self.work / "out"), "spin", "paused", "split", "spin")

    def test_a_map_is_not_removed_from_under_its_process(self):
        process = self.start_paused("node", SCRIPT, "paused", 3600, env=WITH_FLAGS)
        agent = self.agent("--pid", process.pid, "--output", self.work / "out",
                           "--remove-perf-maps")
        process.stdin.close()
        agent.wait_for("samples_total", 10)
        agent.stop()
        self.assertTrue(perf_map(process.pid).exists())

    def test_addresses_lose_their_secrets(self):
        profile = self.run_subject("node", SCRIPT, "addresses", 0.1)
        for name in "inShort", "inLong", "inRemote", "inLongRemote":
            self.assert_mostly(profile, name, name, "spin")
        windows = list(self.work.rglob("*.pprof.zst"))
        self.assertTrue(windows)
        for window in windows:
            self.assertNotIn(b"secret", unzstd(window.read_bytes()))

    def test_patterns_stay_on_the_host(self):
        process = self.hold("node", "--perf-basic-prof", "--interpreted-frames-native-stack",
                            SCRIPT, "match", 0.2, cwd=self.work)
        profile = self.sample(process)
        self.assert_mostly(profile, "[regexp]", "match", "[regexp]")
        self.assertNotIn("secret", str(profile.samples))

    @needs_mounts
    def test_in_a_container_with_its_own_pids_and_tmp(self):
        inside = "mount -t tmpfs none /tmp && cat <&$0 >/tmp/a.js && exec node /tmp/a.js split 0.3"
        with SCRIPT.open() as script:
            process = self.hold("unshare", "--mount", "--pid", "--fork", "bash", "-c", inside,
                                script.fileno(), environment=FLAGS, pass_fds=[script.fileno()])
        self.assert_mostly(self.sample(process), "large", "split", "large")

    def test_a_map_that_the_process_cannot_have_written_is_not_read(self):
        def write_map(process, path):
            with open(f"/proc/{process.pid}/maps") as maps:
                ranges = [[int(end, 16) for end in line.split()[0].split("-")] for line in maps
                          if line.split()[1] in ("rwxp", "r-xp") and len(line.split()) == 5]
            path.write_text("".join(f"{start:x} {min(end - start, 1 << 23):x} JS:*planted\n"
                                    for start, end in ranges))
            return path

        faults = {
            "none": lambda process, path: write_map(process, path),
            "owner": lambda process, path: os.chown(write_map(process, path), 12345, 0),
            "stale": lambda process, path: os.utime(write_map(process, path),
                                                    (0, time.time() - 3600)),
            "link": lambda process, path: path.symlink_to(write_map(process, self.work / "map")),
            "pipe": lambda process, path: os.mkfifo(path),
        }
        for fault, plant in faults.items():
            with self.subTest(fault):
                process = self.start_paused("node", SCRIPT, "paused", 0.1, env=CLEAN_ENVIRONMENT)
                perf_map(process.pid).unlink(missing_ok=True)
                self.addCleanup(perf_map(process.pid).unlink, missing_ok=True)
                plant(process, perf_map(process.pid))
                profile = self.sample(process)
                self.assertEqual((profile.share("planted") > 0,
                                  profile.counters["runtime_without_flags"] > 0),
                                 (fault == "none", fault != "none"))


@needs_root
class Jvm(PerfMapCase):
    def test_record_needs_no_flags_and_reads_three_quarters_and_a_quarter(self):
        """The methods are inlined into their caller, and one works through a lambda."""
        self.HZ = 4999
        profile = self.record(*java_subject(), "split", 1.3)
        self.assert_split(profile, "shop.Subject.large", "shop.Subject.small")
        self.assert_mostly(profile, "shop.Subject.small", "shop.Subject.main", "shop.Subject.split",
                           "shop.Subject.small", "shop.Subject$$Lambda.applyAsInt",
                           "shop.Subject.small", "shop.Subject.spin", at_least=0.9)
        self.assertNotIn("0x0000", str([name for stack, *_ in profile.samples for name in stack
                                        if "Lambda" in name and "+" not in name]))

    def test_interpreted_and_first_tier_frames(self):
        for flag in "-Xint", "-XX:TieredStopAtLevel=1":
            profile = self.run_subject(*java_subject(flag), "split", 0.3)
            self.assert_mostly(profile, "shop.Subject.large", "libjvm.so", "shop.Subject.main",
                               "shop.Subject.split", "shop.Subject.large", "shop.Subject.spin")
            self.assertLess(profile.share("[interpreted]"), 0.1, profile.summary())

    def test_a_service_that_was_there_before_the_agent_leaves_no_map_behind(self):
        process = self.start_paused(*java_subject(), "paused", 0.5, env=WITH_FLAGS,
                                    stderr=subprocess.DEVNULL)
        self.assertEqual(perf_map(process.pid).stat().st_mode & 0o777, 0o600)
        self.assert_mostly(self.sample(process), "shop.Subject.spin", "shop.Subject.main",
                           "shop.Subject.spin")
        self.assertFalse(perf_map(process.pid).exists())

    def test_the_jdks_own_map(self):
        """It is a snapshot, so the method must not be compiled again."""
        command = java_subject("-XX:+PreserveFramePointer", "-XX:TieredStopAtLevel=1",
                               "-XX:-Inline", "-XX:-UseOnStackReplacement")
        process = self.start_paused(*command, "paused", 600, env=CLEAN_ENVIRONMENT)
        process.stdin.close()
        self.addCleanup(perf_map(process.pid).unlink, missing_ok=True)

        def is_compiled():
            subprocess.run(["jcmd", str(process.pid), "Compiler.perfmap"], capture_output=True)
            return "Subject.spin(int)" in perf_map(process.pid).read_text()

        wait_until(is_compiled, "compiled code")
        agent = self.agent("--pid", process.pid, "--output", self.work / "out")
        agent.wait_for("samples_total", 100)
        agent.stop()
        self.assertGreater(read_output(self.work / "out").share("shop.Subject.spin"), 0.5)


@needs_root
class Status(PerfMapCase):
    def test_it_points_out_services_without_the_flags(self):
        collector = Collector(self, "--base-step", "1s", "--grain", "1s")
        self.addCleanup(remove_perf_maps)
        for service, command, flags in (("bare-node", ["node", SCRIPT], {}),
                                        ("bare-jvm", java_subject(), {}),
                                        ("node", ["node", SCRIPT], FLAGS)):
            process = self.hold(*command, "split", 0.3, environment=flags)
            agent = self.agent("--pid", process.pid, "--collector", collector.url, "--service",
                               service, "--window=1", "--no-upload-binaries")
            self.release(process)
            agent.stop()
        status = self.ask("status", "--data", self.data)
        problems = {each["kind"]: each for each in status["problems"]}
        self.assertEqual(problems["no_node_flags"]["names"], ["bare-node"])
        self.assertEqual(problems["no_jvm_flags"]["names"], ["bare-jvm"])
        self.assertIn(FLAGS["NODE_OPTIONS"], problems["no_node_flags"]["fix"])
