"""What a report says, apart from any format. All text in it is plain, and unescaped."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Value:
    text: str
    number: float = math.nan
    """For sorting."""
    spread: str = ""
    mark: str = ""
    bold: bool = False
    starred: bool = False
    """Whether it is a significant gain over the baseline."""

    def __str__(self) -> str:
        text = f"{self.text}*" if self.starred else self.text
        text = f"{text} ± {self.spread}" if self.spread else text
        return f"{text} {self.mark}" if self.mark else text


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Value]]
    names: int
    """How many columns, from the left, name the row. The rest are numbers."""
    note: str = ""
    kind: str = ""
    """What `--table` calls it."""
    spans: list[str] = field(default_factory=list)
    """Headings above the header, which share the numbers' columns equally."""
    shaded: bool = False
    """Whether the numbers are Dice scores that a page may colour."""

    @property
    def span_width(self) -> int:
        return (len(self.header) - self.names) // max(len(self.spans), 1)

    def starts_block(self, index: int) -> bool:
        """Whether a rule belongs above this row, because a new budget starts there."""
        if self.header[0] != "Labels" or index == 0:
            return False
        budgets = [row[0].text for row in self.rows[max(0, index - 2) : index + 2]]
        is_new = self.rows[index][0].text != self.rows[index - 1][0].text
        return is_new and len(set(budgets)) < len(budgets)


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    render: Callable[[str], bytes]
    """Takes a format: png, pdf or svg."""
    web_format: str = "svg"


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    blocks: list[Table | Picture]
    notes: list[str] = field(default_factory=list)


def caption_of(table: Table, section: Section) -> str:
    """All that a table needs beside it, when it stands alone."""
    return f"{table.title}: {section.title}. {section.lead} {table.note}"


@dataclass(frozen=True)
class Document:
    title: str
    commands: list[str]
    sections: list[Section]
    methods: str
    alone: bool = False
    """Whether it holds one kind of table, for use in another document."""
