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

    def __str__(self) -> str:
        return " ".join(filter(None, (self.text, self.spread and f"± {self.spread}", self.mark)))


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Value]]
    names: int
    """How many columns, from the left, name the row. The rest are numbers."""
    note: str = ""
    shaded: bool = False
    """Whether the numbers are Dice scores that a page may colour."""

    def starts_block(self, index: int) -> bool:
        """Whether a rule belongs above this row, because a new budget starts there."""
        if self.header[0] != "Labels" or index == 0:
            return False
        budgets = [row[0].text for row in self.rows[max(0, index - 2) : index + 2]]
        return self.rows[index][0] != self.rows[index - 1][0] and len(set(budgets)) < len(budgets)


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


@dataclass(frozen=True)
class Document:
    title: str
    commands: list[str]
    sections: list[Section]
    methods: str
