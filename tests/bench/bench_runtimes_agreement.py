"""The costliest functions of a real application, by the agent and by the runtime's own profiler."""
import json
import pstats
import re
import subprocess
from collections import Counter

import runtime_apps
from agent_rig import Rig, duration, table
from sampling import read_output

TOP = 10


def sample(rig, process):
    folder = rig.folder()
    agent = rig.agent("--pid", process.pid, "--output", folder, "--hz=499", "--cpu-budget=100%")
    assert process.wait() == 0
    agent.stop()
    return read_output(folder)


def own_time(profile, counts_native=True):
    """By the innermost function of the runtime, with or without the native code that it calls."""
    times = Counter()
    for stack, _, _, seconds in profile.samples:
        names = [name for name in stack if name in profile.runtime_names and name[0] != "["]
        if names and (counts_native or stack[-1] in profile.runtime_names):
            times[names[-1]] += seconds
    return times


def flask(rig, seconds):
    """cProfile slows every call, so it gets a run of its own. It knows no classes."""
    profile = sample(rig, runtime_apps.flask(rig, seconds))
    ours, theirs = Counter(), Counter()
    for name, time in own_time(profile).items():
        ours[name.rpartition(".")[2]] += time
    runtime_apps.flask(rig, seconds, rig.work / "cprofile").wait()
    for (_, _, name), (_, _, time, *_) in pstats.Stats(str(rig.work / "cprofile")).stats.items():
        theirs[name] += time
    del theirs["select"]  # It reads the wall clock, and this is where the server waits.
    return profile, ours, theirs


def express(rig, seconds, *flags):
    """V8 lists some native functions by name. Here they count as their callers', as the agent's."""
    profile = sample(rig, runtime_apps.express(rig, seconds, *flags, "--cpu-prof",
                                               "--cpu-prof-name=own"))
    nodes = {node["id"]: node for node in json.loads((rig.work / "own").read_text())["nodes"]}
    parents = {child: node for node in nodes.values() for child in node.get("children", ())}
    theirs = Counter()
    for node in nodes.values():
        hits = node["hitCount"]
        while node and not node["callFrame"]["url"]:
            node = parents.get(node["id"])
        if node:
            theirs[node["callFrame"]["functionName"] or "<anonymous>"] += hits
    return profile, own_time(profile), theirs


def by_class(times):
    classes = Counter()
    for name, time in times.items():
        classes[re.match(r"[^$]*", name.rpartition(".")[0])[0]] += time
    return classes


def javac(rig, seconds):
    """No method has 2% and JFR takes few samples, so this goes by class. JFR sees only Java."""
    profile = sample(rig, runtime_apps.javac(
        rig, seconds, "-Xlog:jfr+startup=off", "-XX:StartFlightRecording=filename=own.jfr,"
        "settings=none,+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=2ms"))
    text = subprocess.check_output(["jfr", "print", "--stack-depth", "1", "own.jfr"], text=True,
                                   cwd=rig.work)
    return (profile, by_class(own_time(profile, counts_native=False)),
            by_class(Counter(re.findall(r"stackTrace = \[\n\s*([^(\n]+)\(", text))))


def compare(title, profile, ours, theirs):
    ranks = {name: rank for rank, (name, _) in enumerate(ours.most_common(), 1)}
    top = [name for name, _ in theirs.most_common(TOP)]
    shared = sum(min(ours[name] / ours.total(), theirs[name] / theirs.total()) for name in theirs)
    table(f"{title}: {sum(ranks.get(name, TOP + 1) <= TOP for name in top)} of its top {TOP} are "
          f"the agent's, and {shared:.0%} of own time goes to the same functions. "
          f"{profile.complete:.1%} of {profile.count} stacks are complete",
          ["function", "its share", "agent's share", "agent's rank"],
          [[name, f"{theirs[name] / theirs.total():.1%}", f"{ours[name] / ours.total():.1%}",
            ranks.get(name, "-")] for name in top])


def main():
    for title, run, *flags in (("Flask, cProfile", flask), ("Express, --cpu-prof", express),
                               ("The same without inlining", express, "--no-turbo-inlining"),
                               ("javac by class, JFR", javac)):
        with Rig() as rig:
            compare(title, *run(rig, duration(30), *flags))


if __name__ == "__main__":
    main()
