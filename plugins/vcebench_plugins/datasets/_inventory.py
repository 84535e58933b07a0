"""Accounting for every file of a dataset: it is read, it is litter, or the user is told."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

import vcebench
from vcebench_plugins.datasets._names import split_named

_PAPERWORK = re.compile(r"(readme|licen[cs]e|citation)(\.\w+)*$|.*\.cache$", re.I)
_DOCUMENTS = {".txt", ".csv", ".tsv", ".xlsx", ".json", ".yaml", ".yml", ".md", ".pdf", ".py"}
_LIST_FOLDERS = ("splits", "split", "lists")


def every_file(folder: Path) -> list[Path]:
    return vcebench.find_files(folder, lambda path: not _PAPERWORK.match(path.name))


def unread_files(
    unread: Iterable[Path], homes: Collection[Path], roots: Collection[Path]
) -> tuple[list[str], list[str]]:
    """Problems and notes. `homes` hold frames or masks, so anything else there may be one too."""
    problems, others = [], []
    for path in unread:
        document = path.parent in roots and path.suffix.lower() in _DOCUMENTS
        if not path.exists():
            problems.append(f"{path}: this link leads nowhere. Mend it or delete it.")
        elif path.parent in homes and not document and not vcebench.is_image(path):
            problems.append(f"{path}: is of a kind that is not read here. Convert it or move it.")
        else:
            others.append(path)
    images = [path for path in others if vcebench.is_image(path)]
    rest = [path for path in others if not vcebench.is_image(path)]
    kinds = {"Images": images, "Other files": rest}
    return problems, [f"{k} not read: {len(v)}, such as {v[0]}." for k, v in kinds.items() if v]


def split_lists(root: Path) -> dict[str, list[Path]]:
    """Text files named after a side, such as `train.txt` or `val_ids.list`."""
    found = defaultdict(list)
    inner = (path for path in root.glob("*/") if path.name.lower() in _LIST_FOLDERS)
    for folder in (root, *sorted(inner), root / "ImageSets/Segmentation"):
        for path in sorted(folder.glob("[!.]*")):
            if path.suffix.lower() in (".txt", ".list", ".lst", ".csv"):
                sides = set(filter(None, map(split_named, re.split(r"[\W_]+", path.stem))))
                if len(sides) == 1:
                    found[str(sides.pop())].append(path)
    return dict(found)
