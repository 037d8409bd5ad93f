"""`stackshift changes` over generated histories, beside `git log -p` over the same range."""
import json
import random
import subprocess
import tempfile
from pathlib import Path

from harness import PLAIN_STACKSHIFT, Repository

STATEMENTS = 18
# What a file starts with, a function's head, a statement and its end.
LANGUAGES = {
    "c": ("", "int f{}(int *in)\n{{\n", "\tif (in[{0}] > 0)\n\t\tstep(in, {0});\n", "}\n\n"),
    "go": ("package shop\n\n", "func f{}(in []int) {{\n", "\tin[{0}] += step(in, {0})\n", "}\n\n"),
    "py": ("", "def f{}(items):\n", "    items[{0}] += step(items, {0})\n", "\n\n"),
    "ts": ("", "function f{}(at: number[]) {{\n", "  at[{0}] += step(at, {0});\n", "}\n\n"),
}
# Language, files, functions a file, commits.
HISTORIES = [("c", 200, 30, 200), ("c", 200, 30, 2000), ("c", 1, 1500, 200), ("go", 200, 30, 200),
             ("py", 200, 30, 200), ("ts", 200, 30, 200)]


def render_function(language, number, version):
    _, head, statement, end = LANGUAGES[language]
    constants = [*range(STATEMENTS - 1), STATEMENTS + version]
    return head.format(number) + "".join(map(statement.format, constants)) + end


def generate(path, language, files, functions, commits):
    """Each commit edits one function. Returns how many functions differ in the end."""
    rng, edited = random.Random(1), set()
    texts = [[render_function(language, file * functions + at, 0) for at in range(functions)]
             for file in range(files)]
    Repository(path)
    with subprocess.Popen(["git", "-C", path, "fast-import", "--quiet"], stdin=subprocess.PIPE,
                          text=True) as git:
        for commit in range(commits + 1):
            file, at = rng.randrange(files), rng.randrange(functions)
            if commit:
                texts[file][at] = render_function(language, file * functions + at, commit)
                edited.add((file, at))
            git.stdin.write("commit refs/heads/main\ncommitter Builder <builder@example.invalid> "
                            f"{1700000000 + commit} +0000\ndata 4\nEdit\n")
            for written in [file] if commit else range(files):
                text = LANGUAGES[language][0] + "".join(texts[written])
                git.stdin.write(f"M 644 inline src/f{written}.{language}\n"
                                f"data {len(text)}\n{text}\n")
    subprocess.run(["git", "-C", path, "repack", "-adfq"], check=True)
    return len(edited)


def measure(*command):
    """CPU seconds, peak megabytes and the output. Under time(1), this script's size is left out."""
    done = subprocess.run(["time", "-f", "%U %S %M", *command], capture_output=True, check=True)
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    return user + system, kilobytes / 1024, done.stdout


def main():
    print(f"{'history':44}{'changed':>8}{'changes':>20}{'git log -p':>20}")
    for language, files, functions, commits in HISTORIES:
        with tempfile.TemporaryDirectory(prefix="stackshift-") as work:
            path, old = Path(work) / "repo", f"main~{commits}"
            edited = generate(path, language, files, functions, commits)
            ours = measure(PLAIN_STACKSHIFT, "changes", "--repo", path, old, "main", "--json")
            peer = measure("git", "-C", path, "log", "-p", f"{old}..main")
        found = json.loads(ours[2])["functions"]
        assert len(found) == edited and sum(len(f["commits"]) for f in found) == commits
        title = f"{language}: {commits} commits, {files} x {functions} functions"
        print(f"{title:44}{edited:8}" + "".join(f"{seconds:10.2f} s{megabytes:5.0f} MB"
                                                for seconds, megabytes, _ in (ours, peer)))


if __name__ == "__main__":
    main()
