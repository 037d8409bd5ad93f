"""Binaries and debug files reach the collector in any order, and its data ends up named."""
import gzip
import itertools
import re
import subprocess
from collections import Counter
from pathlib import Path

from collector import PERIOD_NS, Collector, DataCase, last_minute, message
from harness import AGENT, STACKSHIFT, needs_root, wait_until
from named_programs import SOURCES, NamesCase, marks, outermost, tool


def without_variants(places):
    return Counter(re.sub(r"\|[^;]*", "", place) for place in places.values())


def function_starts(program, offsets):
    """As the agent finds them. In gcc's own layout an offset equals its address."""
    spans = re.findall(r"pc=(\w+)\.\.(\w+)", tool("readelf", "--debug-dump=frames", program))
    return {offset: int(start, 16) for start, end in spans for offset in offsets
            if int(start, 16) <= offset < int(end, 16)}


def window(number, build_id, starts, labels):
    """One sample, of one frame, at each offset."""
    strings = {"": 0}

    def string(text):
        return strings.setdefault(text, len(strings))

    cpu = message((1, string("cpu")), (2, string("nanoseconds")))
    tags = [(3, message((1, string(key)), (2, string(value)))) for key, value in labels.items()]
    fields = [(1, cpu), (11, cpu), (12, PERIOD_NS), (9, last_minute() * 10**9), (10, 60 * 10**9),
              (3, message((1, 1), (5, string("/srv/shop")), (6, string(build_id))))]
    fields += [(13, string(f"stackshift.{comment}"))
               for comment in ("version=1", f"window={number:032x}", "host=web-1")]
    for offset, start in starts.items():
        fields += [(4, message((1, offset), (2, 1), (3, offset), (1000, start))),
                   (2, message((1, offset), (2, PERIOD_NS), *tags))]
    return gzip.compress(message(*fields, *((6, text.encode()) for text in strings)))


