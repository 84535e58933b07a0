"""CSV in which a user's text stays text, even in a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

# A leading apostrophe is escaped too, so that reading can undo this exactly.
_FORMULA = re.compile(r"\s*[=+\-@]|['\t\r]")


def as_field(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return None if isinstance(value, float) and math.isnan(value) else value


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_field, columns))
    writer.writerows([as_field(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def read_columns(path: Path) -> dict[str, list[str]]:
    """Read what `csv_text` wrote, as text."""
    with path.open(encoding="utf-8", newline="") as file:
        return {
            name.removeprefix("'"): [field.removeprefix("'") for field in fields]
            for name, *fields in zip(*csv.reader(file), strict=True)
        }
