"""A table as lines of text that fit a terminal's width."""

import functools
import itertools
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from rich.cells import cell_len, chop_cells
from rich.text import Text

from vcebench.messages import printable
from vcebench.reporting.document import Table, Value

_GAP = 2
_SHORTEST_NAME, _LONGEST_NAME = 8, 22
# The tables that may give up columns, and how many of each group's they keep.
_FEWEST_COLUMNS = {"leaderboard": 1, "long": 1, "planned": 2, "reserved": 3}


def drawn(table: Table, width: int) -> tuple[list[Text], str]:
    """Its lines, and its note, which names what was left out."""
    fitted = next((one for one in _narrower(table) if _width(one) <= width), None)
    parts = [fitted] if fitted else _stacked(_first_columns(table, 1), width)
    hidden = table.header[table.names :][parts[0].span_width : table.span_width]
    if table.spans or table.kind in _FEWEST_COLUMNS:
        spreads = [any("±" in str(v) for row in one.rows for v in row) for one in (table, parts[0])]
        hidden += ["the SD"] * (spreads == [True, False])
    lines = [line for part in parts for line in (Text(), *_lines(part, width))][1:]
    return lines, table.note + f" Too narrow here for {', '.join(hidden)}." * bool(hidden)


def _narrower(table: Table) -> Iterator[Table]:
    """Give up the spreads after the first, then the columns on the right, then the last spread."""
    yield table
    if table.kind in _FEWEST_COLUMNS:
        table = _with_spreads(table, 1)
        for count in range(table.span_width, 0, -1):
            yield _first_columns(table, count)
        table = _first_columns(table, 1)
        yield replace(table, rows=[list(map(_tight, row)) for row in table.rows])
        yield _with_spreads(table, 0)


def _tight(value: Value) -> Value:
    text = _text(value).replace("± ", "±").replace(" ≈", "≈")
    return Value(text, bold=value.bold) if value.spread else value


def _with_spreads(table: Table, count: int) -> Table:
    names, each = table.names, table.span_width
    rows = [
        [
            replace(v, spread="") if v.spread and (i - names) % each >= count else v
            for i, v in enumerate(row)
        ]
        for row in table.rows
    ]
    return replace(table, rows=rows)


def _first_columns(table: Table, count: int) -> Table:
    count = max(count, _FEWEST_COLUMNS.get(table.kind, table.span_width))
    numbers = range(len(table.header) - table.names)
    return _only(table, [i for i in numbers if i % table.span_width < count])


def _only(table: Table, numbers: list[int]) -> Table:
    kept = [*range(table.names), *(table.names + i for i in numbers)]
    rows = [[row[i] for i in kept] for row in table.rows]
    return replace(table, header=[table.header[i] for i in kept], rows=rows)


def _stacked(table: Table, width: int) -> list[Table]:
    """Where even one column of each group is too wide, the groups go below each other."""
    parts, groups = [table], range(len(table.spans))
    for size in range(len(groups) - 1, 0, -1):
        parts = [
            replace(_only(table, list(groups[i : i + size])), spans=table.spans[i : i + size])
            for i in groups[::size]
        ]
        if all(_width(part) <= width for part in parts):
            break
    return parts


def _text(value: Value) -> str:
    """A star takes a space's place, so that the digits line up."""
    return _one_line(str(value).replace("* ±", "*±") if value.starred else str(value))


@functools.lru_cache(maxsize=2**14)
def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _widths(table: Table, longest_name: int = _LONGEST_NAME) -> list[int]:
    columns = zip(map(Value, table.header), *table.rows, strict=True)
    widths = [
        min(max(map(cell_len, set(map(_text, column)))), longest_name if i < table.names else 30)
        for i, column in enumerate(columns)
    ]
    for start, title in zip(itertools.count(table.names, table.span_width), table.spans):
        taken = sum(width + _GAP for width in widths[start : start + table.span_width]) - _GAP
        widths[start] += max(min(cell_len(title), 30) - taken, 0)
    return [max(width, 2) for width in widths]


def _width(table: Table, longest_name: int = _LONGEST_NAME) -> int:
    return sum(width + _GAP for width in _widths(table, longest_name)) - _GAP


def _lines(table: Table, width: int) -> Iterator[Text]:
    limits = (60, 40, *range(_LONGEST_NAME, _SHORTEST_NAME, -2))
    widths = _widths(table, next((n for n in limits if _width(table, n) <= width), _SHORTEST_NAME))
    # Left-aligned where marks trail the numbers, so that the digits line up.
    left = [
        i < table.names or bool(table.spans) or any(r[i].mark or r[i].starred for r in table.rows)
        for i in range(len(widths))
    ]
    if table.spans:
        edges = [0, *range(table.names, len(widths) + 1, table.span_width)]
        spans = [sum(w + _GAP for w in widths[a:b]) - _GAP for a, b in itertools.pairwise(edges)]
        yield from _folded([Value(title, bold=True) for title in ("", *table.spans)], spans, left)
    yield from _folded([Value(heading, bold=True) for heading in table.header], widths, left)
    yield Text("─" * (sum(widths) + _GAP * (len(widths) - 1)))
    for index, row in enumerate(table.rows):
        yield from [Text()] * table.starts_block(index)
        yield from _folded(row, widths, left)


def _folded(values: list[Value], widths: list[int], left: list[bool]) -> Iterator[Text]:
    texts = zip(map(_text, values), widths, strict=True)
    pieces = [[text] if cell_len(text) <= w else _wrapped(text, w) for text, w in texts]
    for parts in itertools.zip_longest(*pieces, fillvalue=""):
        line = Text()
        for part, value, width, is_left in zip(parts, values, widths, left, strict=False):
            room = " " * (width - cell_len(part))
            padded = (part + room if is_left else room + part) + " " * _GAP
            line.append(padded, "bold" if value.bold else None)
        line.rstrip()
        yield line


def _wrapped(text: str, width: int) -> list[str]:
    """textwrap breaks at spaces and hyphens, but does not know that a character may be wide."""
    return [piece for line in textwrap.wrap(text, width) for piece in chop_cells(line, width)]
