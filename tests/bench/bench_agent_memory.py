"""The agent's memory, BPF maps included, over 20 minutes of new processes and new binaries."""
import os
import subprocess
import time

from agent_rig import Rig, cpu_seconds, duration, megabytes, table, verdict
from fake_collector import FakeCollector
from sampling import Profile, build

READINGS = 10
PEAK_TARGET_MB = 40
LEVEL_TARGET_MB = 1


def main():
    with Rig() as rig, FakeCollector() as collector:
        program = build("churn.c", "-Wl,--build-id=0x" + "5a" * 20)
        with (rig.work / "execs").open("w") as execs:
            churn = rig.start([program, rig.folder()], stdout=execs, stdin=subprocess.DEVNULL)
        agent = rig.agent("--pid", churn.pid, "--collector", collector.url, "--spool", rig.folder())
        pid, start, sizes, rows, cpu_before = agent.process.pid, time.monotonic(), [], [], 0
        for _ in range(READINGS):
            time.sleep(duration(1200) / READINGS)
            metrics, cpu = agent.metrics(), cpu_seconds(pid)
            sizes.append(megabytes(pid, "VmRSS"))
            rows.append([f"{(time.monotonic() - start) / 60:.1f}", f"{sizes[-1]:.1f}",
                         f"{(cpu - cpu_before) / (duration(1200) / READINGS):.2%}",
                         (rig.work / "execs").read_text().split()[-1],
                         len(collector.binaries), int(metrics["processes"]),
                         int(metrics["binaries"]), len(os.listdir(f"/proc/{pid}/fd"))])
            cpu_before = cpu
        peak = megabytes(pid, "VmHWM")
        agent.stop()
        profile = Profile(*collector.windows)

    table(f"200 execs and a new binary every second, default settings, {os.cpu_count()} CPUs",
          ["minute", "MB", "of a core", "execs", "uploaded", "processes", "binaries", "files"],
          rows)
    growth = sizes[-1] - sizes[READINGS // 2 - 1]
    print(f"peak {peak:.1f} MB; at most {PEAK_TARGET_MB}: {verdict(peak <= PEAK_TARGET_MB)}")
    print(f"growth in the second half {growth:+.2f} MB; at most {LEVEL_TARGET_MB}: "
          f"{verdict(growth <= LEVEL_TARGET_MB)}")
    print(f"{profile.count} samples, {profile.complete:.2%} complete, {profile.counters['lost']} "
          f"lost; {profile.counters['task_events_lost']} task events lost")


if __name__ == "__main__":
    main()
