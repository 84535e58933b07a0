"""A report as GitHub's Markdown."""

import re
from collections.abc import Callable
from itertools import zip_longest
from urllib.parse import quote

from vcebench.messages import printable
from vcebench.reporting.document import Document, Picture, Table, Value, caption_of

SavePicture = Callable[[Picture, str], str | None]
"""Writes a picture in a format and returns its file's name, or None if there is no folder."""


def as_markdown(document: Document, save: SavePicture) -> str:
    if document.alone:
        tables = ((s, b) for s in document.sections for b in s.blocks if isinstance(b, Table))
        return "\n".join(
            f"{_table(table)}\n\n{_escaped(caption_of(table, section))}\n"
            for section, table in tables
        )
    parts = [f"# {_escaped(document.title)}"]
    parts += [f"    {_one_line(command)}" for command in document.commands]
    for section in document.sections:
        parts += [f"## {_escaped(section.title)}", _escaped(section.lead)]
        for block in section.blocks:
            if isinstance(block, Table):
                parts += [f"### {_escaped(block.title)}", _table(block), _escaped(block.note)]
            elif name := save(block, "png"):
                parts += [f"![{_escaped(block.title)}]({quote(name)})", _escaped(block.caption)]
        parts += ["### Notes", "\n".join(f"- {_escaped(note)}" for note in section.notes)]
    if document.methods:
        parts += ["## Methods", _escaped(document.methods)]
    return "\n\n".join(parts) + "\n"


def _table(table: Table) -> str:
    rule = [":--" if index < table.names else "--:" for index in range(len(table.header))]
    above = [""] * table.names + [span for span in table.spans for _ in range(table.span_width)]
    header = [", ".join(filter(None, both)) for both in zip_longest(table.header, above)]
    lines = [list(map(_escaped, header)), rule, *([*map(_value, r)] for r in table.rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _value(value: Value) -> str:
    text = _escaped(str(value))
    return f"**{text}**" if value.bold else text


def _escaped(text: str) -> str:
    text = re.sub(r"[\\`*_|~$#&\[\]]|(?<=www)\.|:(?=//|\w+:)", r"\\\g<0>", _one_line(text))
    return text.replace("<", "&lt;").replace(">", "&gt;")


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())
