"""A CSV that lists the frames."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

import vcebench
from vcebench_plugins.datasets._names import name_within, plain, split_named
from vcebench_plugins.datasets._reader import Classes, GroupRule, Reader
from vcebench_plugins.datasets._spreadsheet import column_key, read_rows

_FILE = ("", "s", "path", "file", "filename", "name")
# Each role's usual headings. Groups go from the widest, since that one is the safest.
_COLUMNS = {
    "image": [word + end for word in ("image", "img", "frame", "file") for end in _FILE] + ["path"],
    "mask": [
        word + end for word in ("mask", "annotation", "groundtruth", "gt", "label") for end in _FILE
    ],
    "group": [
        w + end
        for w in ("group", "patient", "subject", "case", "video", "clip")
        for end in ("", "id", "no", "nr", "number", "code", "name")
    ],
    "split": ["split", "set", "subset", "partition"],
    "id": ["id", "frameid", "imageid"],
}
_NEGATIVE = "negative"


def manifest(
    root: Path,
    classes: Classes = None,
    group_column: str | None = None,
    group: GroupRule = "none",
    negatives: Path | None = None,
    unlabelled: Path | None = None,
    pool: NonNegativeInt | None = None,
) -> vcebench.Dataset:
    """A CSV file with the columns image, mask, group and split."""
    rows = read_rows(root, _COLUMNS["image"])
    if not rows:
        raise vcebench.InputError(f"{root}: lists no frames under its header.")
    columns = _choose_columns(root, rows[0][1], group_column)
    if "group" in columns and (
        group != "none" or not any(row[columns["group"]] for _, row in rows)
    ):
        del columns["group"]
    # The pool has no column to give its groups, so its folders do.
    reader = Reader("subfolder" if "group" in columns else group, negatives, unlabelled, pool)
    fields = [(line, {role: row[name] for role, name in columns.items()}) for line, row in rows]
    base = Path(os.path.commonpath([_path(root, row["image"] or "x").parent for _, row in fields]))
    records = [_record(reader, root, base, line, row) for line, row in fields]
    caveats = []
    if "group" not in columns and group == "none" and set(rows[0][1]) - {"", *columns.values()}:
        caveats.append("Some columns were not read. If one names the patient, set 'group_column:'.")
    return reader.dataset(
        list(filter(None, records)), vcebench.class_names(classes), classes, caveats
    )


def _choose_columns(
    root: Path, header: Collection[str], group_column: str | None
) -> dict[str, str]:
    wanted = _COLUMNS | ({"group": [column_key(group_column)]} if group_column else {})
    found = {role: [name for name in names if name in header] for role, names in wanted.items()}
    for role, name in (("mask", "mask"), ("group", group_column)):
        if name and not found[role]:
            raise vcebench.InputError(f"{root}: has no column '{name}', only: {', '.join(header)}.")
    return {role: names[0] for role, names in found.items() if names}


def _record(
    reader: Reader, root: Path, base: Path, line: int, row: dict[str, str]
) -> vcebench.Record | None:
    image, split = _path(root, row["image"]), split_named(row.get("split", ""))
    mask: Any = _path(root, row["mask"]) if row["mask"] else None
    mask = vcebench.NO_FOREGROUND if row["mask"].lower() == _NEGATIVE else mask
    problems = []
    if not image.is_file():
        problems.append(f"there is no image file '{row['image']}'.")
    if isinstance(mask, Path) and not mask.is_file():
        fix = f"Leave the field blank for unlabelled, or write '{_NEGATIVE}'."
        problems.append(f"there is no mask file '{row['mask']}'. {fix}")
    if row.get("group") == "":
        problems.append("the group is blank, though other rows have one. Fill it in.")
    if row.get("split") and not split and (mask or not row["split"].lower().startswith("unlabel")):
        problems.append(f"'{row['split']}' is not a split. Write train, val or test.")
    reader.problems += [f"{root}:{line}: {problem}" for problem in problems]
    if problems:
        return None
    name = name_within(image, base)
    record = reader.record(name, image, mask, plain(row.get("group", "")))
    return replace(
        record, id=row.get("id") or name, split=split if "split" in row else record.split
    )


def _path(root: Path, written: str) -> Path:
    return Path(os.path.normpath(root.parent / written.replace("\\", "/")))


def recognises(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt")


@vcebench.hookimpl
def vcebench_datasets() -> list[vcebench.DatasetSpec]:
    return [vcebench.DatasetSpec("manifest", manifest, recognises=recognises)]
