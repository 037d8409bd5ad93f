"""Programs whose true shares are known: three quarters below heavy, and a quarter in light."""
import os
import re
import shutil
import subprocess
import unittest

from harness import STACKSHIFT, needs_mounts, needs_root
from sampling import SOURCES, Profile, SamplingCase, build, go_environment

SECONDS = 0.6


@needs_root
class StackCase(SamplingCase):
    def check(self, profile, *heavy, light=("main", "light")):
        self.assert_share(profile, 0.75, *heavy)
        self.assert_share(profile, 0.25, *light)
        self.assert_complete(profile)
        self.assertEqual(profile.counters["lost"], 0)
        return profile

    def situation(self, name, *arguments):
        return self.record(build("subject.c"), name, SECONDS, *arguments)

    def depths(self, profile, frame, leaf):
        return {stack.count(frame) for stack, *_ in profile.samples if leaf in stack}


class Situations(StackCase):
    def test_kernel_frames_follow_user_frames(self):
        profile = self.record("dd", "if=/dev/zero", "of=/dev/null", "bs=4M", "count=4000")
        self.assertGreater(profile.share("__libc_start_main", "do_syscall_64", "vfs_read"), 0.8,
                           profile.summary())

    def test_recursion_400_deep(self):
        profile = self.check(self.situation("deep", 400), "_start", "main", "deep", "heavy")
        self.assertEqual(self.depths(profile, "recurse", "heavy"), {400})

    def test_frames_of_40_kilobytes(self):
        profile = self.check(self.situation("large", 6), "_start", "main", "large", "heavy")
        self.assertEqual(self.depths(profile, "large_frame", "heavy"), {6})

    def test_a_stack_past_the_cap_is_flagged_and_still_counts(self):
        self.HZ = 299
        profile = self.situation("large", 30)
        self.assert_share(profile, 0.75, "[truncated]", "large_frame", "heavy")
        self.assert_share(profile, 0.25, "_start", "main", "light")
        self.assertEqual(profile.counters["truncated"],
                         sum(count for stack, _, count, _ in profile.samples
                             if stack[0] == "[truncated]"))

    def test_the_agents_default_cap_is_128_kilobytes(self):
        for frames, complete in ((3, 1), (4, 0.25)):
            profile = self.sample(self.hold(build("subject.c"), "large", 0.3, frames))
            self.assertAlmostEqual(profile.complete, complete, delta=0.15)

    def test_realigned_stack(self):
        self.check(self.situation("realigned"), "_start", "main", "realigned", "heavy")

    def test_signal_handler(self):
        self.check(self.situation("signal"), "main", "interrupted", "raise", "handler", "heavy")

    def test_plt(self):
        for linker in ("bfd", "lld"):
            with self.subTest(linker):
                profile = self.record(build("subject.c", f"-fuse-ld={linker}"), "plt", SECONDS)
                self.check(profile, "_start", "main", "through_plt")
                self.assertEqual(profile.share("strlen@plt"),
                                 profile.share("main", "through_plt", "strlen@plt"))

    def test_vdso(self):
        profile = self.check(self.situation("vdso"), "_start", "main", "through_vdso")
        self.assertEqual(profile.share("[unknown]"), 0)

    def test_assembly_without_a_table(self):
        profile = self.situation("assembly")
        self.check(profile, "_start", "main", "assembly")
        self.assertGreater(profile.share("by_hand"), 0.5)
        self.assertEqual(profile.share("brief"), profile.share("assembly", "by_hand", "brief"))
        self.assertEqual(profile.counters["guessed"], 0)

    def test_generated_code(self):
        self.check(self.situation("generated"), "main", "generated", "[unknown]", "heavy")

    def test_libraries_that_take_each_others_addresses(self):
        profile = self.situation("libraries", *(build("library.c", "-shared", "-fPIC",
                                                      f"-Dwork={name}") for name in ("one", "two")))
        self.check(profile, "main", "libraries", "enter")
        self.assert_share(profile, 0.5, "libraries", "enter", "one")
        self.assert_share(profile, 0.25, "libraries", "enter", "two")

    def test_vfork(self):
        self.check(self.situation("vfork"), "_start", "main", "vforked", "heavy")

    def test_a_load_in_step_with_the_rate(self):
        self.HZ = 250
        profile = self.record(build("subject.c"), "locked", 2, self.HZ)
        self.assert_share(profile, 0.75, "locked", "in_step")


