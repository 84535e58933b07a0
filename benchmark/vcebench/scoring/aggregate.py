"""From the scores of frames to the score of a set."""

import math
from collections.abc import Mapping, Sequence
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


def means_of(names: Sequence[str], scores: Columns) -> dict[str, float]:
    present = scores["true"] > 0
    if not (names and present.any()):
        return dict.fromkeys(names, math.nan)
    values, weight = (
        np.array([scores[name] for name in names])[:, present],
        weights(scores)[present],
    )
    return dict(zip(names, ((values * weight).sum(axis=1) / weight.sum()).tolist(), strict=True))


def aggregate(scores: Columns) -> dict[str, float]:
    """`scores` has a row per frame and class. A metric with no frames to cover is NaN."""
    present, marked = scores["true"] > 0, scores["predicted"] > 0
    means = means_of(MEANS, scores)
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
