"""What COCO and YOLO share: polygons that fill pixels as pycocotools does, and bare frames."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import vcebench
from vcebench_plugins.datasets._annotations import checked_points
from vcebench_plugins.datasets._reader import Reader

Regions = list[tuple[str, Any]]
Unannotated = Literal["unlabelled", "negative"] | None


def with_unannotated(
    records: list[vcebench.Record], unannotated: Unannotated, reader: Reader
) -> list[vcebench.Record]:
    """These formats cannot tell a frame that shows nothing from one that nobody looked at."""
    bare = [record for record in records if record.mask is None]
    if unannotated == "negative":
        return [replace(r, mask=vcebench.NO_FOREGROUND) if r.mask is None else r for r in records]
    if bare and unannotated is None:
        held_out = any(record.split in ("val", "test") for record in bare)
        (reader.problems if held_out or reader.lists.keys() - {"train"} else reader.notes).append(
            f"Frames with no annotation: {len(bare)} of {len(records)}, such as '{bare[0].id}'. "
            "Set unannotated: negative if they show nothing, so that they are scored. With "
            "unannotated: unlabelled they are only ever trained on, without masks."
        )
    return records


def draw_regions(
    regions: Regions, width: int, height: int, indices: Mapping[str, int]
) -> NDArray[np.uint8]:
    """A dropped label is not drawn at all."""
    vcebench.check_size(width, height)
    mask = np.zeros((height, width), np.uint8)
    for label, outline in regions:
        if index := indices.get(label):
            mask[_region(outline, width, height)] = index
    return mask


def _region(outline: Any, width: int, height: int) -> NDArray[np.bool_]:
    from pycocotools import mask as rle

    if not outline:
        raise ValueError("an annotation has a box but no outline. Export segmentations.")
    if isinstance(outline, list):
        parts = outline if isinstance(outline[0], list) else [outline]  # One may be left flat.
        polygons = [checked_points(part, width, height) for part in parts]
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
