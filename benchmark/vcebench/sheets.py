"""CSV in which a user's text stays text, even in a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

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


def read_columns(content: bytes, text: Collection[str] = ()) -> dict[str, NDArray[Any]]:
    """Read what `csv_text` wrote. Columns that are not `text` are numbers, with NaN for a gap."""
    columns = zip(*csv.reader(io.StringIO(content.decode(), newline="")), strict=True)
    return {
        name.removeprefix("'"): np.array([field.removeprefix("'") for field in fields])
        if name in text
        else np.fromiter(map(float, _without_gaps(fields)), float, len(fields))
        for name, *fields in columns
    }


def _without_gaps(fields: list[str]) -> list[str]:
    return [field or "nan" for field in fields] if "" in fields else fields
