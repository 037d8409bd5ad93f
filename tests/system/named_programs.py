"""Builds the programs in programs/names, which say themselves what runs at some of their offsets.

A frame is written "function" or "function|variant", and a place as its frames with ";" between.
"""
import ctypes
import fcntl
import itertools
import json
import os
import random
import re
import shutil
import socket
import struct
import subprocess
import urllib.request
from pathlib import Path
from unittest import mock

from harness import BUILD, Case, wait_until

SOURCES = Path(__file__).resolve().parent / "programs/names"
CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1


def tool(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          timeout=600, **options)
    if done.returncode:
        raise AssertionError(f"{command[0]} failed: {done.stderr}")
    return done.stdout


def marks(program):
    """Runs the program; returns {file offset: place}."""
    lines = (line.split("\t") for line in tool(program).splitlines())
    return {int(offset, 16): place for offset, place in lines}


def outermost(places):
    return {offset: place.split(";")[0] for offset, place in places.items()}


def spell(frames):
    return ";".join(frame["function"] + ("|" + frame["variant"] if frame["variant"] else "")
                    for frame in frames)


def random_addresses(program, count):
    """Lines of hexadecimal addresses in the program's text."""
    start, size = (int(number, 16) for number in re.search(
        r" \.text +\w+ +(\w+) +\w+ +(\w+)", tool("readelf", "-SW", program)).groups())
    rng = random.Random(1)
    return "".join(f"{start + rng.randrange(size):#x}\n" for _ in range(count))


def bare_chain(names):
    """Without what a peer's short names cannot show: scopes, templates, and a function's parts."""
    bare = (re.sub(r"<.*| .*", "", name).split("::")[-1] for name in names)
    return [name for name, _ in itertools.groupby(bare)]


def compare_with_llvm(ours, theirs):
    """Takes both tools' JSON. Returns the pairs of chains for the addresses that LLVM can name.

    It gives a lambda a frame of its own, so addresses in one are left out.
    """
    for place, line in zip(json.loads(ours), theirs.splitlines(), strict=True):
        names = [frame["FunctionName"] for frame in reversed(json.loads(line)["Symbol"])]
        in_lambda = any(re.match(r"operator\(\)|_FUN$|~?<lambda", name) for name in names)
        if all(names) and not in_lambda:
            yield bare_chain(frame["function"] for frame in place["frames"]), bare_chain(names)


class NamesCase(Case):
    def need(self, *programs):
        for program in programs:
            if not shutil.which(program):
                self.skipTest(f"{program} is not installed")

    def build_c(self, *flags, compiler="gcc", name="shop"):
        self.need(compiler)
        tool(compiler, "-O2", *flags, *(SOURCES / file for file in ("shop.c", "stock.c", "mark.c")),
             "-o", self.work / name, cwd=self.work)
        return self.work / name

    def build_mark(self):
        tool("gcc", "-O2", "-c", SOURCES / "mark.c", "-o", self.work / "mark.o")
        return self.work / "mark.o"

    def build_cxx(self, *flags, compiler="g++"):
        self.need(compiler)
        tool(compiler, "-O2", *flags, SOURCES / "shop.cc", self.build_mark(),
             "-o", self.work / "shop", cwd=self.work)
        return self.work / "shop"

    def build_rust(self, *flags):
        self.need("rustc")
        tool("rustc", "-O", *flags, SOURCES / "shop.rs", f"-Clink-arg={self.build_mark()}",
             "-Clink-arg=-lc", "-o", self.work / "shop")
        return self.work / "shop"

    def build_go(self, *flags):
        self.need("go")
        tool("go", "build", "-buildvcs=false", *flags, "-o", self.work / "shop", cwd=SOURCES / "go",
             env={**os.environ, "GOCACHE": str(BUILD / "go-cache"), "GOFLAGS": ""})
        return self.work / "shop"

    def split(self, program, debug_file=None):
        """Strips the program; returns the path of its debug file."""
        debug_file = debug_file or program.with_suffix(".debug")
        debug_file.parent.mkdir(parents=True, exist_ok=True)
        tool("objcopy", "--only-keep-debug", program, debug_file)
        tool("strip", program)
        return debug_file

    def build_id(self, program):
        return self.ask("symbols", program)["build_id"]

    def installed_path(self, debug_dir, program):
        build_id = self.build_id(program)
        return debug_dir / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"

    def set_environment(self, **variables):
        self.enterContext(mock.patch.dict(os.environ, variables))

    def enter_private_network(self):
        """Until the test ends, it and what it starts have no interface but their own loopback."""
        libc = ctypes.CDLL(None)
        outside = self.enterContext(open("/proc/thread-self/ns/net"))
        if libc.unshare(CLONE_NEWNET):
            self.skipTest("a private network needs root")
        self.addCleanup(libc.setns, outside.fileno(), CLONE_NEWNET)
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))

    def start_debuginfod(self, folder, build_id):
        """Returns its URL once it has that build. It cannot be told to listen on loopback only."""
        self.need("debuginfod")
        self.enter_private_network()
        self.set_environment(no_proxy="*", DEBUGINFOD_URLS="")
        self.start("debuginfod", "-F", "-p", 8002, "-d", self.work / "debuginfod.db", folder,
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        url = "http://127.0.0.1:8002"

        def has_build():
            try:
                return urllib.request.urlopen(f"{url}/buildid/{build_id}/debuginfo").read()
            except OSError:
                return False

        wait_until(has_build, "debuginfod to index the build")
        return url

    def frames(self, program, offsets, *options):
        found = self.ask("symbols", "--offsets", *options, program, *map(hex, offsets))
        return {int(place["address"], 16): place["frames"] for place in found}

    def assert_named(self, program, expected, *options):
        self.assertGreater(len(expected), 5)
        found = self.frames(program, expected, *options)
        self.assertEqual({offset: spell(frames) for offset, frames in found.items()}, expected)