class Toolchains(StackCase):
    def test_layouts(self):
        for flags in (["-static"], ["-static-pie"],
                      ["-no-pie", "-Wl,-Ttext-segment=0x10000000"],
                      ["-fuse-ld=lld"], ["-fuse-ld=gold"], ["-Wl,--build-id=none"],
                      ["-fno-asynchronous-unwind-tables"], ["-O0"]):
            with self.subTest(flags):
                profile = self.record(build("subject.c", *flags), "deep", SECONDS, 20)
                self.check(profile, "_start", "main", "deep", "heavy")
                self.assertEqual(self.depths(profile, "recurse", "heavy"), {20})

    @unittest.skipUnless(shutil.which("llvm-bolt-16"), "needs Debian's bolt-16")
    def test_bolt(self):
        subprocess.run(["llvm-bolt-16", build("subject.c", "-Wl,--emit-relocs"), "-o",
                        self.work / "bolted", "-reorder-blocks=reverse"], check=True,
                       capture_output=True)
        self.check(self.record(self.work / "bolted", "deep", SECONDS, 20), "main", "deep", "heavy")

    def test_musl(self):
        for flags in ([], ["-static"]):
            program = build("subject.c", *flags, compiler="musl-gcc")
            for situation, heavy in (("vdso", ["main", "through_vdso"]),
                                     ("signal", ["main", "interrupted", "handler", "heavy"]),
                                     ("threads", ["named_thread"])):
                with self.subTest(flags=flags, situation=situation):
                    self.check(self.record(program, situation, SECONDS), *heavy)

    def test_cxx(self):
        self.check(self.record(build("subject.cc"), SECONDS), "shop::Worker::heavy",
                   light=("_start", "main", "shop::light"))

    def test_rust(self):
        self.check(self.record(build("subject.rs"), SECONDS), "subject::heavy",
                   light=("_start", "subject::main", "subject::light"))

    def test_go(self):
        for flags in ([], ["-ldflags=-s -w"], ["-buildmode=pie"]):
            with self.subTest(flags):
                profile = self.record(build("subject.go", *flags), SECONDS)
                self.check(profile, "runtime.goexit", "main.descend", "main.heavy",
                           light=("runtime.main", "main.main", "main.light"))
                self.assert_share(profile, 0.75, "main.heavy", "main.spin")
                self.assertEqual(self.depths(profile, "main.descend", "main.heavy"), {301})

    def test_the_threads_of_gos_runtime_end_where_they_began(self):
        profile = self.record(build("subject.go"), SECONDS, "yield")
        self.assertGreater(profile.share("runtime.mcall"), 0.1, profile.summary())
        for stack, *_ in profile.samples:
            self.assertFalse({"runtime.mcall", "runtime.mstart"} & set(stack[1:]), stack)
        self.assert_complete(profile)

    def test_c_called_from_go(self):
        self.check(self.record(build("cgo.go"), SECONDS), "main.main", "main.callHeavy", "heavy",
                   light=("main.main", "light"))

    def test_a_stripped_program_adds_up_by_function(self):
        profile = self.record(build("subject.c", "-s"), "plain", SECONDS)
        names = {name for stack, *_ in profile.samples for name in stack if "subject+0x" in name}
        shares = sorted(profile.share(name) for name in names if 0.1 < profile.share(name) < 0.9)
        self.assertEqual(len(shares), 2, profile.summary())
        self.assertAlmostEqual(shares[1], 0.75, delta=0.1)

    def test_the_fast_unwinder_equals_libunwind(self):
        compile_it = ["g++", "-O2", "-S", "-o", os.devnull, SOURCES / "subject.cc"]
        profile = self.sample(self.hold(*compile_it), "--check-unwinder")
        self.assertGreater(profile.counters["steps_checked"], 5 * profile.count)
        self.assertEqual(profile.counters["steps_differing"], 0)
        self.assert_complete(profile)


