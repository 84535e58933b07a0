"""Images and mask files, as people keep them and as annotation tools export them."""

import re
from collections import defaultdict
from pathlib import Path

from pydantic import NonNegativeInt

import vcebench
from vcebench_plugins.datasets._annotations import any_json_has
from vcebench_plugins.datasets._label_maps import label_map, renamed
from vcebench_plugins.datasets._layouts import INDEX_FOLDERS, Placed, placed
from vcebench_plugins.datasets._names import name_within
from vcebench_plugins.datasets._options import Classes, DrawnOn, Pattern, Threshold
from vcebench_plugins.datasets._reader import Reader


def folder(
    root: Path,
    images: Path | None = None,
    masks: Path | None = None,
    classes: Classes = None,
    group: Pattern = "subfolder",
    negatives: Path | None = None,
    unlabelled: Path | None = None,
    pool: NonNegativeInt | None = None,
    threshold: Threshold = None,
    drawn_on: DrawnOn = None,
    pair_by: Pattern | None = None,
) -> vcebench.Dataset:
    """Image and mask files paired by name: yours, or CVAT's, Roboflow's, nnU-Net's or mmseg's."""
    reader = Reader(root, group, negatives, unlabelled, pool)
    listed = sorted(root.glob("*.*")) if images and masks else reader.files(root)
    found = [] if images and masks else placed(listed, root)
    frames = _named(reader, found, "images", images, other=masks)
    drawn = _named(reader, found, "masks", masks, other=images)
    if task := next((p for p in drawn.values() if re.match(r"task-\d+-annotation-", p.name)), None):
        raise vcebench.InputError(
            f"{task}: Label Studio names its brush masks after task ids, which do not say what "
            "image they belong to. Export as 'Brush labels to COCO' instead."
        )
    masks_of = _paired(reader, frames, drawn, pair_by)
    records = []
    for name, path in frames.items():
        own = masks_of[name]
        records.append(reader.record(name, path, tuple(own) if own[1:] else next(iter(own), None)))
    stated, stating = label_map(listed)
    reader.used(stating)
    values = renamed(classes, stated) if classes and stated else classes or stated
    indexed = any(file.folder in INDEX_FOLDERS for file in found) and threshold is None
    names = [] if indexed and not values and not masks else vcebench.class_names(values)
    return reader.dataset(records, names, values, threshold, drawn_on)


def _named(
    reader: Reader, found: list[Placed], role: str, given: Path | None, other: Path | None
) -> dict[str, Path]:
    files = [(file.name, file.path) for file in found if file.role == role]
    if given:
        files = [(name_within(path, given), path) for path in reader.files(given)]
    if other and other != given and other.is_relative_to(given or reader.root):
        files = [(name, path) for name, path in files if not path.is_relative_to(other)]
    reader.homes |= {path.parent for _, path in files}
    named: dict[str, Path] = {}
    for name, path in files:
        if vcebench.is_image(path) and named.setdefault(name, path) != path:
            reader.problems.append(
                f"{named[name]} and {path} are both '{name}'. Set '{role}:' to one folder, "
                "or name them apart."
            )
    reader.used(path for _, path in files if vcebench.is_image(path))
    if not named:
        reader.problems.append(
            f"{given or reader.root}: found no {role}. Put them in '{role}/', or set '{role}:'."
        )
    return named


def _paired(
    reader: Reader, frames: dict[str, Path], drawn: dict[str, Path], pair_by: str | None
) -> dict[str, list[Path]]:
    """Each frame's masks."""
    if pair_by is None:
        pairs = vcebench.pair_by_name(frames, drawn)
        reader.notes += vcebench.pairing_notes(pairs)
    else:
        owners = defaultdict(list)
        for name in frames:
            owners[_part(name, pair_by)].append(name)
        fitting = {mask: owners[_part(mask, pair_by)] for mask in drawn}
        pairs = {mask: names[0] for mask, names in fitting.items() if len(names) == 1}
    masks_of = defaultdict(list)
    for name, path in drawn.items():
        if name in pairs:
            masks_of[pairs[name]].append(path)
        else:
            reader.problems.append(
                f"{path}: this mask has no image of a matching name, or shares it with another "
                "file. If only a part of the names agrees, set 'pair_by:' to a pattern for it."
            )
    if several := [name for name, paths in masks_of.items() if paths[1:]]:
        reader.notes.append(
            f"Frames that take the union of several masks: {len(several)}, such as '{several[0]}'."
        )
    return masks_of


def _part(name: str, pattern: str) -> tuple[str, str]:
    subfolder, _, stem = name.rpartition("/")
    match = re.search(pattern, stem)
    return subfolder, match[1 if match.lastindex else 0] if match else stem


def recognises(path: Path) -> bool:
    folders = {f.folder for f in placed(vcebench.find_files(path), path) if f.role == "masks"}
    # LabelMe draws its files into Pascal VOC's layout. The files themselves come first.
    return bool(folders - {"segmentationclass", ""}) or (
        bool(folders) and not any(any_json_has(path, key) for key in ("shapes", "categories"))
    )


@vcebench.hookimpl
def vcebench_datasets() -> list[vcebench.DatasetSpec]:
    return [vcebench.DatasetSpec("folder", folder, recognises=recognises)]
