"""The packages' life on Debian's kernel under systemd, from install to purge, in one boot.

The tests are the steps of that story, and run in order. An emulated guest misses ticks, so they are
about function and not accuracy.
"""
import base64
import io
import tarfile
import tempfile
import unittest
from pathlib import Path

from host import AGENT, COLLECTOR, Host
from sampling import Profile

CAPABILITIES = {"dac_read_search": 2, "sys_ptrace": 19, "sys_admin": 21, "perfmon": 38, "bpf": 39,
                "checkpoint_restore": 40}
LASTING = CAPABILITIES.keys() - {"sys_admin"}
MAIN, HELPER = "stackshift-agen", "stackshift-perf"  # as the kernel shortens them
PARANOID = "/proc/sys/kernel/perf_event_paranoid"
LEFT_BEHIND = ("find /etc /lib/ /usr /var /run/systemd -xdev -path '*stackshift*' "
               "-not -path '/run/systemd/propagate/*'")


def mask(names):
    return f"{sum(1 << CAPABILITIES[name] for name in names):016x}"


class Services(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.host = Host(Path(cls.enterClassContext(tempfile.TemporaryDirectory())))
        cls.addClassCleanup(cls.host.close)
        cls.host.await_boot()

    def assert_unit(self, name, **expected):
        state = self.host.unit(name)
        if not expected.items() <= state.items():
            self.fail(f"{name} is {state}, not {expected}{self.host.journal()}")

    def assert_holds(self, process, capabilities):
        self.assertNotIn("0", process["Uid"].split())
        self.assertEqual((process["CapPrm"], process["NoNewPrivs"], process["Seccomp"]),
                         (mask(capabilities), "1", "2"))

    def test_01_the_guest_is_debian_as_it_comes(self):
        self.assertEqual(self.host.run(f"cat /proc/1/comm {PARANOID}").split(), ["systemd", "3"])
        self.assertIn("Debian", self.host.run("uname -v"))

    def test_02_a_new_agent_waits_to_be_configured(self):
        self.host.install(AGENT)
        self.assert_unit(AGENT, ActiveState="inactive", NRestarts="0")
        self.assertIn("/etc/stackshift", self.host.log())
        self.assertEqual(self.host.run(f"systemctl is-enabled {AGENT}"), "enabled")

    def test_03_a_new_collector_answers_on_loopback(self):
        self.host.install(COLLECTOR)
        self.assert_unit(COLLECTOR, ActiveState="active")
        self.host.run("stackshift release list --collector http://127.0.0.1:7480")
        self.assert_holds(self.host.processes(COLLECTOR)["stackshift"], [])

    def test_04_the_whole_host_is_sampled_and_services_are_named_by_their_units(self):
        self.host.configure()
        self.host.await_unit_samples("shop")
        self.host.wait_until(lambda: ";kthread;" in "".join(self.host.stacks("kernel")),
                             "the kernel's own threads, with names")
        self.assertNotIn("without CAP", self.host.log())

    def test_05_only_the_helper_keeps_cap_sys_admin(self):
        processes = self.host.processes()
        self.assertEqual(processes.keys(), {MAIN, HELPER})
        self.assert_holds(processes[MAIN], LASTING)
        self.assert_holds(processes[HELPER], ["sys_admin"])
        self.assertEqual(set(self.host.run(
            f"grep -h CapPrm /proc/{processes[MAIN]['Pid']}/task/*/status").split()),
            {"CapPrm:", mask(LASTING)})

    def test_06_a_process_in_its_own_pid_and_mount_namespaces_is_named(self):
        self.host.run("""systemd-run --unit=sandbox -p CPUWeight=30 \\
            unshare --pid --mount-proc --kill-child sh -ec '
            mount -t tmpfs none /opt/shop; cp /opt/hidden* /opt/shop
            OTEL_SERVICE_NAME=namespaced exec /opt/shop/hidden signal 9999'""")
        self.host.await_samples("namespaced", "handler;heavy")
        self.host.run("systemctl kill --signal=KILL sandbox")

    def test_06_python_is_named_on_this_kernel_and_within_the_units_limits(self):
        self.host.write("/opt/busy.py", "def heavy():\n    while True: pass\nheavy()\n")
        self.host.run("systemd-run --unit=script -p DynamicUser=yes -p CPUWeight=30 "
                      "python3 /opt/busy.py")
        self.assertNotIn("refuses the code", self.host.log())
        self.host.await_samples("script", "<module>;heavy")
        self.host.run("systemctl stop script")

    def test_07_a_cpu_goes_offline_and_comes_back(self):
        before = self.host.unit()["MainPID"]
        online = "/sys/devices/system/cpu/cpu2/online"
        self.host.run(f"echo 1 >{online}")
        self.host.await_unit_samples("beyond-a-gap", "-p CPUAffinity=2")
        self.host.run(f"echo 0 >{online}")
        self.host.await_log("now sampling 1")
        self.host.run(f"echo 1 >{online}")
        self.host.await_unit_samples("back", "-p CPUAffinity=2")
        self.host.run(f"echo 0 >{online}; echo 1 >{online}")
        self.host.await_unit_samples("blinked", "-p CPUAffinity=2")
        self.host.run(f"echo 0 >{online}")
        self.assert_unit(AGENT, MainPID=before)

    def test_08_the_collector_can_run_git(self):
        self.host.run("chown -R stackshift /opt/shop")
        release = self.host.ask("release add --service shop --release 1 --repo file:///opt/shop "
                                "--commit main")
        self.assertEqual(release["commit"], self.host.run("cat /opt/shop/.git/refs/heads/main"))

    def test_09_the_doctor_finds_nothing_wrong(self):
        self.host.run(f"{AGENT} doctor")

    def test_10_a_reload_applies_good_settings_and_refuses_bad_ones(self):
        before = {name: self.host.unit(name)["MainPID"] for name in (AGENT, COLLECTOR)}
        self.host.run("echo 'rule = cgroup=/system.slice/old.service service=renamed' "
                      f">>/etc/stackshift/agent.conf; systemctl reload {AGENT} {COLLECTOR}")
        for name in before:
            self.host.await_log("reloaded the settings", name)
        self.host.run("systemd-run --unit=old -p CPUWeight=30 /opt/subject plain 9999")
        self.host.await_samples("renamed")
        self.host.run("systemctl stop old")
        self.host.write("/etc/stackshift/agent.conf.d/90-bad.conf", "windo = 5\n")
        self.host.run(f"systemctl reload {AGENT}")
        self.host.await_log("90-bad.conf, line 1")
        for name, pid in before.items():
            self.assert_unit(name, ActiveState="active", MainPID=pid)

    def test_11_bad_settings_fail_the_start_once(self):
        self.assertNotEqual(self.host.attempt(f"systemctl restart {AGENT}")[0], 0)
        self.assert_unit(AGENT, ActiveState="failed", ExecMainStatus="78")
        self.host.run("rm /etc/stackshift/agent.conf.d/90-bad.conf")

    def test_12_cap_sys_admin_is_needed_only_above_a_paranoia_of_2(self):
        self.host.override("CapabilityBoundingSet=~CAP_SYS_ADMIN\n"
                           "AmbientCapabilities=~CAP_SYS_ADMIN")
        self.assertNotEqual(self.host.attempt(f"systemctl restart {AGENT}")[0], 0)
        self.assertIn("perf_event_paranoid above 2", self.host.log())
        self.host.run(f"systemctl stop {AGENT}; echo 2 >{PARANOID}; systemctl start {AGENT}")
        self.host.override("")
        self.host.run(f"systemctl restart {AGENT}; echo 3 >{PARANOID}")
        processes = self.host.processes()
        self.assertEqual(processes.keys(), {MAIN})
        self.assert_holds(processes[MAIN], LASTING)

    def test_13_the_watchdog_restarts_a_hung_agent(self):
        self.host.override("WatchdogSec=15\nRestartSec=0")
        self.host.run(f"systemctl restart {AGENT}")
        first = self.host.unit()
        self.host.wait_until(lambda: self.host.unit() != first, "the watchdog to be fed")
        self.assert_unit(AGENT, MainPID=first["MainPID"])
        self.host.run(f"kill -STOP {first['MainPID']}")
        self.host.wait_until(lambda: self.host.unit()["MainPID"] not in ("0", first["MainPID"]),
                             "a new agent")
        self.assertIn("Watchdog timeout", self.host.log())
        self.host.await_unit_samples("after-the-hang")
        self.host.override("")

    def test_14_a_reinstall_keeps_settings_and_data_and_restarts_the_services(self):
        def kept():
            return (self.host.run("find /etc/stackshift -type f | sort | xargs sha256sum"),
                    sum(self.host.stacks("shop").values()),
                    self.host.ask("release list --service shop"))

        before = kept()
        pids = {name: self.host.unit(name)["MainPID"] for name in (AGENT, COLLECTOR)}
        self.host.install(AGENT, COLLECTOR)
        for name, pid in pids.items():
            self.assertNotIn(self.host.unit(name)["MainPID"], ("0", pid))
        self.assertEqual(kept(), before)
        self.host.await_unit_samples("after-the-reinstall")

    def record(self, name, scope, load):
        """The windows of an agent that is run by hand, with the service's user and capabilities."""
        granted = ",".join(f"+{name}" for name in CAPABILITIES)
        packed = self.host.run(f"""cd /tmp; mkfifo {name}.ready
            setpriv --reuid={AGENT} --regid={AGENT} --clear-groups --inh-caps={granted} \\
                --ambient-caps={granted} {AGENT} --no-config --hz 99 --cpu-budget 100% \\
                --output {name} {scope} --ready-fd 3 3>{name}.ready &
            read -r <{name}.ready
            DD_SERVICE=warm-up /opt/subject plain 1
            {load}
            kill $!; wait $!
            tar -c {name}/*.zst | base64""")
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(packed))) as archive:
            return Profile(*(archive.extractfile(member).read() for member in archive))

    def test_15_the_narrower_scopes_work_through_the_helper(self):
        self.host.run(f"systemctl stop {AGENT}; mkdir /sys/fs/cgroup/inside.service")
        for service, scope, load in (
                ("large", "--pid $$ --stack-size 1M --ring-size 32M",
                 "DD_SERVICE=large /opt/subject large 3 4"),
                ("inside", "--cgroup /sys/fs/cgroup/inside.service",
                 "(echo 0 >/sys/fs/cgroup/inside.service/cgroup.procs; "
                 "exec /opt/subject plain 3)")):
            profile = self.record(service, scope, load)
            self.assertEqual(profile.share(service="kernel"), 0)
            self.assertEqual(profile.share(service="warm-up") > 0, service == "large")
            self.assertGreater(profile.share("subject", "libc.so.6", "subject", service=service),
                               0.5 * profile.share(service=service), profile.summary())

    def test_16_removal_keeps_the_data_and_a_purge_leaves_nothing(self):
        self.host.run(f"systemctl start {AGENT}; rm -r /run/systemd/system/{AGENT}.service.d")
        self.host.run(f"dpkg --remove {AGENT} {COLLECTOR}")
        self.assertEqual(self.host.attempt("grep -l ^stackshift /proc/[0-9]*/comm")[1], "")
        self.host.run("ls /var/lib/stackshift/*.db /etc/stackshift/agent.credentials/token")
        self.host.run(f"dpkg --purge {AGENT} {COLLECTOR}")
        self.assertEqual(self.host.run(LEFT_BEHIND), "")
