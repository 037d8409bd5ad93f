"""Usage: generate.py FOLDER PROGRAM...

Writes FOLDER/man1/*.1 and FOLDER/bash/* from what the programs say of themselves.
"""
import re
import subprocess
import sys
from email.utils import parsedate_to_datetime
from pathlib import Path

from commands import read_command
from completion import bash_completion
from man import man_page

CHANGELOG = Path(__file__).resolve().parents[2] / "debian/changelog"
SUMMARIES = {
    "stackshift": "fleet-wide CPU profiling that names the commit behind a regression",
    "stackshift-agent": "sample CPU stacks and send them to a stackshift collector",
}


def release_date() -> str:
    """Not today's, so that a build can be repeated."""
    stated: str = re.findall(r"^ -- .*>  (.*)$", CHANGELOG.read_text(), re.M)[0]
    return f"{parsedate_to_datetime(stated):%Y-%m-%d}"


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def main(folder: Path, paths: list[Path]) -> None:
    for path in paths:
        program = read_command(path, SUMMARIES[path.name])
        version = subprocess.check_output([path, "--version"], text=True).split()[1]
        write(folder / "bash" / path.name, bash_completion(program))
        for command in program.walk():
            write(folder / f"man1/{command.page}.1", man_page(command, version, release_date()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(word).absolute() for word in sys.argv[2:]])
