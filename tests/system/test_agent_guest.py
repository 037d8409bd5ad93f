"""What must not be tried on the machine that runs the tests: the whole host, CPUs going offline."""
import base64
import os
import re
import shutil
import subprocess
import unittest

from harness import AGENT, Case
from sampling import build, read_output

KERNEL = os.environ.get("STACKSHIFT_GUEST_KERNEL")
TOOLS = ("qemu-system-x86_64", "busybox", "cpio")
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev
mount -t cgroup2 none /sys/fs/cgroup
cd /tmp; mkfifo ready
start() {
    stackshift-agent --hz 99 --cpu-budget 100% --ready-fd 3 "$@" 3>ready 2>log & read _ <ready
    subject plain 0.5; sleep 3 # emulated code is very slow the first time that it runs
}
stop() { cat log; kill $!; wait; }
set_online() { echo $1 > /sys/devices/system/cpu/cpu1/online; }
await_change() { until [ $(grep -c 'has changed' log) -ge $1 ]; do sleep 1; done; }

start --output host
DD_SERVICE=namespaced unshare -pmf subject signal 1
set_online 0; await_change 1; DD_SERVICE=beyond-the-gap taskset 4 subject plain 1
set_online 1; await_change 2; DD_SERVICE=back taskset 2 subject plain 1
set_online 0; set_online 1; await_change 3; sleep 6; DD_SERVICE=blinked taskset 2 subject plain 1
stop

start --output pid --pid $$ --stack-size 1M --ring-size 32M
DD_SERVICE=large subject large 2 4; stop

mkdir /sys/fs/cgroup/inside.service
start --output cgroup --cgroup /sys/fs/cgroup/inside.service
DD_SERVICE=outside subject plain 1
sh -c 'echo $$ > /sys/fs/cgroup/inside.service/cgroup.procs; exec subject plain 1'
stop

tar c host pid cgroup | base64 > /dev/ttyS1
poweroff -f
"""


@unittest.skipUnless(KERNEL and all(map(shutil.which, TOOLS)),
                     f"needs STACKSHIFT_GUEST_KERNEL to name a kernel, and {', '.join(TOOLS)}")
class Guest(Case):
    def make_disk(self):
        root = self.work / "root"
        for folder in ("bin", "proc", "sys", "dev", "tmp"):
            (root / folder).mkdir(parents=True)
        for program in (AGENT, build("subject.c"), shutil.which("busybox")):
            shutil.copy(program, root / "bin")
            needs = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
            for library in re.findall(r"\s(/\S+)", needs):
                subprocess.run(["cp", "--parents", "-L", library, root], check=True)
        (root / "init").write_text(INIT)
        (root / "init").chmod(0o755)
        subprocess.run("find . | cpio --quiet -o -H newc > ../disk", shell=True, cwd=root,
                       check=True)

    def boot(self):
        subprocess.run([TOOLS[0], "-accel", "tcg", "-m", "768", "-smp", "3", "-nic", "none",
                        "-display", "none", "-monitor", "none", "-no-reboot", "-serial",
                        "file:console", "-serial", "file:results", "-kernel", KERNEL, "-initrd",
                        "disk", "-append", "console=ttyS0 quiet panic=-1"], cwd=self.work,
                       check=True, timeout=900)
        done = subprocess.run(["tar", "x"], cwd=self.work,
                              input=base64.b64decode((self.work / "results").read_bytes()))
        self.assertEqual(done.returncode, 0, (self.work / "console").read_text())

    def test_every_scope_and_cpus_that_come_and_go(self):
        """An emulated guest misses ticks, so this is about function and not accuracy."""
        self.make_disk()
        self.boot()
        for scope, services in (("host", ["namespaced", "beyond-the-gap", "back", "blinked"]),
                                ("pid", ["large"]), ("cgroup", ["inside"])):
            profile = read_output(self.work / scope)
            self.assertEqual(profile.share(service="outside"), 0)
            self.assertEqual(profile.share(service="kernel") > 0, scope == "host")
            for service in services:
                with self.subTest(service):
                    self.assertGreater(profile.share("subject", "libc.so.6", "subject",
                                                     service=service),
                                       0.5 * profile.share(service=service), profile.summary())
