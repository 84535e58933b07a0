"""From the scores of frames to the score of a set."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vcebench.suite.metrics import MEANS

SCORING_RULES = 1
"""Raised whenever a metric's meaning changes, so that old and new rows are not ranked together."""

Columns = Mapping[str, NDArray[Any]]


def weights(scores: Columns) -> NDArray[np.float64]:
    """Each row's share in a mean: over the frames that show a class, then over classes."""
    present, classes = scores["true"] > 0, scores["class"].astype(int)
    frames = np.bincount(classes, weights=present)
    return np.asarray(present / np.maximum(frames[classes] * np.count_nonzero(frames), 1))


def mean_of(values: NDArray[Any], scores: Columns) -> float:
    """`values` has one for each row of `scores`."""
    present = scores["true"] > 0
    if not present.any():
        return math.nan
    return float(np.average(values[present], weights=weights(scores)[present]))


def aggregate(scores: Columns) -> dict[str, float]:
    """`scores` has a row per frame and class. A metric with no frames to cover is NaN."""
    present, marked = scores["true"] > 0, scores["predicted"] > 0
    means = {name: mean_of(scores[name], scores) for name in MEANS}
    classes = scores["class"].astype(int)
    overlap = np.bincount(classes, scores["overlap"])
    total = np.bincount(classes, scores["true"] + scores["predicted"])
    pooled = 2 * overlap[total > 0] / total[total > 0]
    return means | {
        "missed": int((present & ~marked).sum()),
        "false_alarm_rate": math.nan if present.all() else float(marked[~present].mean()),
        "pooled_dice": float(pooled.mean()) if len(pooled) else math.nan,
    }


def as_columns(rows: list[dict[str, Any]]) -> dict[str, NDArray[Any]]:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
