"""Annotations in COCO's format."""

import functools
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt

import vcebench
from vcebench_plugins.datasets import _annotations as annotations
from vcebench_plugins.datasets._names import name_within, split_named
from vcebench_plugins.datasets._reader import Classes, GroupRule, Reader

Regions = list[tuple[str, Any]]


def coco(
    root: Path,
    images: Path | None = None,
    classes: Classes = None,
    unannotated: Literal["unlabelled", "negative"] = "unlabelled",
    group_column: str | None = None,
    group: GroupRule = "subfolder",
    negatives: Path | None = None,
    unlabelled: Path | None = None,
    pool: NonNegativeInt | None = None,
) -> vcebench.Dataset:
    """COCO polygons and RLE: one JSON file, or a folder with one per split."""
    reader = Reader(group, negatives, unlabelled, pool)
    base = images or (root if root.is_dir() else root.parent)
    finder = annotations.ImageFinder(reader.files(base), base)
    labels: dict[str, Path] = {}
    indices: dict[str, int] = {}
    records = []
    for file in annotations.json_files(root):
        with annotations.blaming(file):
            listed = _images_and_regions(annotations.read_json(file))
        split = next(filter(None, map(split_named, re.split(r"[\W_]", file.stem))), None)
        for entry, regions in listed:
            try:
                with annotations.blaming(file):
                    image = finder.find(entry["file_name"], file)
                    own_group = annotations.label_key(entry[group_column]) if group_column else None
            except vcebench.InputError as error:
                reader.problems.append(str(error))
                continue
            labels |= {label: file for label, _ in regions if label not in labels}
            drawn = vcebench.Lazy(functools.partial(_mask, file, entry, regions, indices), file)
            mask = drawn if regions or unannotated == "negative" else None
            name = name_within(image, base) if image.is_relative_to(base) else image.stem
            record = reader.record(name, image, mask, own_group)
            records.append(
                replace(record, split=record.split or split) if root.is_dir() else record
            )
    names, found = annotations.class_indices(labels, classes, reader.problems)
    indices.update(found)
    return reader.dataset(records, names)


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
        height, width = int(entry["height"]), int(entry["width"])
        vcebench.check_size(width, height)
        mask = np.zeros((height, width), np.uint8)
        for label, outline in regions:
            try:
                mask[_region(outline, width, height)] = indices[label]
            except ValueError as error:
                raise ValueError(f"in '{entry['file_name']}', {error}") from error
        return mask


def _region(outline: Any, width: int, height: int) -> NDArray[np.bool_]:
    from pycocotools import mask as rle

    if not outline:
        raise ValueError("an annotation has a box but no outline. Export segmentations.")
    if isinstance(outline, list):
        polygons = [annotations.checked_points(part, width, height) for part in outline]
        if min(map(len, polygons)) < 3:
            raise ValueError("a polygon has under three points.")
        encoded = rle.merge(rle.frPyObjects([p.ravel().tolist() for p in polygons], height, width))
    elif list(outline["size"]) != [height, width]:
        raise ValueError("a run-length mask has another size than its image.")
    elif isinstance(outline["counts"], list):
        if sum(outline["counts"]) != height * width:
            raise ValueError("a run-length mask does not cover its image.")
        encoded = rle.frPyObjects(outline, height, width)
    else:
        encoded = outline
    return np.asarray(rle.decode(encoded), bool)


@vcebench.hookimpl
def vcebench_datasets() -> list[vcebench.DatasetSpec]:
    recognises = functools.partial(annotations.any_json_has, key="categories")
    return [vcebench.DatasetSpec("coco", coco, recognises=recognises)]
