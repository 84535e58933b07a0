"""Scoring a folder of masks that any tool predicted."""

from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from vcebench.errors import InputError, refuse
from vcebench.files import PathLike
from vcebench.media.classes import MaskValues, class_names, parse_classes
from vcebench.media.images import Pixels
from vcebench.media.listing import find_files
from vcebench.media.masks import read_mask
from vcebench.media.pairing import pair_by_name
from vcebench.scoring.aggregate import aggregate, as_columns
from vcebench.scoring.metrics import frame_scores


def score(predictions: PathLike, truth: PathLike, *, classes: object = None) -> dict[str, float]:
    """Score two folders of masks, or two files. Every true mask needs its prediction.

    `classes` maps each class's name to its values in the masks, as in a suite.
    """
    values = parse_classes(classes)
    count = 1 + len(class_names(values))
    truths = named_masks(Path(truth))
    if Path(predictions).is_file() and Path(truth).is_file():
        files = dict.fromkeys(truths, Path(predictions))
    else:
        files = predictions_for(truths, Path(predictions))
    rows: list[dict[str, Any]] = []
    for name, path in truths.items():
        true = read_mask(path, values)
        rows += frame_scores(read_prediction(files[name], true, values), true, count)
    return {"frames": len(truths), **aggregate(as_columns(rows))}


def named_masks(source: Path) -> dict[str, Path]:
    if source.is_file():
        return {source.stem: source}
    named: dict[str, Path] = {}
    for path in find_files(source):
        name = unquote(path.relative_to(source).with_suffix("").as_posix())
        if named.setdefault(name, path) != path:
            raise InputError(f"{named[name]} and {path} are masks of one frame. Remove one.")
    if not named:
        raise InputError(f"{source}: there are no PNG, JPEG, BMP or TIFF masks here.")
    return named


def predictions_for(names: Collection[str], folder: Path) -> dict[str, Path]:
    available = named_masks(folder)
    paired = {name: available[mask] for mask, name in pair_by_name(names, available).items()}
    refuse(
        [
            f"{folder}: has no prediction for '{name}'. If nothing was found, add an empty mask."
            for name in names
            if name not in paired
        ]
    )
    return paired


def read_prediction(path: Path, truth: Pixels, values: MaskValues | None) -> Pixels:
    mask = read_mask(path, values)
    if mask.shape != truth.shape:
        raise InputError(
            f"{path}: is {mask.shape[1]} x {mask.shape[0]} but its true mask is "
            f"{truth.shape[1]} x {truth.shape[0]}. Masks are never resized: save it at that size."
        )
    return mask
