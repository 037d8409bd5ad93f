"""A virtual machine without a network, booted from what make-root left, that runs scripts."""
import base64
import os
import select
import subprocess
import tarfile
import time
from pathlib import Path

from harness import BUILD

DISK = BUILD / "guest/root.img"
KERNEL = Path(os.environ.get("GUEST_KERNEL", BUILD / "guest/vmlinuz")).resolve()
CPUS = 3
PATIENCE_S = 600
BOOT = ("root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 no_timer_check "
        "systemd.getty_auto=no systemd.mask=getty.target systemd.default_timeout_start_sec=600")
# On a busy machine, emulated CPUs mostly wait for each other, so the others start offline. Code at
# a random address has to be translated anew for each process.
QUICKER = "maxcpus=1 norandmaps mitigations=off cryptomgr.notests"


class Machine:
    """Its disk is thrown away at the end. `files` appear in its /opt."""

    def __init__(self, work, files):
        self.console = work / "console"
        with tarfile.open(work / "files.tar", "w") as archive:
            for name, path in files.items():
                archive.add(path, name)
        disks = [word for number, path in enumerate((DISK, work / "files.tar"), 1) for word in (
            "-drive", f"file={path},format=raw,if=none,snapshot=on,id=disk{number}",
            "-device", f"nvme-ns,drive=disk{number},nsid={number}")]
        self.process = subprocess.Popen(
            ["qemu-system-x86_64", "-accel", "tcg", "-m", "2G", "-smp", str(CPUS), "-nodefaults",
             "-nic", "none", "-display", "none", "-no-reboot", "-serial", f"file:{self.console}",
             "-serial", "stdio", "-device", "nvme,serial=guest", *disks, "-kernel", KERNEL,
             "-append", f"{BOOT} {QUICKER}"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def await_boot(self):
        while not self.read_line().endswith(b"ready"):
            continue
        self.run("tar -C /opt -xf /dev/nvme0n2")

    def close(self):
        with self.process:
            self.process.kill()

    def read_line(self):
        line, stream = b"", self.process.stdout.fileno()
        while not line.endswith(b"\n"):
            more = select.select([stream], [], [], PATIENCE_S)[0] and os.read(stream, 1 << 16)
            if not more:
                self.process.kill()
                raise AssertionError("the guest does not answer; its console shows:\n"
                                     + self.console.read_text(errors="replace")[-4000:])
            line += more
        return line.strip()

    def attempt(self, script):
        """Runs it as root under bash -euo pipefail. Returns its exit status, output and errors."""
        self.process.stdin.write(base64.b64encode(script.encode()) + b"\n")
        self.process.stdin.flush()
        status, *streams = self.read_line().split(b",")
        return int(status), *(base64.b64decode(text).decode().strip() for text in streams)

    def run(self, script):
        status, output, errors = self.attempt(script)
        assert not status, f"{script}\nended with {status}:\n{output}\n{errors}{self.journal()}"
        return output

    def wait_until(self, condition, what):
        """Asks seldom, since asking takes the CPU from what is awaited."""
        deadline = time.monotonic() + PATIENCE_S
        while (asked := time.monotonic()) < deadline:
            if condition():
                return
            time.sleep(2 * (time.monotonic() - asked) + 1)
        raise AssertionError(f"gave up waiting for {what}{self.journal()}")

    def journal(self):
        return "\nThe journal ends:\n" + self.attempt("journalctl --lines=40 --no-hostname")[1]
