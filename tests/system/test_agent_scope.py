"""Whom the agent samples, what it calls them, and how it keeps itself in bounds."""
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from harness import AGENT, Repository, needs_root, wait_until
from sampling import (CHECKED_AGENT, SOURCES, SamplingCase, build, build_id, go_environment,
                      read_output, unzstd)

COMMIT = "0123456789abcdef0123456789abcdef01234567"
PACKAGE = json.dumps({"type": "deb", "name": "till", "version": "3.1-2"})


class CgroupCase(SamplingCase):
    def cgroup(self, kind, *names):
        """A new cgroup below this process's own, in the unified or in a version 1 hierarchy."""
        controller = "pids" if kind == "cgroup" else ""
        root = re.search(rf"^\S+ (\S+) {kind} \S*{controller}", Path("/proc/mounts").read_text(),
                         re.M)
        own = re.search(rf"^\d+:{controller}:(.*)", Path("/proc/self/cgroup").read_text(), re.M)
        if not root or not own or not os.access(root[1] + own[1], os.W_OK):
            self.skipTest(f"no writable {kind} hierarchy is mounted")
        path = Path(root[1] + own[1])
        for name in (self.work.name, *names):
            path /= name
            if not path.exists():
                path.mkdir()
                self.addCleanup(path.rmdir)
        return path

    def hold_in(self, cgroup, *command):
        process = self.hold(*command)
        (cgroup / "cgroup.procs").write_text(str(process.pid))
        return process


@needs_root
class Scope(CgroupCase):
    def stranger(self):
        program = build("subject.c", "-Dheavy=stranger")
        self.start(program, "plain", 600)
        return build_id(program)

    def test_pid_takes_in_descendants_old_and_new_and_nobody_else(self):
        stranger = self.stranger()
        script = 'exec 3<&0; (DD_SERVICE=old "$0" paused 0.4 <&3; DD_SERVICE=new "$0" plain 0.4); :'
        profile = self.sample(self.start_paused("sh", "-c", script, build("subject.c")))
        self.assert_share(profile, 0.5, service="old")
        self.assert_share(profile, 0.5, service="new")
        self.assertNotIn(stranger, profile.build_ids)

    def test_it_follows_orphans_and_ends_with_them(self):
        parent = self.hold("sh", "-c", '(sleep 2; exec "$0" plain 0.3) &', build("subject.c"))
        agent = self.agent("--pid", parent.pid, "--output", self.work / "out")
        parent.stdin.close()  # and leave it a zombie
        self.assertEqual(agent.process.wait(120), 0)
        self.assertGreater(read_output(self.work / "out").share(service="subject"), 0.8)

    def check_cgroup(self, kind):
        inner, stranger = self.cgroup(kind, "outer", "inner"), self.stranger()
        early = self.hold_in(inner, "sh", "-c", '"$0" plain 0.3 && :', build("subject.c"))
        agent = self.agent("--cgroup", inner.parent, "--output", self.work / "out")
        self.release(early)
        late = self.start(build("subject.c"), "plain", 600, env={"DD_SERVICE": "late"})
        before = agent.metrics()["samples_total"]
        (inner.parent / "cgroup.procs").write_text(str(late.pid))
        agent.wait_for("samples_total", before + 600)
        agent.stop()
        profile = read_output(self.work / "out")
        self.assertAlmostEqual(profile.share(service="subject") * profile.seconds, 0.3, delta=0.1,
                               msg=profile.summary())
        self.assertGreater(profile.share(service="late"), 0.2)
        self.assertNotIn(stranger, profile.build_ids)
        self.assert_complete(profile)

    def test_cgroup_version_2(self):
        self.check_cgroup("cgroup2")

    def test_a_cgroup_is_sampled_from_every_start_on_a_restless_host(self):
        inner = self.cgroup("cgroup2", "inner")
        self.start(sys.executable, "-c", "import time\nwhile True: time.sleep(0.0003)")
        for start in range(12):
            subject = self.hold_in(inner, build("subject.c"), "plain", 0.1)
            agent = self.agent("--cgroup", inner, "--output", self.work / str(start))
            self.release(subject)
            agent.stop()
            self.assertGreater(read_output(self.work / str(start)).count, 20)

    def test_cgroup_version_1(self):
        self.check_cgroup("cgroup")

    def test_a_cgroup_that_is_made_anew_as_by_a_restart_is_followed(self):
        cgroup, out = self.cgroup("cgroup2", "shop"), self.work / "out"
        agent = self.agent("--cgroup", cgroup, "--output", out, "--hz=199")
        cgroup.rmdir()
        cgroup.mkdir()
        first = self.start(build("subject.c"), "plain", 600, env={"DD_SERVICE": "first"})
        (cgroup / "cgroup.procs").write_text(str(first.pid))
        agent.wait_for("samples_total", 1)
        first.kill()
        # Only the kernel's notices can name a process that ends before the agent looks.
        brief = self.hold_in(cgroup, build("subject.c"), "plain", 0.1)
        agent.process.send_signal(signal.SIGSTOP)
        self.release(brief)
        agent.process.send_signal(signal.SIGCONT)
        agent.stop()
        self.assertGreater(read_output(out).share(service="subject"), 0)

    def test_an_excluded_service_is_left_out(self):
        script = 'DD_SERVICE=vault-1 "$0" plain 0.3; "$1" plain 0.3'
        secret = build("subject.c", "-Dheavy=secret")
        profile = self.sample(self.hold("sh", "-c", script, secret, build("subject.c")),
                              "--exclude", "vault-*")
        self.assertGreater(profile.share(service="subject"), 0.9)
        self.assertEqual(profile.share(service="vault-1"), 0)
        self.assertNotIn(build_id(secret), profile.build_ids)

    def test_exclusion_does_not_outlive_an_exec(self):
        script = 'for i in $(seq 60); do "$0" exec 0 "$1" plain 0.01; done'
        shutil.copy(build("subject.c"), self.work / "launcher")
        profile = self.sample(self.hold("sh", "-c", script, self.work / "launcher",
                                        build("subject.c")), "--exclude=launcher", "--hz=5000")
        self.assertGreater(profile.share(service="subject") * profile.seconds, 0.5)


