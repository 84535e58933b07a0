"""The naming of rows, which tables share."""

from collections.abc import Callable, Sequence

from vcebench.analysis.rows import Row
from vcebench.reporting.document import Table, Value
from vcebench.reporting.numbers import MISSING


def named_table(
    title: str,
    rows: Sequence[Row],
    header: list[str],
    values: Callable[[Row], list[Value]],
    note: str = "",
    kind: str = "",
) -> Table:
    """A table whose lines begin with each row's budget and method."""
    names = ["Labels", "Model", "Strategy"]
    if any(row.variant for row in rows):
        names.append("Variant")
    mixed = not all(row.published for row in rows)
    lines = [[*names_of(row, mixed and row.published)[: len(names)], *values(row)] for row in rows]
    return Table(title, names + header, lines, len(names), note, kind)


def names_of(row: Row, published: bool = False) -> list[Value]:
    mark = "‡" if row.entry.outside else "†" if row.pretrained else ""
    mark += "§" * published
    model, strategy = Value(row.entry.model, mark=mark), Value(row.entry.strategy or MISSING)
    return [Value(row.entry.budget, row.labels), model, strategy, Value(row.variant)]
