"""A program's bash completion: completion.bash, and a table of its commands."""
import shlex
from pathlib import Path

from commands import Command, Option

PATH_VALUES = {"FILE", "DIR", "PATH"}


def spellings(option: Option) -> list[str]:
    return [flag for flag in (f"--{option.name}", option.letter and f"-{option.letter}") if flag]


def table_row(command: Command) -> str:
    options = command.options
    lists = {
        "commands": [child.words[-1] for child in command.children],
        "flags": [flag for option in options for flag in (f"--{option.name}", option.negation)
                  if flag],
        "take_values": [flag for option in options if option.value for flag in spellings(option)],
        "take_paths": [flag for option in options if option.value in PATH_VALUES
                       for flag in spellings(option)],
    }
    assignments = "".join(f"\t\t{name}={shlex.quote(' '.join(words))}\n"
                          for name, words in lists.items())
    return f"\t{shlex.quote(' '.join(command.words))})\n{assignments}\t\t;;\n"


def bash_completion(program: Command) -> str:
    template = Path(__file__).with_name("completion.bash").read_text()
    return (template.replace("\t# TABLE\n", "".join(map(table_row, program.walk())))
            .replace("_PROGRAM", "_" + program.page.replace("-", "_"))
            .replace("PROGRAM", program.page))