@needs_root
class Identity(CgroupCase):
    def labels(self, process, *arguments):
        profile = self.sample(process, *arguments)
        labels = max(profile.samples, key=lambda sample: sample[3])[1]
        self.assertGreater(profile.share(**labels), 0.8, profile.summary())
        return [labels.get(key) for key in ("service", "release", "identity_source", "commit")]

    def test_each_source_outranks_those_after_it(self):
        program = build("subject.c", "-Xlinker", f"--package-metadata={PACKAGE}")
        datadog = {"DD_SERVICE": "dd", "DD_VERSION": "2", "DD_GIT_COMMIT_SHA": COMMIT}
        otel = {**datadog, "OTEL_SERVICE_NAME": "shop",
                "OTEL_RESOURCE_ATTRIBUTES": "service.name=other, service.version=1.8%2B4"}
        rules = ["--rule=exe=/nowhere/* service=no", "--rule=exe=*/subject service=ruled release=7"]
        for environment, arguments, expected in (
                (otel, [*rules, "--service=given", "--release=9"], ["given", "9", "flag", None]),
                (otel, rules, ["ruled", "7", "rule", None]),
                (otel, ["--service=given"], ["given", "1.8+4", "flag+otel", None]),
                (otel, [], ["shop", "1.8+4", "otel", None]),
                (datadog, [], ["dd", "2", "datadog", COMMIT]),
                ({}, [], ["till", "3.1-2", "package", None])):
            with self.subTest(expected):
                process = self.hold(program, "plain", 0.15, environment=environment)
                self.assertEqual(self.labels(process, *arguments), expected)

    def test_go_states_its_commit_unless_the_tree_was_changed(self):
        repository = Repository(self.work / "repository")
        commit = repository.commit({"go.mod": "module example.invalid/shop/v2\ngo 1.18\n",
                                    "main.go": (SOURCES / "subject.go").read_text()})

        def labels():
            subprocess.run(["go", "build", "-o", self.work / "program"], cwd=repository.path,
                           check=True, env=go_environment())
            return self.labels(self.hold(self.work / "program", 0.15))

        self.assertEqual(labels(), ["shop", commit, "go", commit])
        (repository.path / "more.go").write_text("package main\n")
        self.assertEqual(labels()[2:], ["go+build_id", None])

    def test_units_and_containers_name_what_says_nothing(self):
        program = build("subject.c")
        for name, service, source in (("mail\\x2dqueue@4.service", "mail-queue", "unit"),
                                      (f"docker-{'ab' * 32}.scope", "container-abababababab",
                                       "container"), ("session-1.scope", "subject", "executable")):
            with self.subTest(name):
                process = self.hold_in(self.cgroup("cgroup2", name), program, "plain", 0.15)
                self.assertEqual(self.labels(process),
                                 [service, build_id(program), f"{source}+build_id", None])

    def test_many_thread_names_are_one_service(self):
        profile = self.sample(self.hold(build("subject.c"), "threads", 0.4,
                                        environment={"DD_SERVICE": "pool"}))
        self.assertGreater(profile.share(service="pool"), 0.97, profile.summary())

    def test_short_processes_have_their_own_variables(self):
        loop = 'for i in $(seq 20); do DD_SERVICE=job "$0" plain 0.04; done'
        profile = self.sample(self.hold("sh", "-c", loop, build("subject.c")))
        self.assertGreater(profile.share(service="job"), 0.8, profile.summary())

    def test_no_argument_or_other_variable_leaves(self):
        self.sample(self.hold(build("subject.c"), "plain", 0.2, "hunter2-argument", environment={
            "PASSWORD": "hunter2-variable", "DD_API_KEY": "hunter2-key", "DD_SERVICE": "visible",
            "OTEL_RESOURCE_ATTRIBUTES": "db.password=hunter2-attribute"}), "--verbose")
        written = b"".join(unzstd(path.read_bytes()) if path.suffix == ".zst" else path.read_bytes()
                           for path in self.work.rglob("*") if path.is_file())
        self.assertIn(b"visible", written)
        self.assertNotIn(b"hunter2", written)


