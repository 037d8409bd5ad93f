"""What tests and benchmarks of Python, Node and the JVM share."""
import contextlib
import functools
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from conda_program import conda_prefix
from harness import BUILD
from sampling import SOURCES, SamplingCase, scratch

SUBJECTS = SOURCES / "runtimes"
DEBIAN_PYTHON = Path("/usr/bin/python3")
CONDA_VERSIONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
# As docs/runtimes.md gives them.
FLAGS = {
    "NODE_OPTIONS": "--perf-basic-prof-only-functions --interpreted-frames-native-stack",
    "JAVA_TOOL_OPTIONS": f"-XX:+PreserveFramePointer -agentpath:{BUILD}/libstackshift-jvm.so",
}


def conda_python(version):
    if not shutil.which("micromamba"):
        raise unittest.SkipTest(f"micromamba, to install Python {version}, is not on PATH")
    return conda_prefix(f"python={version}") / "bin/python"


def compile_java(*sources):
    """Returns the folder of classes."""
    classes = Path(tempfile.mkdtemp(dir=scratch()))
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", classes, *sources], check=True)
    return classes


@functools.cache
def subject_classes():
    return compile_java(SUBJECTS / "Subject.java")


def java_subject(*flags):
    return ["java", *flags, "-cp", subject_classes(), "shop.Subject"]


def perf_map(pid):
    return Path(f"/tmp/perf-{pid}.map")


def perf_maps_of(script):
    """Those that Node has left behind."""
    found = []
    for path in Path("/tmp").glob("perf-*.map"):
        with contextlib.suppress(OSError):
            found += [path] * (path.is_file() and os.fsencode(script) in path.read_bytes())
    return found


class RuntimeCase(SamplingCase):
    def assert_split(self, profile, large, small):
        """75% and 25% within 3 points, which is over four standard errors of 3,500 samples."""
        both = profile.share(large) + profile.share(small)
        self.assertGreater(both * profile.count, 3500, profile.summary())
        self.assertAlmostEqual(profile.share(large) / both, 0.75, delta=0.03, msg=profile.summary())

    def assert_mostly(self, profile, anchor, *path, at_least=0.97):
        """Of the stacks that hold the anchor, nearly all have these frames in this order."""
        self.assertGreater(profile.share(anchor) * profile.count, 20, anchor + profile.summary())
        self.assertGreater(profile.share(*path) / profile.share(anchor), at_least,
                           f"{path}{profile.summary()}")
