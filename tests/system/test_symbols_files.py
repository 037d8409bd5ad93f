"""Where names are found when a binary is stripped, and what a bad file can and cannot do."""
import os
import random
import re
import subprocess

from harness import PLAIN_STACKSHIFT, STACKSHIFT
from named_programs import NamesCase, marks, outermost, tool


def unnamed(places):
    return dict.fromkeys(places, "")


def sections(program):
    """Returns {name: (offset, size)} for the sections that have bytes."""
    rows = re.findall(r"\] (\.\S+) +(?!NOBITS)\w+ +\w{16} (\w+) (\w+)",
                      tool("readelf", "-SW", program))
    return {name: (int(offset, 16), int(size, 16)) for name, offset, size in rows if int(size, 16)}


class DebugFiles(NamesCase):
    def test_debug_links(self):
        installed = self.work / "installed"
        for flags in ("-Wl,--build-id", "-Wl,--build-id=none"):
            for folder in (self.work, self.work / ".debug",
                           installed / self.work.resolve().relative_to("/")):
                with self.subTest(flags=flags, folder=folder):
                    program = self.build_c("-g", flags)
                    places = marks(program)
                    debug_file = self.split(program, folder / "shop.debug")
                    tool("objcopy", f"--add-gnu-debuglink={debug_file}", program)
                    self.assert_named(program, places, "--debug-dir", installed)
                    debug_file.unlink()

    def test_debug_file_of_another_build_is_ignored(self):
        for flags in ("-Wl,--build-id", "-Wl,--build-id=none"):
            program = self.build_c("-g", flags)
            debug_file = self.split(program)
            tool("objcopy", f"--add-gnu-debuglink={debug_file}", program)
            self.split(self.build_c("-g", "-O1", flags, name="other"), debug_file)
            self.assert_named(program, unnamed(marks(program)))

    def test_installed_by_build_id(self):
        program = self.build_c("-g")
        places, installed = marks(program), self.work / "installed"
        self.split(program, self.installed_path(installed, program))
        self.assert_named(program, unnamed(places))
        self.assert_named(program, places, "--debug-dir", installed)

    def test_debug_file_alone(self):
        self.need("ld.lld")
        for flags in ("-pie", "-no-pie", "-static", "-fuse-ld=lld", "-fuse-ld=lld -no-pie",
                      "-Wl,-z,noseparate-code", "-Wl,-z,max-page-size=0x200000"):
            with self.subTest(flags=flags):
                program = self.build_c("-g", *flags.split())
                self.assert_named(self.split(program), marks(program))

    def test_names_that_dwz_moved_to_a_shared_file(self):
        self.need("dwz")
        program, installed = self.build_cxx("-g"), self.work / "installed"
        places, shared = marks(program), installed / ".dwz/shop.debug"
        shared.parent.mkdir(parents=True)
        tool("cp", program, self.work / "twin")
        tool("dwz", "-m", shared, "-M", "/nowhere/.dwz/shop.debug", program, self.work / "twin")
        self.assert_named(program, places, "--debug-dir", installed)
        self.assert_named(program, outermost(places))

    def test_mini_debug_info(self):
        self.need("xz")
        program = self.build_cxx("-g")
        mini = self.split(program)
        tool("strip", "--strip-debug", mini)
        tool("xz", mini)
        tool("objcopy", f"--add-section=.gnu_debugdata={mini}.xz", program)
        found = self.frames(program, marks(program))
        self.assertEqual(
            {offset: [frame["function"] for frame in frames] for offset, frames in found.items()},
            {offset: [place.split("|")[0]] for offset, place in outermost(marks(program)).items()})

    def test_debuginfod_is_asked_only_when_configured(self):
        program = self.build_c("-g")
        places = marks(program)
        self.split(program, self.work / "served/shop.debug")
        url = self.start_debuginfod(self.work / "served", self.build_id(program))
        self.set_environment(DEBUGINFOD_URLS=url, DEBUGINFOD_CACHE_PATH=str(self.work / "cache"))
        self.assert_named(program, unnamed(places))
        self.assert_named(program, places, "--debuginfod", url)


