"""The scores of one frame, at its mask's own resolution."""

import math
from typing import Any

import numpy as np
from medpy.metric.binary import __surface_distances as surface_distances
from numpy.typing import NDArray

from vcebench.media.classes import IGNORE
from vcebench.media.images import Pixels
from vcebench.suite.metrics import MEANS

Binary = NDArray[np.bool_]


def frame_scores(predicted: Pixels, truth: Pixels, classes: int) -> list[dict[str, Any]]:
    """A row per foreground class. What is predicted on ignored pixels does not count."""
    counted = truth != IGNORE
    ignored = truth.size - int(np.count_nonzero(counted))
    return [
        {"class": index, **binary_scores((predicted == index) & counted, truth == index, ignored)}
        for index in range(1, classes)
    ]


def binary_scores(predicted: Binary, truth: Binary, ignored: int = 0) -> dict[str, float]:
    """`ignored` pixels are false in both masks, and are not background either."""
    pixels = truth.size - ignored
    marked, true, both = (int(np.count_nonzero(m)) for m in (predicted, truth, predicted & truth))
    counts = {"pixels": pixels, "true": true, "predicted": marked, "overlap": both}
    if not true:
        return dict.fromkeys(MEANS, math.nan) | counts
    either = marked + true - both
    background_iou = (pixels - either) / (pixels - both) if both < pixels else 1.0
    return {
        "dice": 2 * both / (marked + true),
        "iou": both / either,
        "miou": (both / either + background_iou) / 2,
        "sensitivity": both / true,
        "precision": both / marked if marked else 0.0,
        **_distances(predicted, truth),
        **counts,
    }


def _distances(predicted: Binary, truth: Binary) -> dict[str, float]:
    """medpy's `hd`, `hd95` and `assd`, from two distance transforms instead of six."""
    if not predicted.any():
        diagonal = math.hypot(truth.shape[0] - 1, truth.shape[1] - 1)
        return dict.fromkeys(("hd", "hd95", "assd"), diagonal)
    either = predicted | truth
    rows, columns = np.flatnonzero(either.any(axis=1)), np.flatnonzero(either.any(axis=0))
    joint_box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    first, second = _outline(predicted[joint_box]), _outline(truth[joint_box])
    both_ways = np.concatenate([surface_distances(first, second), surface_distances(second, first)])
    return {
        "hd": float(both_ways.max()),
        "hd95": float(np.percentile(both_ways, 95)),
        "assd": float(both_ways.mean()),
    }


def _outline(mask: Binary) -> Binary:
    """An outline is its own surface, and medpy erodes it sooner than a filled shape."""
    outline = mask.copy()
    outline[1:-1, 1:-1] &= ~(mask[:-2, 1:-1] & mask[2:, 1:-1] & mask[1:-1, :-2] & mask[1:-1, 2:])
    return outline
