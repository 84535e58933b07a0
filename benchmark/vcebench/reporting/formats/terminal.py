"""A report in the terminal."""

from dataclasses import replace

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from vcebench.messages import printable
from vcebench.reporting.document import Document, Table, Value

_LONGEST_NAME = 22
_FEWEST_NUMBERS = 2


def print_document(document: Document, console: Console) -> None:
    for section in document.sections:
        console.print(_text(f"{document.title}: {section.title}", "bold"))
        console.print(_text(section.lead))
        for table in (block for block in section.blocks if isinstance(block, Table)):
            console.print(_text(f"\n{table.title}", "bold"))
            narrowed = _narrowed(table, console.width)
            console.print(_drawn(narrowed))
            console.print(_text(narrowed.note, "dim"))
        console.print(_text("\n" + "\n".join(section.notes) + "\n", "dim"))


def _narrowed(table: Table, width: int) -> Table:
    """Give up the spreads after the first, then the columns on the right, until it fits."""
    if _width(table) > width:
        kept = table.header.index("Dice") if "Dice" in table.header else 0
        rows = [
            [v if i == kept else replace(v, spread="") for i, v in enumerate(r)] for r in table.rows
        ]
        table = replace(table, rows=rows)
    hidden: list[str] = []
    while {"Dice", "Against"} & set(table.header) and _width(table) > width:
        if len(table.header) <= table.names + _FEWEST_NUMBERS:
            break
        hidden.insert(0, table.header[-1])
        table = replace(table, header=table.header[:-1], rows=[row[:-1] for row in table.rows])
    more = f" Too narrow here for {', '.join(hidden)}." if hidden else ""
    return replace(table, note=table.note + more)


def _width(table: Table) -> int:
    columns = zip(table.header, *table.rows, strict=True)
    return sum(min(_LONGEST_NAME, max(cell_len(str(v)) for v in c)) + 2 for c in columns) - 2


def _drawn(table: Table) -> RichTable:
    drawn = RichTable(box=box.SIMPLE, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, heading in enumerate(table.header):
        is_name = index < table.names
        # Left-aligned where marks trail the numbers, so that the digits line up.
        left = is_name or any(row[index].mark for row in table.rows)
        drawn.add_column(
            heading, justify="left" if left else "right", no_wrap=not is_name, overflow="fold"
        )
    for index, row in enumerate(table.rows):
        if table.starts_block(index):
            drawn.add_section()
        drawn.add_row(*map(_value, row))
    return drawn


def _value(value: Value) -> Text:
    return _text(str(value), "bold" if value.bold else "")


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
