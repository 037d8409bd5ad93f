"""The programs' commands and options, as their --help-json states them."""
import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

HELP_VERSION = 1


@dataclass(frozen=True)
class Option:
    name: str
    letter: str | None
    value: str | None  # None for a switch
    default: str | None
    help: str
    required: bool
    repeatable: bool
    environment: str | None
    credential: str | None
    needs_restart: bool

    @property
    def negation(self) -> str | None:
        """The flag that turns off a switch that is on by default."""
        return f"--no-{self.name}" if self.value is None and self.default == "yes" else None


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]  # ("stackshift", "release", "add")
    summary: str
    group: str | None
    synopsis: str
    description: str
    examples: str | None
    options: list[Option]
    children: list["Command"]

    @property
    def page(self) -> str:
        return "-".join(self.words)

    def walk(self) -> Iterator["Command"]:
        yield self
        for child in self.children:
            yield from child.walk()


def read_command(program: Path, summary: str, words: tuple[str, ...] = (),
                 group: str | None = None) -> Command:
    stated = json.loads(subprocess.check_output([program, *words, "--help-json"]))
    if stated["version"] != HELP_VERSION:
        raise ValueError(f"{program} states its help in version {stated['version']}")
    options = [Option(*(option[field.name] for field in fields(Option)))
               for option in stated["options"]]
    children = [read_command(program, child["summary"], (*words, child["name"]), child["group"])
                for child in stated["commands"]]
    return Command((program.name, *words), summary, group, stated["synopsis"],
                   stated["description"], stated["examples"], options, children)
