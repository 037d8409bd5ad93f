"""How right the stacks and the sums are on real programs, beside perf and bpftrace."""
import re
import subprocess
import time

from agent_rig import LOADS, Rig, bpftrace, cpu_seconds, duration, table, verdict, wait_for_usage
from harness import PLAIN_STACKSHIFT
from sampling import SOURCES, Profile, go_environment, read_output

HZ = 499
TOP_FUNCTIONS = 8
COMMANDS = {
    "g++": ["sh", "-c", 'for i in 1 2 3 4 5 6; do g++ -O2 -S -o /dev/null "$0"; done',
            SOURCES / "subject.cc"],
    "rustc": ["sh", "-c", 'for i in 1 2 3 4 5 6; do rustc -O --emit=asm -o subject.s "$0"; done',
              SOURCES / "subject.rs"],
    "gofmt": ["sh", "-c", 'gofmt -l "$(go env GOROOT)/src/net/" "$(go env GOROOT)/src/cmd/go/"; :'],
    "python3": ["python3", "-c",
                "import json, zlib\nfor i in range(3000): zlib.compress(json.dumps("
                "[{'n': str(n)} for n in range(1500)]).encode())"],
    "openssl": ["openssl", "speed", "-seconds", "1", "-bytes", "8192", "sha256", "rsa2048",
                "ecdsap256", "aes-128-cbc"],
}


def row(name, profile, accounted):
    error = profile.seconds / accounted - 1
    checked, differing = profile.counters["steps_checked"], profile.counters["steps_differing"]
    return [name, profile.count, f"{profile.complete:.2%}", f"{differing} of {checked}",
            f"{error:+.2%}", verdict(profile.complete >= 0.995 and not differing),
            verdict(abs(error) <= 0.02)]


def checked_agent(rig, pid, folder, *more):
    return rig.agent("--pid", pid, "--output", folder, "--hz", HZ, "--cpu-budget=100%",
                     "--ring-size=64M", "--check-unwinder", "--no-upload-binaries", *more)


def sample_command(name, command, *flags):
    with Rig() as rig:
        process = rig.start(["sh", "-c", 'read line; exec "$@"', "sh", *command], cwd=rig.work,
                            stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                            stderr=subprocess.DEVNULL, env=go_environment())
        folder = rig.folder()
        agent = checked_agent(rig, process.pid, folder, *flags)
        process.stdin.close()
        accounted = wait_for_usage(process)
        agent.stop()
        return row(" ".join([name, *flags]), read_output(folder), accounted)


def sample_load(name, start):
    with Rig() as rig:
        pid, folder = start(rig).pid, rig.folder()
        agent = checked_agent(rig, pid, folder)
        before = cpu_seconds(pid)
        time.sleep(duration(30))
        accounted = cpu_seconds(pid) - before
        agent.stop()
        return row(name, read_output(folder), accounted)


def compare_with_peers(name, start):
    """All three sample the one process at once. Shares are of samples that hold the function."""
    with Rig() as rig:
        pid, seconds = start(rig).pid, duration(20)
        tracer = bpftrace(rig, pid, HZ + 4, "@[ustack] = count();", seconds)
        peers = [rig.start(["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", HZ + 2,
                            "--call-graph", "dwarf", "-p", pid, "-o", "perf.data", "--", "sleep",
                            seconds], cwd=rig.work),
                 rig.start([PLAIN_STACKSHIFT, "record", "--quiet", "--hz", HZ, "--pid", pid,
                            "--duration", seconds, "-o", "ours"], cwd=rig.work)]
        assert not any(peer.wait() for peer in peers)
        traced = [(stack, int(count)) for stack, count in
                  re.findall(r"^@\[(.*?)\]: (\d+)$", tracer.stdout.read(), re.M | re.S)]
        ours = Profile((rig.work / "ours").read_bytes())
        script = subprocess.run(["perf", "script", "--no-inline", "-F", "ip,sym"], cwd=rig.work,
                                capture_output=True, text=True, check=True).stdout
    perf = [set(stack.split()) for stack in script.split("\n\n") if stack.strip()]
    rooted = sum(count for stack, count in traced if "__libc_start" in stack)
    rows = [["(reaches the root)", f"{ours.share('_start'):.1%}",
             f"{sum('_start' in stack for stack in perf) / len(perf):.1%}",
             f"{rooted / sum(count for _, count in traced):.1%}" if traced else "failed", ""]]
    shares = {function: ours.share(function) for function in set().union(*perf)}
    for function in sorted((function for function in shares if shares[function] < 0.95),
                           key=shares.get, reverse=True)[:TOP_FUNCTIONS]:
        share, theirs = shares[function], sum(function in stack for stack in perf) / len(perf)
        error = (share * (1 - share) * (1 / ours.count + 1 / len(perf))) ** 0.5
        if share > 0.01:
            rows.append([function, f"{share:.1%}", f"{theirs:.1%}", "",
                         f"{abs(share - theirs) / error:.1f}"])
    table(f"Inclusive shares of {name}",
          ["function", "stackshift", "perf, DWARF", "bpftrace", "standard errors apart"], rows)


def main():
    rows = [sample_load(*load) for load in LOADS.items()]
    rows += [sample_command(*command) for command in COMMANDS.items()]
    rows.append(sample_command("rustc", COMMANDS["rustc"], "--stack-size=1M"))
    table(f"At {HZ} Hz: at least 99.5% complete, no step unlike libunwind's, CPU time within 2%",
          ["program", "samples", "complete", "steps that differ", "CPU time against the kernel's",
           "stacks", "CPU time"], rows)
    for load in LOADS.items():
        compare_with_peers(*load)


if __name__ == "__main__":
    main()
