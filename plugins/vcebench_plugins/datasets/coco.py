"""Annotations in COCO's format."""

import functools
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from pydantic import NonNegativeInt

import vcebench
from vcebench_plugins.datasets import _annotations as annotations
from vcebench_plugins.datasets._names import name_within, split_named
from vcebench_plugins.datasets._options import Classes, Pattern
from vcebench_plugins.datasets._reader import Reader
from vcebench_plugins.datasets._regions import Regions, Unannotated, draw_regions, with_unannotated


def coco(
    root: Path,
    images: Path | None = None,
    classes: Classes = None,
    unannotated: Unannotated = None,
    group_column: str | None = None,
    group: Pattern = "subfolder",
    negatives: Path | None = None,
    unlabelled: Path | None = None,
    pool: NonNegativeInt | None = None,
) -> vcebench.Dataset:
    """COCO polygons and RLE: one JSON file, or a folder with one per split."""
    reader = Reader(root, group, negatives, unlabelled, pool)
    base = images or (root if root.is_dir() else root.parent)
    finder = annotations.ImageFinder(filter(vcebench.is_image, reader.files(base)), base)
    labels: dict[str, Path] = {}
    indices: dict[str, int] = {}
    records = []
    reader.used(annotations.json_files(base))
    for file in annotations.json_files(root):
        with annotations.blaming(file):
            listed = _images_and_regions(annotations.read_json(file))
        sides = set(map(split_named, re.split(r"[\W_]", file.stem))) - {None}
        if listed and len(sides) > 1 and root.is_dir():
            reader.problems.append(f"{file}: its name holds several splits. Keep one, or none.")
        split = next(iter(sides), None)
        for entry, regions in listed:
            try:
                with annotations.blaming(file):
                    image = finder.find(entry["file_name"] or "", file)
                    own_group = annotations.label_key(entry[group_column]) if group_column else None
            except vcebench.InputError as error:
                reader.problems.append(str(error))
                continue
            labels |= {label: file for label, _ in regions if label not in labels}
            drawn = vcebench.Lazy(functools.partial(_mask, file, entry, regions, indices), file)
            mask = drawn if regions else None
            name = name_within(image, base) if image.is_relative_to(base) else image.stem
            record = reader.record(name, image, mask, own_group)
            records.append(
                replace(record, split=record.split or split) if root.is_dir() else record
            )
    names, found = annotations.class_indices(labels, classes, reader.problems)
    indices.update(found)
    return reader.dataset(with_unannotated(records, unannotated, reader), names)


def _images_and_regions(content: dict[str, Any]) -> list[tuple[dict[str, Any], Regions]]:
    if "categories" not in content:
        return []
    names = {str(kind["id"]): annotations.label_key(kind["name"]) for kind in content["categories"]}
    entries = {str(entry["id"]): entry for entry in content["images"]}
    if len(entries) < len(content["images"]):
        raise ValueError("two images have the same id.")
    regions = defaultdict(list)
    for note in content.get("annotations", []):
        image, kind = str(note["image_id"]), str(note["category_id"])
        if image not in entries or kind not in names:
            raise ValueError(f"an annotation has the unknown image {image} or category {kind}.")
        regions[image].append((names[kind], note.get("segmentation")))
    return [(entry, regions[key]) for key, entry in entries.items()]


def _mask(
    file: Path, entry: dict[str, Any], regions: Regions, indices: dict[str, int]
) -> NDArray[Any]:
    with annotations.blaming(file):
        try:
            return draw_regions(regions, int(entry["width"]), int(entry["height"]), indices)
        except ValueError as error:
            raise ValueError(f"in '{entry['file_name']}', {error}") from error


@vcebench.hookimpl
def vcebench_datasets() -> list[vcebench.DatasetSpec]:
    recognises = functools.partial(annotations.any_json_has, key="categories")
    return [vcebench.DatasetSpec("coco", coco, recognises=recognises)]
