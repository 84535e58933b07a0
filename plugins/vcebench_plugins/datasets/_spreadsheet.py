"""A CSV file as Excel or a person saves it."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path

import vcebench

MAX_BYTES = 200 * 2**20
_HEADER_WITHIN = 30


def column_key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def read_rows(path: Path, key_columns: Collection[str]) -> list[tuple[int, dict[str, str]]]:
    """Line numbers and rows. The header is the first line that has one of `key_columns`."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise vcebench.InputError(f"{path}: a manifest is a file of at most {MAX_BYTES >> 20} MiB.")
    try:
        lines = list(io.StringIO(path.read_text(encoding="utf-8-sig")))
        start, delimiter, header = _find_header(path, lines, key_columns)
        table = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
        numbered = [(start + 1 + table.line_num, [f.strip() for f in fields]) for fields in table]
    except (UnicodeDecodeError, csv.Error) as error:
        raise vcebench.InputError(
            f"{path}: is not UTF-8 CSV ({error}). Save it as 'CSV UTF-8'."
        ) from error
    rows = []
    for line, fields in numbered:
        if any(fields[len(header) :]):
            raise vcebench.InputError(
                f"{path}:{line}: has more fields than the header. Quote any with '{delimiter}'."
            )
        if (
            any(fields)
            and not fields[0].startswith("# ")
            and list(map(column_key, fields)) != header
        ):
            rows.append((line, dict.fromkeys(header, "") | dict(zip(header, fields, strict=False))))
    return rows


def _find_header(
    path: Path, lines: list[str], key_columns: Collection[str]
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in ",;\t|":
            (fields,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
            header = list(map(column_key, fields))
            named = list(filter(None, header))
            if len(named) > 1 and set(header) & set(key_columns):
                if repeated := {name for name in named if named.count(name) > 1}:
                    raise vcebench.InputError(
                        f"{path}:{number + 1}: the column '{min(repeated)}' is repeated. Keep one."
                    )
                return number, delimiter, header
    raise vcebench.InputError(
        f"{path}: has no header. Start it with the line: image,mask,group,split"
    )