class Symbols(NamesCase, DataCase):
    def setUp(self):
        super().setUp()
        self.program = self.build_c("-g", "-pie", "-fPIE")
        self.places = marks(self.program)
        self.starts = function_starts(self.program, self.places)
        self.debug_file = self.split(self.program, self.work / "served/shop.debug")
        self.id = self.build_id(self.program)
        self.numbers = itertools.count(1)

    def send(self, release="1", **labels):
        labels = {"service": "shop", "release": release, "build_id": self.id, **labels}
        body = window(next(self.numbers), self.id, self.starts, labels)
        reply = self.collector.send("POST", "/api/v1/windows", body)
        self.assertEqual(reply.status, 200, reply.body)

    def put(self, body, build_id=None):
        return self.collector.send("PUT", f"/api/v1/binaries/{build_id or self.id}", body)

    def packed(self, path):
        self.need("zstd")
        return subprocess.run(["zstd", "-c", "-1", path], capture_output=True, check=True).stdout

    def upload(self, path):
        reply = self.put(self.packed(path))
        self.assertEqual(reply.status, 200, reply.body)

    def is_wanted(self):
        return self.collector.send("HEAD", f"/api/v1/binaries/{self.id}").status == 404

    def stacks_of(self, release):
        return self.stacks("--service", "shop", "--release", release)

    def register(self, *target, service="shop", release="1"):
        self.stackshift("release", "add", *(target or ("--data", self.data)), "--service", service,
                        "--release", release, "--binary", self.debug_file)

    def test_a_binary_is_wanted_once(self):
        self.collector = Collector(self)
        self.assertTrue(self.is_wanted())
        self.upload(self.program)
        self.assertFalse(self.is_wanted())
        self.collector.stop()
        self.collector = Collector(self)
        self.assertFalse(self.is_wanted())

    def test_a_late_debug_file_names_earlier_data(self):
        self.collector = Collector(self)
        self.upload(self.program)
        self.send("1")
        self.assertEqual(self.stacks_of("1"),
                         Counter(f"shop+{start:#010x}" for start in self.starts.values()))
        self.register()
        self.assertEqual(self.stacks_of("1"), without_variants(outermost(self.places)))
        self.send("2", identity_source="flag")
        self.assertEqual(self.stacks_of("2"), without_variants(self.places))
        rows = self.ask("top", "--data", self.data, "--service", "shop")
        (checkout,) = (row for row in rows if row["function"] == "checkout")
        self.assertAlmostEqual(checkout["share"], 3 / len(self.places))
        self.assertEqual(sum(row["function"] == "step" for row in rows), 2)

    def test_a_stripped_binary_does_not_displace_its_debug_file(self):
        self.collector = Collector(self)
        self.register("--collector", self.collector.url)
        self.assertTrue(self.is_wanted())
        self.send(identity_source="flag", release="before")
        self.upload(self.program)
        self.send(identity_source="flag", release="after")
        for release in ("before", "after"):
            self.assertEqual(self.stacks_of(release), without_variants(self.places))

    def test_a_registered_build_decides_service_and_release(self):
        self.collector = Collector(self)
        self.register(service="till", release="4.2")
        self.send(identity_source="otel")
        self.send(identity_source="rule", release="ruled")
        self.assertEqual(self.stacks("--service", "till", "--release", "4.2"),
                         without_variants(self.places))
        self.assertEqual(self.stacks("--service", "shop"), without_variants(self.places))

    def test_an_upload_is_named_from_the_installed_debug_files(self):
        installed = self.installed_path(self.work / "installed", self.program)
        installed.parent.mkdir(parents=True)
        self.debug_file.rename(installed)
        self.collector = Collector(self, "--debug-dir", self.work / "installed")
        self.upload(self.program)
        self.send()
        self.assertEqual(self.stacks_of("1"), without_variants(self.places))

    def test_debuginfod_names_a_build_that_was_never_uploaded(self):
        url = self.start_debuginfod(self.debug_file.parent, self.id)
        self.collector = Collector(self, "--debuginfod", url)
        self.send("first")
        wait_until(lambda: self.send("later") or "checkout;price;tax" in self.stacks_of("later"),
                   "names from debuginfod")
        self.assertEqual(self.stacks_of("first"), without_variants(outermost(self.places)))

    def test_bad_uploads_are_refused_and_spoil_nothing(self):
        self.collector = Collector(self)
        good = self.packed(self.debug_file)
        for body, build_id, cause in (
                (self.program.read_bytes(), None, "zstd"), (good[:-9], None, "cut short"),
                (self.packed(SOURCES / "shop.c"), None, "not an ELF file"),
                (self.packed(self.build_c("-O1", name="other")), None, "its build id is"),
                (good, "not-hexadecimal", "hexadecimal")):
            reply = self.put(body, build_id)
            self.assertEqual(reply.status // 100, 4, reply.body)
            self.assertIn(cause, reply.error)
        self.assertTrue(self.is_wanted())
        self.upload(self.debug_file)
        self.send()
        self.assertEqual(self.stacks_of("1"), without_variants(self.places))

    def test_an_unreadable_build_is_not_wanted_again_but_can_be_mended(self):
        self.collector = Collector(self)
        damaged = bytearray(self.program.read_bytes())
        damaged[16] = 0x77  # e_type
        self.assertEqual(self.put(self.packed(self.write("damaged", bytes(damaged)))).status // 100,
                         4)
        self.assertFalse(self.is_wanted())
        self.upload(self.debug_file)
        self.send()
        self.assertEqual(self.stacks_of("1"), without_variants(self.places))

    def test_a_binary_of_500_mb_passes_through_little_memory(self):
        def peak_kb():
            status = Path(f"/proc/{self.collector.process.pid}/status").read_text()
            return int(re.search(r"VmHWM:\s+(\d+)", status)[1])

        self.collector = Collector(self)
        before = peak_kb()
        with self.debug_file.open("r+b") as file:
            file.truncate(500 << 20)
        self.upload(self.debug_file)
        self.send()
        self.assertEqual(self.stacks_of("1"), without_variants(self.places))
        self.assertLess(peak_kb() - before, 100 << 10)
        self.assertLess(sum(path.stat().st_size for path in self.data.rglob("*")), 50 << 20)


@needs_root
class Sampled(NamesCase, DataCase):
    def test_a_stripped_program_is_sampled_uploaded_and_named_later(self):
        source = self.write("spin.c", """
            __attribute__((noinline)) static void inner(void) { for (;;) __asm__ volatile(""); }
            __attribute__((noinline)) static void outer(void) { inner(); }
            int main(void) { outer(); }""")
        program = self.work / "spin"
        tool("gcc", "-O0", "-g", source, "-o", program)
        debug_file, collector = self.split(program), Collector(self)
        spinner = self.start(program)
        agent = self.start(AGENT, "--collector", collector.url, "--pid", spinner.pid, "--hz", 99,
                           "--window", 1, "--service", "spin", "--release", "1",
                           "--spool", self.work / "spool", stderr=subprocess.DEVNULL)

        def stacks():
            done = subprocess.run([STACKSHIFT, "profile", "--data", self.data,
                                   "--format", "folded"], capture_output=True, text=True)
            return done.stdout

        wait_until(lambda: re.search(r"(;spin\+0x\w{8}){3} ", stacks()), "unnamed samples")
        agent.terminate()
        agent.wait(60)
        self.stackshift("release", "add", "--data", self.data, "--service", "spin",
                        "--release", "1", "--binary", debug_file)
        self.assertIn(";main;outer;inner ", stacks())
        self.assertNotIn("spin+0x", stacks())
