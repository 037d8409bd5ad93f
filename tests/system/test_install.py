"""`make install` as a newcomer runs it: from a clone that is deleted afterwards."""
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import ROOT, Case, needs_root

PROGRAMS = ("stackshift", "stackshift-agent")
# systemd-analyze counts in tenths; the lower, the better.
WORST_EXPOSURE = 30


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert not done.returncode, done.stdout + done.stderr
    return done


def make(folder, *arguments):
    """What the make that runs the tests was told is no business of this one."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    return run("make", "-C", folder, *arguments, env=clean)


def files_in(folder):
    return {path for path in folder.rglob("*") if not path.is_dir()}


@unittest.skipUnless((ROOT / ".git").exists(), "this is not a git checkout")
class Installed(Case):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        clone, cls.prefix, cls.stage = folder / "clone", folder / "prefix", folder / "a stage"
        run("git", "clone", "--quiet", ROOT.as_uri(), clone)
        # Without optimisation, the build takes a third of the time.
        quick = ["CFLAGS=-O0", "GRAMMAR_CFLAGS=-O0", f"-j{os.cpu_count()}"]
        make(clone, *quick, "install", f"PREFIX={cls.prefix}")
        make(clone, *quick, "install", "install-settings", f"DESTDIR={cls.stage}")
        shutil.rmtree(clone)
        cls.units = sorted(cls.prefix.glob("lib/systemd/system/*"))

    @needs_root
    def test_the_programs_blame_a_slow_commit_without_the_checkout(self):
        for name in PROGRAMS:
            (self.work / name).symlink_to(self.prefix / "bin" / name)
        run(ROOT / "demo/run", self.work, cwd=self.work)
        finding, *_ = json.loads(run(self.prefix / "bin/stackshift", "findings", "--json", "--kind",
                                     "regression", "--data", self.work / "demo/data").stdout)
        self.assertEqual(finding["suspects"][0]["subject"], "Accept product codes in any case")

    def test_the_units_are_valid_and_hardened(self):
        self.assertEqual({unit.stem for unit in self.units}, set(PROGRAMS))
        for unit in self.units:
            self.assertIn(f"ExecStart={self.prefix}/bin/{unit.stem}", unit.read_text())
            self.assertEqual(run("systemd-analyze", "verify", "--recursive-errors=no", unit, env={
                **os.environ, "MANPATH": self.prefix / "share/man"}).stderr, "")
            run("systemd-analyze", "security", "--offline=yes", f"--threshold={WORST_EXPOSURE}",
                unit)

    def commands(self, program, *words):
        yield program, *words
        stated = json.loads(run(self.prefix / "bin" / program, *words, "--help-json").stdout)
        for child in stated["commands"]:
            yield from self.commands(program, *words, child["name"])

    def test_each_man_page_has_the_flags_and_examples_of_its_help(self):
        commands = {"-".join(words): words for name in PROGRAMS for words in self.commands(name)}
        self.assertLessEqual({"stackshift-release-add", "stackshift-agent-doctor"}, commands.keys())
        for name, (program, *words) in commands.items():
            stated = run(self.prefix / "bin" / program, *words, "--help").stdout
            path = self.prefix / f"share/man/man1/{name}.1"
            shown = run("man", "--warnings", "--local-file", path,
                        env={**os.environ, "MANWIDTH": "200", "LC_ALL": "C.UTF-8"})
            self.assertEqual(shown.stderr, "", name)
            for text in re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+|stackshift.*)", stated):
                self.assertIn(text, shown.stdout, name)

    def complete(self, *words):
        function = "_" + words[0].replace("-", "_")
        return run("bash", "-c", f"""source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            {function} "$1" "${{@: -1}}"; echo "${{COMPREPLY[@]}}" """,
                   self.prefix / "share/bash-completion/completions" / words[0],
                   *words).stdout.split()

    def test_bash_completes_commands_and_flags(self):
        for words, expected in ((("stackshift", "rel"), ["release"]),
                                (("stackshift", "release", ""), ["add", "list"]),
                                (("stackshift", "release", "add", "--json", "--com"), ["--commit"]),
                                (("stackshift", "top", "--comm"), []),
                                (("stackshift", "top", "--data", ""), []),
                                (("stackshift", "record", "--", "ls", "--h"), []),
                                (("stackshift-agent", "doc"), ["doctor"]),
                                (("stackshift-agent", "--no-up"), ["--no-upload-binaries"])):
            self.assertEqual(self.complete(*words), expected, words)

    def test_the_examples_in_the_settings_files_are_valid(self):
        for name, command in (("agent", ["stackshift-agent"]),
                              ("collector", ["stackshift", "serve"])):
            text = (self.stage / f"etc/stackshift/{name}.conf").read_text()
            self.assertNotRegex(text, r"(?m)^[^#\n]")
            (self.work / name).write_text(re.sub(r"(?m)^#(?=\w)", "", text))
            run(self.prefix / "bin" / command[0], *command[1:], "--config", self.work / name,
                "--check-config")

    def test_settings_outlast_a_second_install_and_are_all_that_uninstall_leaves(self):
        stage = shutil.copytree(self.stage, self.work / "a stage")
        settings = stage / "etc/stackshift"
        (settings / "agent.conf").write_text("hz = 7\n")
        make(ROOT, "install-settings", "uninstall", f"DESTDIR={stage}")
        self.assertEqual(files_in(stage), {settings / "agent.conf", settings / "collector.conf"})
        self.assertEqual((settings / "agent.conf").read_text(), "hz = 7\n")
        self.assertEqual((settings / "agent.credentials").stat().st_mode & 0o777, 0o700)
