"""A record's mask as class indices, lying as its frame does."""

from pathlib import Path

import numpy as np

from vcebench.data.records import Dataset, Lazy, Negative, Record
from vcebench.errors import InputError
from vcebench.media.classes import IGNORE
from vcebench.media.images import Pixels, turned
from vcebench.media.mask_files import MaskFile
from vcebench.media.masks import MaskRule

_INDICES = {str(index): [index] for index in range(1, IGNORE)} | {"ignore": [IGNORE]}


def mask_of(
    record: Record, dataset: Dataset, shape: tuple[int, int], orientation: int
) -> tuple[Pixels | None, str]:
    """The mask and its file's ink. `shape` is the upright frame's, or (0, 0) if it was not read."""
    source = record.mask
    if source is None or shape == (0, 0):
        return None, ""
    if isinstance(source, Negative):
        return np.zeros(shape, np.uint8), ""
    if isinstance(source, Path | tuple):
        rule = MaskRule(dataset.mask_values if dataset.classes else _INDICES, dataset.threshold)
        masks, inks = [], set()
        for file in map(MaskFile, source if isinstance(source, tuple) else [source]):
            mask, ink = rule.read(file)
            drawn_on = "upright" if file.turned else dataset.drawn_on
            masks.append(_aligned(mask, shape, orientation, drawn_on, file.path))
            inks |= {ink} - {""}
        if len(inks) > 1:
            raise InputError(
                f"{file.path}: the masks of this frame differ in value. Name each, as in "
                f"classes: {{blood: [{', '.join(sorted(inks))}]}}"
            )
        return np.max(masks, axis=0), "".join(inks)
    given = source.read() if isinstance(source, Lazy) else source
    place = source.source if isinstance(source, Lazy) else f"frame '{record.id}'"
    mask = given.astype(np.uint8)
    beyond = (mask > (len(dataset.classes) or IGNORE)) & (mask != IGNORE)
    # A 0/255 array would otherwise pass as a mask with nothing in it.
    only_ignored = not isinstance(source, Lazy) and np.array_equal(np.unique(mask), [0, IGNORE])
    if beyond.any() or not np.array_equal(mask, given) or mask.ndim != 2 or only_ignored:
        raise InputError(f"{place}: a mask must hold class indices, 0 to {len(dataset.classes)}.")
    return _aligned(mask, shape, orientation, dataset.drawn_on or "upright", place), ""


def _aligned(
    mask: Pixels, shape: tuple[int, int], orientation: int, drawn_on: str | None, place: object
) -> Pixels:
    """Some tools show a photo as its EXIF tag turns it, and others as it is stored."""
    if orientation != 1:
        other = turned(mask, orientation)
        if other.shape != mask.shape:
            drawn_on = "stored" if other.shape == shape else "upright"
        if drawn_on is None and not np.array_equal(mask, other):
            raise InputError(
                f"{place}: its image has an EXIF rotation, and this mask fits it either way. Set "
                "drawn_on: upright if your tool turned the image, or drawn_on: stored if not."
            )
        mask = other if drawn_on == "stored" else mask
    if mask.shape != shape:
        sizes = [" x ".join(map(str, sides[::-1])) for sides in (mask.shape, shape)]
        raise InputError(
            f"{place}: the mask is {sizes[0]} but its image is {sizes[1]}. "
            "Masks are never resized: export it at the image's size."
        )
    return mask