class BadFiles(NamesCase):
    def test_refusals_name_the_cause(self):
        (self.work / "text").write_text("#!/bin/sh\n" * 20)
        (self.work / "empty").touch()
        os.mkfifo(self.work / "pipe")
        with (self.work / "huge").open("wb") as file:
            file.truncate(5 << 30)
        self.build_mark()
        for name, cause in (("text", "not an ELF file"), ("empty", "not an ELF file"),
                            ("pipe", "not a regular file"), ("huge", "limit of 4 GiB"),
                            ("mark.o", "neither a linked program"), ("gone", "No such file")):
            message = self.refused("symbols", self.work / name)
            self.assertIn(cause, message)
            self.assertIn(name, message)

    def damage(self, program, seed):
        rng, data = random.Random(seed), bytearray(program.read_bytes())
        targets = [span for name, span in self.sections.items()
                   if re.search(r"debug|sym|str|plt|rela|gopclntab|noptrdata|note", name)]
        section_headers = int.from_bytes(data[0x28:0x30], "little")
        section_count = int.from_bytes(data[0x3c:0x3e], "little")
        targets += [(16, 1024), (section_headers, section_count * 64)] * 3
        start, size = rng.choice(targets)
        for _ in range(rng.choice((1, 4, 32, 1 + size // 50))):
            data[start + rng.randrange(size)] = rng.choice((0, 0xff, rng.randrange(256)))
        if rng.random() < 0.1:
            del data[rng.randrange(len(data)):]
        (self.work / "damaged").write_bytes(data)
        return self.work / "damaged"

    def test_damage_gives_names_or_a_refusal(self):
        rounds = int(os.environ.get("DAMAGE_ROUNDS", 60))
        for build, share in ((lambda: self.build_cxx("-g"), 1),
                             (lambda: self.build_go("-ldflags=-s -w"), 0.2)):
            program = build()
            offsets, self.sections, named = list(map(hex, marks(program))), sections(program), 0
            for seed in range(int(rounds * share)):
                done = subprocess.run(
                    [STACKSHIFT, "symbols", "--offsets", self.damage(program, seed), *offsets],
                    capture_output=True, text=True, timeout=300)
                self.assertIn(done.returncode, (0, 2), f"seed {seed}: {done.stderr}")
                # The worker is allowed to die, but a sanitizer's finding is a fault of ours.
                self.assertNotRegex(done.stderr, "runtime error|====|Sanitizer", f"seed {seed}")
                named += "main" in done.stdout
            self.assertGreater(named, rounds * share / 2)

    def test_too_little_memory_for_dwarf_settles_for_symbols(self):
        program = self.build_c("-g")
        places = marks(program)
        with (self.work / "zeros").open("wb") as file:
            file.truncate(64 << 20)
        tool("objcopy", f"--add-section=.debug_addr={self.work / 'zeros'}", program)
        tool("objcopy", "--compress-debug-sections", program)
        self.assert_named(program, places)
        done = subprocess.run([PLAIN_STACKSHIFT, "symbols", "--symbols-memory=16M", program],
                              capture_output=True, text=True, check=True)
        self.assertRegex(done.stdout, "names +symbols")
        self.assertIn("--symbols-memory", done.stderr)

    def test_a_worker_that_hangs_is_ended(self):
        program = self.build_c("-g", "-gsplit-dwarf")
        (unit,) = self.work.glob("*stock.dwo")
        unit.unlink()
        os.mkfifo(unit)
        done = self.stackshift("symbols", "--symbols-timeout=5", program)
        self.assertRegex(done.stdout, "names +symbols")
        self.assertIn("--symbols-timeout", done.stderr)
