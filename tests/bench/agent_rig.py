"""What the agent's benchmarks share: loads to sample, and readings of a process."""
import contextlib
import os
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import AGENT, wait_until
from sampling import Agent, build


class Rig(contextlib.ExitStack):
    """A scratch folder, and processes that end with it."""

    def __enter__(self):
        if os.geteuid():
            print("skipped: sampling needs root")
            sys.exit()
        self.work = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="stackshift-")))
        return self

    def start(self, command, **options):
        process = self.enter_context(subprocess.Popen([str(word) for word in command], **options))
        self.callback(process.kill)
        return process

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.work))

    def agent(self, *arguments):
        return Agent(self.start, self.folder() / "log", *arguments, program=AGENT)

    def frames(self):
        process = self.start([build("frames.c")])
        wait_until(lambda: cpu_seconds(process.pid) > 0.05, "the program to start")
        return process

    def redis(self):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            port = str(unused.getsockname()[1])
        server = self.start(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
                            stdout=subprocess.DEVNULL, cwd=self.work)
        wait_until(lambda: not subprocess.run(["redis-cli", "-p", port, "ping"],
                                              capture_output=True).returncode, "redis")
        self.start(["redis-benchmark", "-p", port, "-l", "-q", "-P", "64", "-c", "4", "-n", "5000",
                    "-r", "10000", "-t", "set,get,incr,sadd,hset,zadd,zpopmin,mset"],
                   stdout=subprocess.DEVNULL)
        return server


LOADS = {"redis-server": Rig.redis, "30 frames": Rig.frames}


def bpftrace(rig, pid, hz, action, seconds):
    """Returns once the probe is attached. It ends by a timer, since bpftrace can miss SIGINT."""
    process = rig.start(["bpftrace", "-e", f"profile:hz:{hz} /pid == {pid}/ {{ {action} }} "
                         f"interval:ms:{int(seconds * 1000)} {{ exit(); }} "
                         'interval:ms:200 /!@said/ { @said = 1; printf("ready\\n"); }'],
                        stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    while process.stdout.readline() not in ("ready\n", ""):
        continue
    return process


def duration(default):
    """BENCH_SCALE=0.1 makes every run a tenth as long."""
    return default * float(os.environ.get("BENCH_SCALE", 1))


def cpu_seconds(pid):
    """By the scheduler's own accounting, of the threads that are alive."""
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def wait_for_usage(process):
    """Waits for the process to succeed. Returns its CPU seconds."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, process.args
    return usage.ru_utime + usage.ru_stime


def megabytes(pid, field):
    """A field of /proc/PID/status, plus the BPF maps that are not mapped and so are not in it."""
    total = int(re.search(field + r":\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
    maps = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            facts = dict(re.findall(r"^(\w+):\s+(\w+)$", path.read_text(), re.M))
            is_mapped = facts.get("map_type") == "27" or int(facts.get("map_flags", "0"), 0) & 1024
            if "map_type" in facts and not is_mapped:
                maps[facts["map_id"]] = int(facts["memlock"])
    return (total + sum(maps.values())) / 1e6


def table(title, header, rows):
    widths = [max(len(str(row[i])) for row in [header, *rows]) for i in range(len(header))]
    print(f"\n{title}")
    for row in [header, *rows]:
        print("  ".join(str(cell).ljust(width) for cell, width in zip(row, widths)).rstrip(),
              flush=True)


def verdict(is_met):
    return "met" if is_met else "MISSED"
