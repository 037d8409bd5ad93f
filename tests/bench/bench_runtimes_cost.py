"""What a sample of Python, Node or the JVM costs beside a native one, and the agent's memory.

Each measurement lasts one window, and so holds the encoding of one. A large program keeps showing
the agent new addresses for a long time, so it is measured twice: soon after both have started, and
once the agent has seen as many samples as one busy core gives in an hour.
"""
import signal
import statistics
import time

import runtime_apps
from agent_rig import LOADS, Rig, cpu_seconds, duration, megabytes, table, verdict
from fake_collector import FakeCollector
from harness import AGENT
from sampling import Agent

HZ = 99
WINDOW_S = max(round(duration(60)), 1)
HOUR_OF_SAMPLES = duration(19 * 3600)
RUNTIMES = {"Flask": runtime_apps.flask, "Express": runtime_apps.express,
            "javac": runtime_apps.javac}


class Trial:
    def __init__(self, rig, collector, process):
        self.settings = rig.work / "agent.conf"
        self.settings.write_text(f"hz = {HZ}\n")
        self.agent = Agent(rig.start, rig.work / "log", "--config", self.settings, "--pid",
                           process.pid, "--collector", collector.url, f"--window={WINDOW_S}",
                           "--cpu-budget=100%", program=AGENT)

    def set_hz(self, hz):
        self.settings.write_text(f"hz = {hz}\n")
        self.agent.process.send_signal(signal.SIGHUP)

    def wait_for_more(self, metric, amount):
        target = self.agent.metrics()[metric] + amount
        while self.agent.metrics()[metric] < target:
            time.sleep(0.5)

    def age(self):
        self.set_hz(20 * HZ)
        self.wait_for_more("samples_total", HOUR_OF_SAMPLES)
        self.set_hz(HZ)
        time.sleep(2)  # for the new rate to take effect
        self.wait_for_more("windows_sent_total", 1)

    def measure(self):
        """Microseconds a sample in BPF and in the agent, the part without a name, and peak MB."""
        pid = self.agent.process.pid
        before, cpu = self.agent.metrics(), cpu_seconds(pid)
        time.sleep(WINDOW_S)
        cpu, after = cpu_seconds(pid) - cpu, self.agent.metrics()
        grown = {name: after[name] - before[name] for name in after}
        samples = grown["samples_total"]
        return (1e6 * grown["bpf_seconds_total"] / samples, 1e6 * cpu / samples,
                grown["samples_runtime_unreadable_total"] / samples, megabytes(pid, "VmHWM"))


def measure_native(start):
    with Rig() as rig, FakeCollector() as collector:
        trial = Trial(rig, collector, start(rig))
        time.sleep(duration(10))
        return trial.measure()


def measure_runtime(start):
    with Rig() as rig, FakeCollector() as collector:
        trial = Trial(rig, collector, start(rig, 3600))
        time.sleep(duration(30))
        young = trial.measure()
        trial.age()
        return young, trial.measure()


def main():
    results = {f"{name}, before": measure_native(start) for name, start in LOADS.items()}
    for name, start in RUNTIMES.items():
        results[f"{name}, young"], results[f"{name}, aged"] = measure_runtime(start)
    results |= {f"{name}, after": measure_native(start) for name, start in LOADS.items()}
    native = statistics.mean(bpf + agent for name, (bpf, agent, *_) in results.items()
                             if name.split(",")[0] in LOADS)
    table(f"Microseconds a sample at {HZ} Hz; at most twice the native loads' mean, in 60 MB",
          ["load", "BPF", "agent", "over native", "target", "lacks a name", "peak MB", "target"],
          [[name, f"{bpf:.1f}", f"{agent:.1f}", f"{(bpf + agent) / native:.2f}",
            verdict(bpf + agent <= 2 * native), f"{unreadable:.1%}", f"{peak:.1f}",
            verdict(peak <= 60)] for name, (bpf, agent, unreadable, peak) in results.items()])


if __name__ == "__main__":
    main()
