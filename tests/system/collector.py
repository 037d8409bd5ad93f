"""A running `stackshift serve` on loopback, and profiles to send to it."""
import gzip
import http.client
import json
import re
import time
from collections import namedtuple
from urllib.parse import urlencode

from harness import STACKSHIFT, Case, wait_until

PERIOD_NS = 10_000_000
CPU_TYPES = (("samples", "count", 1), ("cpu", "nanoseconds", PERIOD_NS))


class Reply(namedtuple("Reply", "status headers body")):
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.json()["error"]


class Collector:
    """`tls` is the ssl context to connect with, if the flags make it serve HTTPS."""

    def __init__(self, case, *flags, tls=None, program=STACKSHIFT, data=None, **options):
        self.case, self.tls = case, tls
        self.log_path = case.work / f"serve-{time.monotonic_ns()}.log"
        with open(self.log_path, "w") as log:
            self.process = case.start(program, "serve", "--data", data or case.data, "--listen",
                                      "127.0.0.1:0", *flags, stderr=log, **options)
        case.addCleanup(self.stop)
        self.url, port = self.wait_for_log(r"listening on (https?://127\.0\.0\.1:(\d+))").groups()
        self.port = int(port)

    def log(self):
        return self.log_path.read_text(errors="replace")

    def wait_for_log(self, pattern):
        def logged():
            self.case.assertIsNone(self.process.poll(), self.log())
            return re.search(pattern, self.log())
        return wait_until(logged, pattern)

    def stop(self):
        """Fails on a crash, and under the sanitizers on a leak, unless the test has ended it."""
        if self.process.returncode is None:
            self.process.terminate()
            self.case.assertEqual(self.process.wait(60), 0, self.log())

    def connect(self, tls=None):
        if self.tls:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60,
                                                     context=tls or self.tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        self.case.addCleanup(connection.close)
        return connection

    def send(self, method, path, body=None, query=None, headers=(), token=None, on=None):
        """`on` is a connection to use and keep."""
        connection = on or self.connect()
        headers = dict(headers, **({"Authorization": f"Bearer {token}"} if token else {}))
        connection.request(method, path + (f"?{urlencode(query)}" if query else ""), body, headers)
        response = connection.getresponse()
        reply = Reply(response.status, response.headers, response.read())
        if not on:
            connection.close()
        return reply

    def get(self, path, **query):
        return self.send("GET", path, query=query)

    def metrics(self, **options):
        lines = self.send("GET", "/metrics", **options).body.decode().splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name.removeprefix("stackshift_"): float(value) for name, value in pairs}


class DataCase(Case):
    """A case that fills self.data through `import` and reads it back."""

    def write(self, name, content):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def load(self, content, *flags, service="shop", release="1", host="web-1", target=None,
             start="2026-01-05T09:00:00Z", code=0):
        return self.stackshift("import", *(target or ("--data", self.data)), "--service", service,
                               "--release", release, "--host", host, "--time", start, *flags,
                               self.write("profile", content), code=code)

    def stacks(self, *flags):
        text = self.stackshift("profile", "--data", self.data, "--format", "folded", *flags).stdout
        return {stack: int(count)
                for stack, count in (line.rsplit(" ", 1) for line in text.splitlines())}


def folded(stacks):
    return "".join(f"{stack} {count}\n" for stack, count in stacks.items())


def perf_script(stacks):
    samples = [stack for stack, count in stacks.items() for _ in range(count)]
    return "".join(f"shop 41 {7 + i / 100:.6f}: 10000000 cpu-clock: \n" +
                   "".join(f"\t 11a0 {name}+0x1c (/srv/shop)\n" for name in stack.split(";")[::-1])
                   + "\n" for i, stack in enumerate(samples))


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def message(*fields):
    """Protobuf from pairs of a field number and an integer or bytes."""
    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int) else
                    varint(number << 3 | 2) + varint(len(value)) + value
                    for number, value in fields)


def pprof(stacks, types=CPU_TYPES, start=0, duration=0, comments=(), labels=()):
    """stacks maps "main;work" to a count; each type has a name, a unit and a factor."""
    strings, ids, fields = {"": 0}, {}, []

    def string(text):
        return strings.setdefault(text, len(strings))

    described = [message((1, string(name)), (2, string(unit))) for name, unit, _ in types]
    fields += [(1, value) for value in described] + [(11, described[-1]), (12, types[-1][2])]
    tags = [(3, message((1, string(key)), (2, string(value)))) for key, value in labels]
    for stack, count in stacks.items():
        frames = [ids.setdefault(name, len(ids) + 1) for name in reversed(stack.split(";"))]
        fields.append((2, message((1, b"".join(map(varint, frames))),
                                  *((2, count * factor) for _, _, factor in types), *tags)))
    for name, number in ids.items():
        fields += [(4, message((1, number), (4, message((1, number))))),
                   (5, message((1, number), (2, string(name))))]
    fields += [(9, start * 10**9), (10, duration * 10**9), *((13, string(c)) for c in comments)]
    return message(*fields, *((6, text.encode()) for text in strings))


def window(stacks, number, start, host="web-1", service="shop", version=1):
    """As an agent sends it; `number` is its id."""
    comments = (f"stackshift.version={version}", f"stackshift.window={number:032x}",
                f"stackshift.host={host}")
    return gzip.compress(pprof(stacks, start=start, duration=60, comments=comments,
                               labels=(("service", service), ("release", "1"))))


def last_minute():
    return int(time.time()) // 60 * 60 - 60
