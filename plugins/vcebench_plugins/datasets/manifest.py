"""A table that lists the frames."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

import vcebench
from vcebench_plugins.datasets._columns import HEADINGS, Columns, choose_columns
from vcebench_plugins.datasets._names import name_within, plain, split_named
from vcebench_plugins.datasets._options import Classes, DrawnOn, Pattern, Threshold
from vcebench_plugins.datasets._reader import Reader
from vcebench_plugins.datasets._spreadsheet import Row, read_rows

_NEGATIVE = "negative"


def manifest(
    root: Path,
    classes: Classes = None,
    group_column: str | list[str] | None = None,
    group: Pattern = "subfolder",
    negatives: Path | None = None,
    unlabelled: Path | None = None,
    pool: NonNegativeInt | None = None,
    threshold: Threshold = None,
    drawn_on: DrawnOn = None,
    skip_columns: Sequence[str] = (),
) -> vcebench.Dataset:
    """A CSV file or workbook with the columns image, mask, group and split."""
    rows = read_rows(root, HEADINGS["image"])
    if not rows:
        raise vcebench.InputError(f"{root}: lists no frames under its header.")
    named = [group_column] if isinstance(group_column, str) else group_column or []
    columns = choose_columns(root, [row for _, row in rows], named, skip_columns)
    reader = Reader(root, group, negatives, unlabelled, pool, columns.problems, columns.notes)
    images = [_path(root, row[columns.roles["image"]] or "x") for _, row in rows]
    base = Path(os.path.commonpath([image.parent for image in images]))
    records, ties = [], []
    for (line, row), image in zip(rows, images, strict=True):
        if record := _record(reader, base, image, line, row, columns):
            records.append(record)
            spelt = {h: reader.spelt(plain(row[h]), record.split, h) for h in columns.groups}
            ties.append({f"'{heading}'": name for heading, name in spelt.items()})
            if record.group and not (named and group == "subfolder"):
                ties[-1]["the subfolders" if group == "subfolder" else "'group:'"] = record.group
    groups = _bound(ties, reader)
    records = [replace(r, group=name) for r, name in zip(records, groups, strict=True)]
    masks = {record.mask for record in records if isinstance(record.mask, Path)}
    beside = {path for home in {image.parent for image in images} for path in home.glob("*")}
    if unlisted := sorted(filter(vcebench.is_image, beside - {*images, *masks})):
        reader.notes.append(f"Images not listed: {len(unlisted)}, such as {unlisted[0]}.")
    return reader.dataset(records, vcebench.class_names(classes), classes, threshold, drawn_on)


def _bound(ties: list[dict[str, str]], reader: Reader) -> list[str | None]:
    """One group for all the frames that a shared patient, video or folder connects."""
    leaders: dict[tuple[int, str], tuple[int, str]] = {}

    def leader(key: tuple[int, str]) -> tuple[int, str]:
        while leaders.setdefault(key, key) != key:
            leaders[key] = leaders[leaders[key]]
            key = leaders[key]
        return key

    keys = [list(enumerate(tie.values())) for tie in ties]
    for own in keys:
        roots = set(map(leader, own))
        leaders.update(dict.fromkeys(roots, min(roots, default=(0, ""))))
    reader.aliases = {key[1]: leader(key)[1] for key in sorted(leaders, reverse=True)}
    groups = [leader(own[0])[1] if own else None for own in keys]
    sources = max(ties, key=len, default={})
    counts = {source: len({tie.get(source) for tie in ties}) for source in sources}
    if len(counts) > 1 and len(set(groups)) < next(iter(counts.values())):
        reader.notes.append(
            f"Frames are grouped by {' and '.join(f'{s} ({n})' for s, n in counts.items())} "
            f"at once, which leaves {len(set(groups))}. If one of these is no patient or video, "
            "name the columns that are in 'group_column:'."
        )
    return groups


def _record(
    reader: Reader, base: Path, image: Path, line: int, cells: Row, columns: Columns
) -> vcebench.Record | None:
    row = {role: cells[heading] for role, heading in columns.roles.items()}
    split = split_named(row.get("split", ""))
    mask: Any = _path(reader.root, row["mask"]) if row["mask"] else None
    mask = vcebench.NO_FOREGROUND if row["mask"].lower() == _NEGATIVE else mask
    problems = []
    if not image.is_file():
        problems.append(f"there is no image file '{row['image']}'.")
    if isinstance(mask, Path) and not mask.is_file():
        fix = f"Leave the field blank for unlabelled, or write '{_NEGATIVE}'."
        problems.append(f"there is no mask file '{row['mask']}'. {fix}")
    for heading in (heading for heading in columns.groups if not plain(cells[heading])):
        problems.append(f"the {heading} is blank, though other rows have one. Fill it in.")
    if row.get("split") and not split and (mask or not row["split"].lower().startswith("unlabel")):
        problems.append(f"'{row['split']}' is not a split. Write train, val or test.")
    reader.problems += [f"{reader.root}:{line}: {problem}" for problem in problems]
    if problems:
        return None
    name = name_within(image, base)
    record = reader.record(name, image, mask)
    return replace(
        record, id=row.get("id") or name, split=split if "split" in row else record.split
    )


def _path(root: Path, written: str) -> Path:
    """A Mac spells an accented letter as two characters, and Windows as one."""
    text = written.replace("\\", "/")
    spellings = dict.fromkeys([text, *(unicodedata.normalize(f, text) for f in ("NFC", "NFD"))])
    paths = [Path(os.path.normpath(root.parent / spelling)) for spelling in spellings]
    return next(filter(Path.is_file, paths), paths[0])


def recognises(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt", ".list", ".xlsx")


@vcebench.hookimpl
def vcebench_datasets() -> list[vcebench.DatasetSpec]:
    return [vcebench.DatasetSpec("manifest", manifest, recognises=recognises)]
