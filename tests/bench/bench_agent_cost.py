"""What a sample costs, beside perf with DWARF stacks and bpftrace, on the same processes."""
import os
import re
import statistics
import subprocess
import time
from collections import Counter

from agent_rig import LOADS, Rig, bpftrace, cpu_seconds, duration, table, verdict, wait_for_usage
from fake_collector import FakeCollector
from sampling import build

DEFAULT_HZ = 19
PHASE_SLACK_US = 10
PREEMPTED_US = 250


def with_agent(rig, pid, hz, seconds):
    """Microseconds a sample: of the whole process's life, of its steady state, and of BPF."""
    with FakeCollector() as collector:
        agent = rig.agent("--pid", pid, "--collector", collector.url, "--spool", rig.folder(),
                          "--hz", hz, "--cpu-budget=100%")
        time.sleep(seconds / 4)
        before, cpu = agent.metrics(), cpu_seconds(agent.process.pid)
        time.sleep(seconds * 3 / 4)
        cpu, after = cpu_seconds(agent.process.pid) - cpu, agent.metrics()
        agent.process.terminate()
        life = wait_for_usage(agent.process)
    samples = after["samples_total"] - before["samples_total"]
    return (1e6 * life / after["samples_total"], 1e6 * cpu / samples,
            1e6 * (after["bpf_seconds_total"] - before["bpf_seconds_total"]) / samples)


def with_perf(rig, pid, hz, seconds):
    """Without inlined frames, which would make perf script many times slower."""
    data, text = rig.work / "perf.data", rig.work / "perf.txt"
    cpu = wait_for_usage(rig.start(["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", hz,
                                    "--call-graph", "dwarf", "-p", pid, "-o", data, "--", "sleep",
                                    seconds]))
    with text.open("w") as stream:
        cpu += wait_for_usage(rig.start(["perf", "script", "--no-inline", "-i", data],
                                        stdout=stream, stderr=subprocess.DEVNULL))
    data.unlink()
    return 1e6 * cpu / text.read_text().count("cpu-clock")


def with_bpftrace(rig, pid, hz, seconds):
    process = bpftrace(rig, pid, hz, "@[kstack, ustack] = count();", seconds)
    samples = sum(map(int, re.findall(r"\]: (\d+)$", process.stdout.read(), re.M)))
    try:
        return f"{1e6 * wait_for_usage(process) / samples:.0f}"
    except (AssertionError, ZeroDivisionError):
        return f"failed with status {process.returncode}"


def empty_tick(hz):
    """Microseconds that an empty probe's tick takes from a running program, by its own clock.

    That probe has a fixed period, so its gaps are those at one phase, among all other interrupts.
    """
    with Rig() as rig, (rig.work / "gaps").open("w+") as stream:
        program = rig.start([build("frames.c"), "gaps"], stdout=stream)
        os.sched_setaffinity(program.pid, [max(os.sched_getaffinity(0))])
        bpftrace(rig, program.pid, hz, "", duration(20)).wait()
        program.kill()
        stream.seek(0)
        gaps = [(int(start) % (10**9 // hz) // 1000, int(length) / 1000)
                for start, length in map(str.split, stream.readlines()[:-1])]
    (phase_us, _), = Counter(at for at, _ in gaps).most_common(1)
    return statistics.mean(length for at, length in gaps
                           if abs(at - phase_us) <= PHASE_SLACK_US and length < PREEMPTED_US)


def main():
    ours, rows = {}, []
    for name, start in LOADS.items():
        with Rig() as rig:
            pid = start(rig).pid
            for hz, seconds in ((99, duration(60)), (999, duration(20))):
                life, steady, bpf = ours[name, hz] = with_agent(rig, pid, hz, seconds)
                perf = with_perf(rig, pid, hz, seconds)
                rows.append([name, hz, f"{steady:.1f}", f"{life:.1f}", f"{perf:.0f}",
                             with_bpftrace(rig, pid, hz, seconds), f"{life / perf:.2f}",
                             verdict(life <= perf / 5)])
            ours[name, DEFAULT_HZ] = with_agent(rig, pid, DEFAULT_HZ, duration(80))
    table("The profiler's own CPU, in microseconds a sample; at most a fifth of perf's",
          ["load", "Hz", "agent, steady", "agent, start to exit", "perf record + script",
           "bpftrace (frame pointers)", "agent / perf", "target"], rows)

    ticks = {hz: empty_tick(hz) for hz in (DEFAULT_HZ, 99)}
    rows = []
    for name, hz in sorted(key for key in ours if key[1] in ticks):
        _, steady, bpf = ours[name, hz]
        whole = (ticks[hz] + bpf + steady) * hz / 1e6
        target = (f"0.15% of a core: {verdict(whole <= 0.0015)}" if hz == DEFAULT_HZ else
                  f"15 above the empty tick: {verdict(bpf + steady <= 15)}")
        rows.append([name, hz, f"{ticks[hz]:.1f}", f"{bpf:.1f}", f"{steady:.1f}",
                     f"{whole:.3%}", target])
    table("The whole cost, in microseconds a sample",
          ["load", "Hz", "empty tick", "BPF", "agent", "of a busy core", "target"], rows)


if __name__ == "__main__":
    main()
