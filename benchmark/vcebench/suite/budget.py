"""How many labels a cell may use."""

import re
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Budget:
    amount: float
    unit: Literal["frames", "%", "groups", "all"]

    @classmethod
    def parse(cls, written: object) -> "Budget":
        text = str(written).strip().lower()
        if text == "all":
            return cls(0, "all")
        if (match := re.fullmatch(r"(\d*\.?\d+) *%", text)) and 0 < float(match[1]) <= 100:
            return cls(float(match[1]), "%")
        if match := re.fullmatch(r"0*([1-9]\d{0,8})(?: *(frame|group)s?)?", text):
            return cls(int(match[1]), "groups" if match[2] == "group" else "frames")
        raise ValueError("Write a number of frames (50), a share (10%), '2 groups' or 'all'")

    def __str__(self) -> str:
        if self.unit == "groups":
            return f"{self.amount} group{'' if self.amount == 1 else 's'}"
        return {"frames": f"{self.amount}", "%": f"{self.amount:g}%", "all": "all"}[self.unit]
