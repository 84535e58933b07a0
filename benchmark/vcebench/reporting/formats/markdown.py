"""A report as GitHub's Markdown."""

import re
from collections.abc import Callable
from urllib.parse import quote

from vcebench.messages import printable
from vcebench.reporting.document import Document, Picture, Table, Value

SavePicture = Callable[[Picture, str], str | None]
"""Writes a picture in a format and returns its file's name, or None if there is no folder."""


def as_markdown(document: Document, save: SavePicture) -> str:
    parts = [f"# {_escaped(document.title)}"]
    parts += ["\n".join(f"    {_one_line(command)}" for command in document.commands)]
    for section in document.sections:
        parts += [f"## {_escaped(section.title)}", _escaped(section.lead)]
        for block in section.blocks:
            if isinstance(block, Table):
                parts += [f"### {block.title}", _table(block), _escaped(block.note)]
            elif name := save(block, "png"):
                parts += [f"![{block.title}]({quote(name)})", _escaped(block.caption)]
        parts += ["### Notes", "\n".join(f"- {_escaped(note)}" for note in section.notes)]
    if document.methods:
        parts += ["## Methods", _escaped(document.methods)]
    return "\n\n".join(parts) + "\n"


def _table(table: Table) -> str:
    rule = [":--" if index < table.names else "--:" for index in range(len(table.header))]
    lines = [list(map(_escaped, table.header)), rule, *([*map(_value, r)] for r in table.rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _value(value: Value) -> str:
    text = _escaped(str(value))
    return f"**{text}**" if value.bold else text


def _escaped(text: str) -> str:
    text = re.sub(r"[\\`*_|~$#&\[\]]|(?<=www)\.|:(?=//|\w+:)", r"\\\g<0>", _one_line(text))
    return text.replace("<", "&lt;").replace(">", "&gt;")


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())
