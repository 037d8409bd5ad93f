"""What can be told of the packages without installing them."""
import re
import subprocess
import unittest

from harness import AGENT, BUILD, ROOT


def output(*command):
    return subprocess.check_output(command, text=True).strip()


def field(package, name):
    return output("dpkg-deb", "--field", next(BUILD.glob(f"{package}_*.deb")), name)


class Packages(unittest.TestCase):
    def test_lintian_has_no_error_or_warning(self):
        done = subprocess.run(["lintian", "--allow-root", "--fail-on", "error,warning",
                               *BUILD.glob("*.deb")], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_their_version_is_the_programs(self):
        self.assertEqual(output(AGENT, "--version"), f"{AGENT.name} {field(AGENT.name, 'Version')}")

    def test_the_agent_needs_only_a_few_libraries(self):
        names = {need.split()[0] for need in field(AGENT.name, "Depends").split(",")}
        self.assertLessEqual(len(names), 12, names)
        self.assertEqual({name for name in names if not re.match("lib|zlib", name)}, {"systemd"})
        self.assertNotRegex(" ".join(names), "sqlite|git|libdw|tree-sitter")

    def test_the_build_needs_what_make_installs(self):
        lists = re.findall(r"^build (.*)", (ROOT / "scripts/packages.txt").read_text(), re.M)
        stated = re.findall(r"^ (\S+),$", (ROOT / "debian/control").read_text(), re.M)
        self.assertEqual({name for name in " ".join(lists).split() if name.startswith("lib")},
                         {name for name in stated if name.startswith("lib")} | {"libc6-dev"})
