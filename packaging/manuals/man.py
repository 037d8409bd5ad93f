"""A command as a man page."""
import re
import textwrap
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from commands import Command, Option


def escape(text: str) -> str:
    """So that it prints as it is, and can be copied to a shell."""
    names = {"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "`": r"\(ga", "~": r"\(ti",
             "^": r"\(ha"}
    return re.sub(r"(?m)^\.", r"\\&.", "".join(names.get(letter, letter) for letter in text))


def prose(text: str) -> str:
    """Words between backticks are bold."""
    return "".join(rf"\fB{escape(part)}\fR" if index % 2 else escape(part)
                   for index, part in enumerate(text.split("`")))


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def verbatim(text: str) -> Iterator[str]:
    yield from (".EX", escape(textwrap.dedent(text).strip("\n")), ".EE")


def paragraphs(text: str) -> Iterator[str]:
    """Indented lines are a table, which keeps its layout."""
    for index, (kind, lines) in enumerate(groupby(text.splitlines(), lambda line: line[:1] and
                                                  ("table" if line[0] == " " else "prose"))):
        if kind and index:
            yield ".PP"
        if kind == "table":
            yield from verbatim("\n".join(lines))
        elif kind:
            yield prose("\n".join(lines))


def option_entry(option: Option) -> Iterator[str]:
    flags = (option.letter and f"-{option.letter}", option.negation, f"--{option.name}")
    yield ".TP"
    yield (", ".join(rf"\fB{escape(flag)}\fR" for flag in flags if flag)
           + (rf" \fI{escape(option.value)}\fR" if option.value else ""))
    notes = (sentence(option.help),
             option.required and "Required.",
             option.default and f"Default: `{option.default}`.",
             option.credential and f"Credential: `{option.credential}`.",
             option.needs_restart and "A change takes a restart.")
    yield from (prose(note) for note in notes if note)


def command_list(command: Command) -> Iterator[str]:
    groups = list(dict.fromkeys(child.group for child in command.children))
    for group in groups:
        if group and len(groups) > 1:
            yield f".SS {escape(group)}"
        for child in command.children:
            if child.group == group:
                yield from (".TP", f".BR {escape(child.page)} (1)", prose(sentence(child.summary)))


def sections(command: Command) -> Iterator[str]:
    yield from (".SH NAME", rf"{escape(command.page)} \- {escape(command.summary)}")
    yield from (".SH SYNOPSIS", "\n.br\n".join(escape(line.strip())
                                               for line in command.synopsis.splitlines()))
    yield from (".SH DESCRIPTION", *paragraphs(command.description))
    if command.children:
        yield from (".SH COMMANDS", *command_list(command))
    if command.options:
        yield ".SH OPTIONS"
    for option in command.options:
        yield from option_entry(option)
    if command.examples:
        yield from (".SH EXAMPLES", *verbatim(command.examples))


def man_page(command: Command, version: str, date: str) -> str:
    """PAGE.roff beside this file holds the sections that no help has, such as FILES."""
    more = Path(__file__).with_name(f"{command.page}.roff")
    parent = "-".join(command.words[:-1])
    lines = [f'.TH {command.page.upper()} 1 {date} "stackshift {version}" "stackshift Manual"',
             ".nh", ".ad l", *sections(command)]
    if more.exists():
        lines += more.read_text().splitlines()
    if parent:
        lines += [".SH SEE ALSO", f".BR {escape(parent)} (1)"]
    return "\n".join(lines) + "\n"
