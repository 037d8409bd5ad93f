"""What a sample of Python, Node or the JVM costs beside a native one, and the agent's memory."""
import statistics
import time

import runtime_apps
from agent_rig import LOADS, Rig, cpu_seconds, duration, megabytes, table, verdict
from fake_collector import FakeCollector

HZ = 99
RUNTIMES = {"Flask": runtime_apps.flask, "Express": runtime_apps.express,
            "javac": runtime_apps.javac}


def measure(start, warm_up_s, seconds):
    """Microseconds a sample in BPF and in the agent, the part that lacks a name, and peak MB."""
    with Rig() as rig, FakeCollector() as collector:
        agent = rig.agent("--pid", start(rig).pid, "--collector", collector.url, "--hz", HZ,
                          "--cpu-budget=100%")
        time.sleep(warm_up_s)
        before, cpu = agent.metrics(), cpu_seconds(agent.process.pid)
        time.sleep(seconds)
        cpu, after = cpu_seconds(agent.process.pid) - cpu, agent.metrics()
        peak = megabytes(agent.process.pid, "VmHWM")
        agent.stop()
    grown = {name: after[name] - before[name] for name in after}
    samples = grown["samples_total"]
    return (1e6 * grown["bpf_seconds_total"] / samples, 1e6 * cpu / samples,
            grown["samples_runtime_unreadable_total"] / samples, peak)


def main():
    warm_up_s, seconds = duration(30), duration(30)
    results = {name: measure(start, warm_up_s / 3, seconds) for name, start in LOADS.items()}
    native = statistics.mean(bpf + agent for bpf, agent, *_ in results.values())
    for name, start in RUNTIMES.items():
        results[name] = measure(lambda rig: start(rig, 3600), warm_up_s, seconds)
    table(f"Microseconds a sample at {HZ} Hz; at most twice the native loads' mean, in 60 MB",
          ["load", "BPF", "agent", "over native", "target", "lacks a name", "peak MB", "target"],
          [[name, f"{bpf:.1f}", f"{agent:.1f}", f"{(bpf + agent) / native:.2f}",
            verdict(bpf + agent <= 2 * native), f"{unreadable:.1%}", f"{peak:.1f}",
            verdict(peak <= 60)] for name, (bpf, agent, unreadable, peak) in results.items()])


if __name__ == "__main__":
    main()
