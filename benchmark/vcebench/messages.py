"""Progress and messages, which go to stderr so that stdout holds only results."""

import re
from collections.abc import Iterable

from rich.console import Console

console = Console(stderr=True, force_jupyter=False, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Keep a user's text from steering the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", text)


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def span(numbers: Iterable[int]) -> str:
    """Such as '3 to 5', or '3' if they are all equal."""
    ordered = sorted(numbers)
    return " to ".join(map(str, dict.fromkeys(ordered[:1] + ordered[-1:])))


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def say(text: str, style: str | None = None) -> None:
    console.print(printable(text), style=style, soft_wrap=True)
