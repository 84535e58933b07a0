"""A report in the terminal, where the leaderboard comes last so that it stays on the screen."""

from rich.console import Console
from rich.text import Text

from vcebench.messages import printable
from vcebench.reporting.document import Document, Section, Table
from vcebench.reporting.formats.fitting import drawn


def print_document(document: Document, console: Console) -> None:
    for number, section in enumerate(reversed(document.sections)):
        opening = [Text()] * bool(number) + _opening(document, section, console)
        console.print(Text("\n").join(opening), soft_wrap=True)
        tables = [block for block in section.blocks if isinstance(block, Table)]
        for table in sorted(tables, key=lambda table: table.kind == "leaderboard"):
            lines, note = drawn(table, console.width)
            title = [Text(), *_wrapped(table.title, "bold", console)]
            legend = _wrapped(note, "dim", console)
            if document.alone and table.kind == "leaderboard" and console.is_terminal:
                # One line is left for the prompt.
                lines = _shortened(lines, console.height - len(opening + title + legend) - 1)
            console.print(Text("\n").join(title + lines + legend), soft_wrap=True)


def _opening(document: Document, section: Section, console: Console) -> list[Text]:
    return [
        *_wrapped(f"{document.title}: {section.title}", "bold", console),
        *_wrapped(section.lead, "", console),
        *(line for note in section.notes for line in _wrapped(note, "dim", console)),
    ]


def _wrapped(text: str, style: str, console: Console) -> list[Text]:
    return list(Text(" ".join(printable(text).split()), style).wrap(console, console.width))


def _shortened(lines: list[Text], room: int) -> list[Text]:
    """The middle goes, since a suite's baselines come first and its own method last."""
    kept = max(room - 1, 8)
    if len(lines) <= kept + 1:
        return lines
    gap = Text(f"… {len(lines) - kept} more lines, which `report` shows.", "dim")
    return [*lines[: kept - kept // 3], gap, *lines[-(kept // 3) :]]
