"""How many labels a cell may use, or which."""

import re
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Budget:
    amount: float
    unit: Literal["frames", "%", "groups", "all", "named", "file"]
    name: str = ""
    """One of a dataset's own budgets, such as '3 patients', or the path of a list of ids."""

    @classmethod
    def parse(cls, written: object) -> "Budget":
        text = str(written).strip().lower()
        if text == "all":
            return cls(0, "all")
        if (match := re.fullmatch(r"(\d*\.?\d+) *%", text)) and 0 < float(match[1]) <= 100:
            return cls(float(match[1]), "%")
        if match := re.fullmatch(r"0*([1-9]\d{0,8})(?: *(frame|group)s?)?", text):
            return cls(int(match[1]), "groups" if match[2] == "group" else "frames")
        if match := re.fullmatch(r"([1-9]\d{0,8}) +([a-z]+(?: #\d+)?)", text):
            return cls(0, "named", f"{match[1]} {match[2]}")
        if isinstance(written, str) and re.search(r"\.[a-z]\w*$|[/\\].*[a-z]", text):
            return cls(0, "file", written.strip())
        raise ValueError(
            "Write a number of frames (50), a share (10%), '2 groups', 'all' or a file of ids"
        )

    def __str__(self) -> str:
        if self.unit == "groups":
            return f"{self.amount} group{'' if self.amount == 1 else 's'}"
        counts = {"frames": f"{self.amount}", "%": f"{self.amount:g}%", "all": "all"}
        return self.name or counts[self.unit]


def in_words(budget: str) -> str:
    """A row's budget as a sentence has it: '50 labels', but '3 patients'."""
    has_unit = " " in budget and not budget.endswith(" listed")
    return budget if has_unit else "1 label" if budget == "1" else f"{budget} labels"
