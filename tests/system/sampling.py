"""What tests and benchmarks of the agent share: programs to sample, the agent, and its windows."""
import atexit
import functools
import gzip
import math
import os
import re
import shutil
import subprocess
import tempfile
import urllib.request
from collections import Counter, defaultdict
from pathlib import Path

from harness import STACKSHIFT, Case, wait_until

SOURCES = Path(__file__).parent / "programs"
CHECKED_AGENT = STACKSHIFT.with_name("stackshift-agent")
NO_ROOT = ("[truncated]", "[incomplete]")
RUNTIMES = ("[python]", "[node]", "[jvm]")
# What the sampled programs' surroundings must not decide.
CLEAN_ENVIRONMENT = {name: value for name, value in os.environ.items()
                     if not name.startswith(("OTEL_", "DD_", "NODE_OPTIONS", "JAVA_TOOL_"))
                     and "proxy" not in name.lower()}


@functools.cache
def scratch():
    folder = Path(tempfile.mkdtemp(prefix="stackshift-programs-"))
    folder.chmod(0o755)
    atexit.register(shutil.rmtree, folder)
    return folder


@functools.cache
def build(source, *flags, compiler=None):
    """Compiles one of programs/, without frame pointers, and returns the path of the result."""
    source = SOURCES / source
    output = Path(tempfile.mkdtemp(dir=scratch())) / source.stem
    output.parent.chmod(0o755)
    native = ["-O2", "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-D_GNU_SOURCE",
              "-pthread"]
    command = {".c": [compiler or "gcc", *native], ".cc": ["g++", *native],
               ".rs": ["rustc", "-O"], ".go": ["go", "build"]}[source.suffix]
    done = subprocess.run([*command, *flags, "-o", output, source], env=go_environment(),
                          capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return output


def go_environment():
    return {"GOCACHE": scratch() / "go-cache", "GOPATH": scratch() / "go", **CLEAN_ENVIRONMENT,
            "GOPROXY": "off", "GOFLAGS": ""}


def build_id(path):
    notes = subprocess.run(["readelf", "-n", path], capture_output=True, text=True).stdout
    return re.search(r"Build ID: (\w+)", notes)[1]


def unzstd(data):
    return subprocess.run(["zstd", "-dc"], input=data, capture_output=True, check=True).stdout


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def message(data):
    """A protobuf message's values by field number."""
    fields, at = defaultdict(list), 0
    while at < len(data):
        key, at = varint(data, at)
        value, at = varint(data, at)
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        fields[key >> 3].append(value)
    return fields


def numbers(values):
    """A repeated field, packed or not."""
    for value in values:
        if isinstance(value, int):
            yield value
            continue
        at = 0
        while at < len(value):
            number, at = varint(value, at)
            yield number


class Profile:
    """Windows or recordings, added up. A frame without a name goes by its file's name."""

    def __init__(self, *compressed):
        self.samples = []  # (stack from the root, labels, count, seconds)
        self.counters, self.windows, self.build_ids = Counter(), [], set()
        self.runtime_names = set()
        for data in compressed:
            self.add(message(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else unzstd(data)))

    def add(self, profile):
        def text(fields, number):
            return profile[6][sum(fields[number])].decode()

        def by_id(number):
            return {entry[1][0]: entry for entry in map(message, profile[number])}

        mappings, functions = by_id(3), by_id(5)
        names = {number: text(functions[message(location[4][0])[1][0]], 2) if location[4]
                 else os.path.basename(text(mappings[location[2][0]], 5))
                 for number, location in by_id(4).items()}
        self.runtime_names |= {names[number] for number, location in by_id(4).items()
                               if location[2] and text(mappings[location[2][0]], 5) in RUNTIMES}
        for sample in map(message, profile[2]):
            count, cpu_ns = numbers(sample[2])
            labels = {text(label, 1): text(label, 2) for label in map(message, sample[3])}
            stack = [names[number] for number in numbers(sample[1])][::-1]
            self.samples.append((stack, labels, count, cpu_ns / 1e9))
        comments = dict(profile[6][n].decode().removeprefix("stackshift.").split("=", 1)
                        for n in numbers(profile[13]))
        self.counters.update({key.removeprefix("count."): int(value)
                              for key, value in comments.items() if key.startswith("count.")})
        self.build_ids |= {text(mapping, 6) for mapping in mappings.values()} - {""}
        self.windows.append({**comments, "start_ns": sum(profile[9]),
                             "end_ns": sum(profile[9]) + sum(profile[10])})

    @property
    def count(self):
        return sum(count for _, _, count, _ in self.samples)

    @property
    def seconds(self):
        return sum(seconds for _, _, _, seconds in self.samples)

    def share(self, *path, **labels):
        """Of the stacks that have these labels and these frames in this order."""
        def holds(stack):
            frames = iter(stack)
            return all(name in frames for name in path)

        return sum(seconds for stack, own, _, seconds in self.samples
                   if holds(stack) and labels.items() <= own.items()) / self.seconds

    @property
    def complete(self):
        return 1 - sum(self.share(root) for root in NO_ROOT)

    def summary(self):
        largest = sorted(self.samples, key=lambda sample: -sample[3])[:12]
        return "".join(f"\n{count} {labels.get('service')} {';'.join(stack)[:600]}"
                       for stack, labels, count, _ in largest)


class Agent:
    """A running agent. start is subprocess.Popen or something like it."""

    def __init__(self, start, log, *arguments, program=CHECKED_AGENT, prefix=()):
        self.log = log
        ready, ready_for_agent = os.pipe()
        with log.open("w") as stream:
            self.process = start([*prefix, program, f"--ready-fd={ready_for_agent}",
                                  "--metrics=127.0.0.1:0", *map(str, arguments)],
                                 stderr=stream, pass_fds=[ready_for_agent], env=CLEAN_ENVIRONMENT)
        os.close(ready_for_agent)
        with open(ready, "rb") as stream:
            assert stream.read(1), log.read_text()

    def metrics(self):
        url = re.search(r"metrics are at (\S+)", self.log.read_text())[1]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            lines = [line.split() for line in reply.read().decode().splitlines() if line[0] != "#"]
        return {name.removeprefix("stackshift_agent_"): float(value) for name, value in lines}

    def wait_for(self, metric, at_least):
        wait_until(lambda: self.metrics()[metric] >= at_least, f"{metric} to reach {at_least}")

    def stop(self, code=0):
        self.process.terminate()
        assert self.process.wait(120) == code, self.log.read_text()
        return self.log.read_text()


def read_output(folder):
    return Profile(*(path.read_bytes() for path in sorted(folder.glob("*.pprof.zst"))))


class SamplingCase(Case):
    HZ = 997

    def hold(self, *command, environment=None, **options):
        """A shell that turns into the command once release() is called."""
        return self.start("sh", "-c", 'read line; exec "$@"', "sh", *command, stdin=subprocess.PIPE,
                          env={**CLEAN_ENVIRONMENT, **(environment or {})}, **options)

    def release(self, process):
        process.stdin.close()
        self.assertEqual(process.wait(120), 0)

    def start_paused(self, *command, **options):
        """Starts a subject in a situation that waits for release()."""
        process = self.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self.assertEqual(process.stdout.readline(), b"ready\n")
        return process

    def agent(self, *arguments, **options):
        log = Path(tempfile.mkdtemp(dir=self.work)) / "log"
        return Agent(lambda command, **more: self.start(*command, **more), log, "--hz", self.HZ,
                     "--cpu-budget=100%", "--ring-size=16M", *arguments, **options)

    def sample(self, process, *arguments):
        """The windows of a held or paused process, from its release to its end."""
        folder = Path(tempfile.mkdtemp(dir=self.work))
        agent = self.agent("--pid", process.pid, "--output", folder, *arguments)
        self.release(process)
        agent.stop()
        return read_output(folder)

    def record_options(self):
        """The system's debug files are slow to read, and are not on every machine."""
        return ["record", "--hz", self.HZ, "--debug-dir", self.work, "-o", self.work / "profile"]

    def record(self, *command):
        self.stackshift(*self.record_options(), "--", *command)
        return Profile((self.work / "profile").read_bytes())

    def record_running(self, process):
        """Records a paused process, which was there before the agent."""
        record = self.start(STACKSHIFT, *self.record_options(), "--pid", process.pid,
                            stderr=subprocess.PIPE, text=True)
        self.assertIn("sampling process", record.stderr.readline())
        self.release(process)
        self.assertEqual(record.wait(120), 0)
        return Profile((self.work / "profile").read_bytes())

    def assert_share(self, profile, expected, *path, **labels):
        """Within four standard errors, and three points for starting and ending a process."""
        self.assertGreater(profile.count, 100)
        margin = 0.03 + 4 * math.sqrt(expected * (1 - expected) / profile.count)
        self.assertAlmostEqual(profile.share(*path, **labels), expected, delta=margin,
                               msg=f"{path} {labels}{profile.summary()}")

    def assert_complete(self, profile):
        self.assertGreaterEqual(profile.complete, 0.99, profile.summary())