class Processes(StackCase):
    def test_workers_outlive_the_main_thread(self):
        process = self.start_paused(build("subject.c"), "orphaned", SECONDS)
        self.check(self.record_running(process), "survivor", "heavy", light=("survivor", "light"))

    def test_exec_between_programs_at_the_same_addresses(self):
        second = build("subject.c", "-no-pie", "-Dheavy=heavy_after", "-Dlight=light_after", "-O1")
        profile = self.record(build("subject.c", "-no-pie"), "exec", 0.4, second, "plain", 0.3)
        self.assert_share(profile, 0.5, "main", "replaced", "heavy")
        self.assert_share(profile, 0.375, "main", "heavy_after")
        self.assert_share(profile, 0.125, "main", "light_after")
        self.assert_complete(profile)

    def test_many_short_processes(self):
        loop = 'for i in $(seq 25); do "$0" plain 0.04; done'
        self.check(self.record("sh", "-c", loop, build("subject.c")), "_start", "main", "heavy")

    @needs_mounts
    def test_a_reused_pid_seen_from_inside_a_pid_namespace(self):
        other = build("subject.c", "-no-pie", "-Dheavy=heavy_after", "-Dlight=light_after", "-O1")
        subprocess.run(["unshare", "--pid", "--mount-proc", "--kill-child", STACKSHIFT,
                        *map(str, self.record_options()), "--quiet", "--", build("same_pid.c"),
                        "0.3", build("subject.c", "-no-pie"), other], check=True)
        profile = Profile((self.work / "profile").read_bytes())
        self.assert_share(profile, 0.375, "main", "heavy")
        self.assert_share(profile, 0.375, "main", "heavy_after")
        self.assert_complete(profile)

    @needs_mounts
    def test_own_pid_and_mount_namespaces(self):
        (self.work / "private").mkdir()
        script = 'mount -t tmpfs none "$1"; cp "$0" "$1"; exec "$1/subject" paused "$2"'
        process = self.start_paused("unshare", "--pid", "--mount", "--kill-child", "sh", "-ec",
                                    script, build("subject.c"), self.work / "private", SECONDS)
        self.check(self.record_running(process), "_start", "main", "paused", "heavy")

    def test_a_binary_that_was_replaced_while_it_ran(self):
        shutil.copy(build("subject.c"), self.work / "service")
        process = self.start_paused(self.work / "service", "paused", SECONDS)
        (self.work / "service").unlink()
        shutil.copy(build("subject.c", "-O0"), self.work / "service")
        self.check(self.record_running(process), "_start", "main", "paused", "heavy")

    def test_a_binary_that_is_deleted_after_its_run(self):
        script = 'cp "$0" "$1"; "$1" plain "$2"; rm "$1"'
        self.check(self.record("sh", "-c", script, build("subject.c"), self.work / "gone", SECONDS),
                   "main", "heavy")


@needs_root
class Record(SamplingCase):
    def test_go_tool_pprof_reads_it(self):
        profile = self.record(build("subject.c"), "plain", SECONDS)
        top = subprocess.run(["go", "tool", "pprof", "-top", self.work / "profile"], check=True,
                             capture_output=True, text=True, env=go_environment()).stdout
        self.assertAlmostEqual(float(re.search(r"([\d.]+)% +heavy$", top, re.M)[1]) / 100,
                               profile.share("heavy"), delta=0.001)

    def test_folded_counts_are_cpu_time_at_the_nominal_rate(self):
        lines = self.stackshift(*self.record_options(), "--format=folded", "-o-", "--",
                                build("subject.c"), "plain", 1).stdout.splitlines()
        self.assertAlmostEqual(sum(int(line.split()[-1]) for line in lines), self.HZ,
                               delta=self.HZ * 0.15)
        self.assertTrue(any(re.fullmatch(r"_start;.*;main;heavy \d+", line) for line in lines))

    def test_a_failed_command_keeps_its_profile(self):
        error = self.refused(*self.record_options(), "--", "sh", "-c", '"$0" plain 0.2; exit 7',
                             build("subject.c"))
        self.assertIn("failed with status 7", error)
        self.assertGreater(Profile((self.work / "profile").read_bytes()).share("heavy"), 0.5)

    def test_sigterm_ends_the_command_and_keeps_its_profile(self):
        self.stackshift(*self.record_options(), "--", "sh", "-c",
                        '"$0" plain 0.2; kill $PPID; exec sleep 200', build("subject.c"))
        self.assertGreater(Profile((self.work / "profile").read_bytes()).share("heavy"), 0.5)

    def test_mistakes_are_named_and_leave_nothing(self):
        for arguments, message in ((["--", "no-such-program"], "cannot run no-such-program"),
                                   ([], "either a command"),
                                   (["--hz=0", "true"], "--hz must be from 1"),
                                   (["--format=svg", "true"], "pprof"),
                                   (["-o", self.work / "a/b", "true"], "cannot write")):
            with self.subTest(arguments):
                done = self.stackshift(*self.record_options(), *arguments, code=2,
                                       env={**os.environ, "TMPDIR": self.work})
                self.assertIn(message, done.stderr)
                self.assertEqual(os.listdir(self.work), [])