@needs_root
class Limits(SamplingCase):
    def busy(self, *situation):
        return self.start(build("subject.c"), *(situation or ["plain", 600]))

    def test_windows_are_aligned_and_leave_no_gap(self):
        agent = self.agent("--pid", self.busy().pid, "--output", self.work / "out", "--window=1",
                           "--host=web-7")
        agent.wait_for("windows_sent_total", 3)
        agent.stop()
        windows = read_output(self.work / "out").windows
        for before, after in zip(windows, windows[1:]):
            self.assertEqual((before["end_ns"], after["start_ns"] % 10**9), (after["start_ns"], 0))
        self.assertEqual(len({window["window"] for window in windows}), len(windows))
        for window in windows:
            self.assertLessEqual({"host": "web-7", "count.lost": "0", "count.truncated": "0",
                                  "count.unnamed": "0"}.items(), window.items())

    def test_over_its_budget_it_samples_less_and_weighs_more(self):
        process = self.hold(build("subject.c"), "plain", 1.5)
        other = self.start(build("subject.c"), "plain", 600, env={"DD_SERVICE": "other"})
        agent = self.agent("--pid", process.pid, "--pid", other.pid, "--output", self.work / "out",
                           "--cpu-budget=0.001%", "--hz=4000")
        agent.wait_for("period_seconds", 3.9 / 4000)
        other.kill()
        self.release(process)
        self.assertIn("over --cpu-budget", agent.stop())
        samples = [sample for sample in read_output(self.work / "out").samples
                   if sample[1]["service"] != "other"]
        self.assertLess(sum(sample[2] for sample in samples), 1.5 * 4000 / 2)
        self.assertAlmostEqual(sum(sample[3] for sample in samples), 1.5, delta=0.4)

    def test_what_finds_the_ring_full_is_counted_and_work_goes_on(self):
        process = self.hold(build("subject.c"), "large", 1, 3)
        agent = self.agent("--pid", process.pid, "--output", self.work / "out", "--hz=5000",
                           "--ring-size=512K")
        agent.process.send_signal(signal.SIGSTOP)
        self.release(process)
        agent.process.send_signal(signal.SIGCONT)
        agent.stop()
        profile = read_output(self.work / "out")
        self.assertGreater(profile.counters["lost"], 1000)
        self.assertGreater(profile.counters["truncated"], 10)
        self.assertGreater(profile.counters["lost"] + profile.count, 2500)

    def test_windows_still_close_under_the_heaviest_load(self):
        busy = [f"--pid={self.busy('deep', 600, 1500).pid}" for _ in range(2)]
        agent = self.agent(*busy, "--output", self.work / "out", "--hz=10000", "--window=1")
        agent.wait_for("windows_sent_total", 3)
        agent.stop()

    def test_a_huge_binary_costs_no_memory_and_is_let_go_once_deleted(self):
        program = self.work / "huge"
        shutil.copy(build("subject.c"), program)
        os.truncate(program, 500 << 20)
        process = self.start(program, "plain", 600)
        agent = self.agent("--pid", process.pid, "--pid", self.busy().pid, "--ring-size=2M",
                           "--output", self.work / "out", "--no-upload-binaries", program=AGENT)

        def holds_it():
            listing = subprocess.run(["ls", "-l", f"/proc/{agent.process.pid}/fd"], text=True,
                                     capture_output=True).stdout
            return str(program) in listing

        wait_until(holds_it, "the binary to be opened")
        program.unlink()
        wait_until(lambda: not holds_it(), "the binary to be closed")
        self.assertLess(agent.metrics()["process_resident_memory_bytes"], 100 << 20)

    def test_damaged_tables_do_no_harm(self):
        intact = build("subject.c")
        sections = subprocess.run(["readelf", "-SW", intact], capture_output=True, text=True).stdout
        start, size = (int(number, 16) for number in
                       re.search(r"\.eh_frame +\w+ +\w+ (\w+) (\w+)", sections).groups())
        for seed in range(12):
            damaged = bytearray(intact.read_bytes())
            damaged[start + seed:start + size:7 + seed] = bytes(
                (at * 37 + seed) % 256 for at in range(start + seed, start + size, 7 + seed))
            damaged[0x28 + seed % 8] ^= 0x55  # where the section headers are
            (self.work / f"damaged-{seed}").write_bytes(damaged)
            (self.work / f"damaged-{seed}").chmod(0o755)
        script = 'for program in "$0"/damaged-*; do "$program" signal 0.05; done'
        profile = self.sample(self.hold("sh", "-c", script, self.work))
        self.assertAlmostEqual(profile.seconds, 0.6, delta=0.2)

    def test_nothing_stays_attached_after_a_kill(self):
        agent = self.agent("--pid", self.busy().pid, "--output", self.work / "out")
        facts = "".join(path.read_text()
                        for path in Path(f"/proc/{agent.process.pid}/fdinfo").iterdir())
        held = set(re.findall(r"^(prog|map|link)_id:\s+(\d+)", facts, re.M))
        self.assertEqual({kind for kind, _ in held}, {"prog", "map", "link"})
        agent.process.kill()
        bpftool = shutil.which("bpftool") or "/usr/sbin/bpftool"
        for kind, number in held:
            wait_until(lambda: subprocess.run([bpftool, kind, "show", "id", number],
                                              capture_output=True).returncode, f"{kind} to go")


