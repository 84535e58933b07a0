"""What an export says that its masks' values mean."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import vcebench
from vcebench_plugins.datasets._annotations import blaming, read_json, read_lines
from vcebench_plugins.datasets._spreadsheet import column_key, read_rows

Values = dict[str, list[Any]]
_SPECIAL = {"background": "background", "ignore": "ignore", "ignored": "ignore", "void": "ignore"}
_CVAT_LINE = re.compile(r"(.+?):(\d+), ?(\d+), ?(\d+)(?::.*)?")
_VOC_VOID = "#e0e0c0"


def label_map(files: Iterable[Path]) -> tuple[Values | None, list[Path]]:
    """The map that these files state, if any, and the files that state it."""
    readers = {"labelmap.txt": _cvat, "_classes.csv": _roboflow, "dataset.json": _nnunet}
    maps = {}
    for file in (file for file in files if file.name in readers):
        with blaming(file):
            values: Values = {}
            for name, listed in readers[file.name](file):
                values.setdefault(_SPECIAL.get(column_key(name), name), []).extend(listed)
            if values.keys() - _SPECIAL.values():
                maps[file] = values
    first = next(iter(maps), None)
    for file, values in maps.items():
        if first and values != maps[first]:
            raise vcebench.InputError(
                f"{first} and {file} give the masks' values different meanings. "
                "Export all the frames together."
            )
    return maps[first] if first else None, list(maps)


def renamed(classes: Mapping[str, Sequence[Any]], stated: Values) -> Values:
    """A suite's `classes:` may name an export's labels in place of their values."""
    values = {
        k: [v for item in its for v in stated.get(item, [item])] for k, its in classes.items()
    }
    taken = {value for listed in values.values() for value in listed}
    for name in ("background", "ignore"):
        values.setdefault(name, []).extend(v for v in stated.get(name, []) if v not in taken)
    return {name: listed for name, listed in values.items() if listed}


def _cvat(file: Path) -> list[tuple[str, list[Any]]]:
    """Lines of `name:r,g,b:parts:actions`. A grey mask holds the numbers of these lines."""
    lines = [line for line in read_lines(file) if not line.startswith("#")]
    rows = [match for line in lines if (match := _CVAT_LINE.fullmatch(line))]
    if not rows or len(rows) < len(lines):
        raise ValueError("each line needs a label and its colour, as in blood:250,50,83::")
    numbered = column_key(rows[0][1]) == "background"
    colours = ["#" + bytes(map(int, row.groups()[1:])).hex() for row in rows]
    labels: list[tuple[str, list[Any]]] = [
        (row[1], [colour, number] if numbered and number else [colour])
        for number, (row, colour) in enumerate(zip(rows, colours, strict=True))
    ]
    return labels if _VOC_VOID in colours else [*labels, ("ignore", [_VOC_VOID, 255])]


def _roboflow(file: Path) -> list[tuple[str, list[Any]]]:
    labels: list[tuple[str, list[Any]]] = []
    for line, cells in read_rows(file, ["pixelvalue"], example="Pixel Value,Class"):
        row = {column_key(heading): cell for heading, cell in cells.items()}
        value, name = row["pixelvalue"].removesuffix(".0"), row.get("class")
        if not (value.isdecimal() and name):
            raise ValueError(f"line {line} needs a whole number and a class, as in 1,blood")
        labels.append((name if int(value) else "background", [int(value)]))
    return labels


def _nnunet(file: Path) -> list[tuple[str, list[Any]]]:
    """Version 2 maps names to values, and version 1 values to names."""
    labels = read_json(file).get("labels")
    if not isinstance(labels, dict):
        return []
    if any(isinstance(value, list) for value in labels.values()):
        raise ValueError("its labels are regions, which may overlap. Give each label one value.")
    pairs = ((v, k) if k.isdecimal() else (k, v) for k, v in labels.items())
    return [(name if int(value) else "background", [int(value)]) for name, value in pairs]
