"""A CSV file or workbook as Excel or a person saves it, or a bare list of "image mask" pairs."""

import csv
import io
import re
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path

import vcebench

MAX_BYTES = 200 * 2**20
_HEADER_WITHIN = 30
_PAIR = re.compile(r'"?(.+?\.[a-z]{3,4})"?(?:[\s,;]+"?([^,;\t]+?)"?)?', re.I)

Row = dict[str, str]
Table = list[tuple[int, list[str]]]


def column_key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def read_rows(
    path: Path, key_columns: Collection[str], example: str = "image,mask,group,split"
) -> list[tuple[int, Row]]:
    """Line numbers and rows by heading. The header is the first line with one of `key_columns`."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise vcebench.InputError(f"{path}: a manifest is a file of at most {MAX_BYTES >> 20} MiB.")
    read = _sheets if path.suffix.lower() == ".xlsx" else _text_tables
    tables = list(read(path, key_columns))
    if len(tables) != 1:
        several = "has several sheets that list frames. Put them in one"
        none = f"has no header. Start it with the line: {example}"
        raise vcebench.InputError(f"{path}: {several if tables else none}")
    (start, header), *lines = tables[0]
    keys = list(map(column_key, header))
    if repeated := {key for key in keys if key and keys.count(key) > 1}:
        raise vcebench.InputError(
            f"{path}:{start}: the column '{min(repeated)}' is repeated. Keep one."
        )
    rows = []
    for line, fields in lines:
        if any(fields[len(header) :]):
            raise vcebench.InputError(
                f"{path}:{line}: has more fields than the header. Quote any with a separator."
            )
        if any(fields) and not fields[0].startswith("# ") and [*map(column_key, fields)] != keys:
            rows.append((line, dict.fromkeys(header, "") | dict(zip(header, fields, strict=False))))
    return rows


def _is_header(fields: list[str], key_columns: Collection[str]) -> bool:
    keys = list(filter(None, map(column_key, fields)))
    return len(keys) > 1 and not set(keys).isdisjoint(key_columns)


def _text_tables(path: Path, key_columns: Collection[str]) -> Iterator[Table]:
    try:
        lines = list(io.StringIO(path.read_text(encoding="utf-8-sig")))
        for start, line in enumerate(lines[:_HEADER_WITHIN]):
            for delimiter in ",;\t|":
                (fields,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
                if _is_header(fields, key_columns):
                    table = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
                    yield [(start + table.line_num, [f.strip() for f in row]) for row in table]
                    return
    except (UnicodeDecodeError, csv.Error) as error:
        raise vcebench.InputError(
            f"{path}: is not UTF-8 CSV ({error}). Save it as 'CSV UTF-8'."
        ) from error
    filled = {n: line.strip() for n, line in enumerate(lines, 1) if line.strip()[:1] not in "#"}
    pairs = {n: pair for n, line in filled.items() if (pair := _PAIR.fullmatch(line))}
    if pairs and len(pairs) == len(filled):
        yield [(0, ["image", "mask"]), *((n, list(p.groups(""))) for n, p in pairs.items())]


def _sheets(path: Path, key_columns: Collection[str]) -> Iterator[Table]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as parts:
            if sum(part.file_size for part in parts.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES >> 20} MiB")
        with path.open("rb") as file:
            sheets = []
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True):
                sheet.reset_dimensions()  # Some writers state a wrong size.
                sheets.append(
                    [["" if v is None else str(v).strip() for v in r] for r in sheet.values]
                )
    except Exception as error:  # A damaged workbook raises all kinds.
        raise vcebench.InputError(f"{path}: cannot be read ({error}). Save it again.") from error
    for rows in sheets:
        starts = [n for n, row in enumerate(rows[:_HEADER_WITHIN]) if _is_header(row, key_columns)]
        if starts:
            yield list(enumerate(rows, 1))[starts[0] :]
