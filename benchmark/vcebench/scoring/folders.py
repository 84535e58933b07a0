"""Scoring a folder of masks that any tool predicted."""

from pathlib import Path
from typing import Any

from vcebench.errors import InputError, refuse
from vcebench.files import PathLike
from vcebench.media.classes import class_names, parse_classes
from vcebench.media.images import Pixels
from vcebench.media.mask_files import MaskFile
from vcebench.media.mask_questions import as_flag, fills_rim, inverted, mixed_inks
from vcebench.media.masks import MaskRule
from vcebench.scoring.aggregate import aggregate, as_columns
from vcebench.scoring.metrics import frame_scores
from vcebench.scoring.predictions import Predictions, named_masks


def score(
    predictions: PathLike,
    truth: PathLike,
    *,
    classes: object = None,
    threshold: float | None = None,
    only_predicted: bool = False,
) -> dict[str, float]:
    """Score two folders of masks, or two files.

    `classes` maps each class's name to its values in the masks, as in a suite. `threshold` cuts
    the predictions at that share of their full scale; probability maps are cut at 0.5 by default.
    Every true mask needs its prediction, unless `only_predicted`.
    """
    rule = MaskRule(parse_classes(classes), threshold, as_flag)
    truths = named_masks(Path(truth))
    if Path(predictions).is_file() and Path(truth).is_file():
        truths = {Path(predictions).stem: Path(truth)}
    predicted = Predictions(Path(predictions), truths, rule, only_predicted)
    rows: list[dict[str, Any]] = []
    inks, filling_rim, marked = {}, [], 0
    for name in predicted.names:
        true, ink = _read_truth(MaskFile(truths[name]), rule)
        inks[ink], marked = str(truths[name]), marked + bool(true.any())
        filling_rim += [name] if fills_rim(true) and not rule.values else []
        rows += frame_scores(predicted.read(name, true), true, 1 + len(class_names(rule.values)))
    # A prediction may use 1 or 255 for any one true value, but not another class's index or colour.
    both = {ink: path for ink, path in (inks | predicted.inks).items() if _may_be_a_class(ink)}
    refuse(list(mixed_inks(both, as_flag)) or list(mixed_inks(inks, as_flag)))
    refuse(list(inverted(filling_rim, marked, max(inks), as_flag)))
    predicted.finish()
    return {"frames": len(predicted.names), **aggregate(as_columns(rows))}


def _read_truth(file: MaskFile, rule: MaskRule) -> tuple[Pixels, str]:
    """The threshold is the predictions'. It cuts a true mask only where nothing else reads it."""
    try:
        return MaskRule(rule.values, None, as_flag).read(file)
    except InputError:
        if rule.threshold is None:
            raise
        return rule.read(file)


def _may_be_a_class(ink: str) -> bool:
    return "#" in ink or (ink.isdecimal() and int(ink) < 64)