class Mistakes(SamplingCase):
    def refusal(self, *arguments, prefix=()):
        done = subprocess.run([*prefix, CHECKED_AGENT, *map(str, arguments)], capture_output=True,
                              text=True, timeout=60,
                              env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
        self.assertEqual(done.returncode, 2, done.stderr)
        return done.stderr

    def test_each_is_named(self):
        own = ["--pid", os.getpid(), "--output", self.work]
        for arguments, message in (
                (own[:2], "either --collector URL or --output DIR"),
                ([*own[:2], "--collector", "127.0.0.1:1"], "expected http://"),
                ([*own, "--pid", "4194303"], "there is no process 4194303"),
                ([*own, "--pid", "redis"], "'redis' is not a process id"),
                ([*own, "--cgroup", self.work], "not both"),
                ([*own[2:], "--cgroup", self.work], "is not a cgroup"),
                ([*own, "--hz", "0.1"], "--hz must be from 1"),
                ([*own, "--window", "0"], "--window"),
                ([*own, "--service", "a\nb"], "printable"),
                ([*own, "--rule", "service=x"], "say what it matches"),
                ([*own, "--metrics", "9100"], "expected HOST:PORT"),
                ([*own, "--windw", "5"], "did you mean --window")):
            with self.subTest(message):
                self.assertIn(message, self.refusal(*arguments))

    @needs_root
    def test_a_missing_capability_is_named_with_the_fix(self):
        for dropped, missing in (("-bpf", "CAP_BPF:"), ("-perfmon", "CAP_PERFMON:")):
            error = self.refusal("--pid", os.getpid(), "--output", self.work,
                                 prefix=[shutil.which("setpriv"),
                                         f"--bounding-set=-sys_admin,{dropped}"])
            self.assertIn(f"cannot sample without {missing} run it as root, or grant", error)

    @needs_root
    def test_the_capabilities_that_it_asks_for_are_enough(self):
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.skipTest("with perf_event_paranoid above 2, the kernel may want CAP_SYS_ADMIN")
        granted = "+bpf,+perfmon,+sys_ptrace,+dac_read_search,+checkpoint_restore"
        self.work.chmod(0o777)
        shutil.copy(build("subject.c"), self.work / "private")
        process = self.start_paused(self.work / "private", "paused", 0.3, env={"DD_SERVICE": "x"})
        (self.work / "private").unlink()
        agent = self.agent("--pid", process.pid, "--output", self.work / "out", program=AGENT,
                           prefix=["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                                   f"--inh-caps={granted}", f"--ambient-caps={granted}"])
        self.release(process)
        self.assertNotIn("warning", agent.stop())
        profile = read_output(self.work / "out")
        self.assert_share(profile, 1, "private", service="x")
        self.assert_complete(profile)
