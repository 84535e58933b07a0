"""The scores of one frame or volume, at its mask's own resolution."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vcebench.media.classes import IGNORE
from vcebench.media.images import Pixels
from vcebench.suite.metrics import MEANS

Binary = NDArray[np.bool_]


def frame_scores(
    predicted: Pixels, truth: Pixels, classes: int, distances: bool = True
) -> list[dict[str, Any]]:
    """A row per foreground class. What is predicted on ignored pixels does not count."""
    counted = truth != IGNORE
    ignored = truth.size - int(np.count_nonzero(counted))
    return [
        {"class": index}
        | binary_scores((predicted == index) & counted, truth == index, ignored, distances)
        for index in range(1, classes)
    ]


def binary_scores(
    predicted: Binary, truth: Binary, ignored: int = 0, distances: bool = True
) -> dict[str, float]:
    """`ignored` pixels are false in both masks, and are not background either."""
    pixels = truth.size - ignored
    marked, true, both = (int(np.count_nonzero(m)) for m in (predicted, truth, predicted & truth))
    counts = {"pixels": pixels, "true": true, "predicted": marked, "overlap": both}
    if not true:
        return dict.fromkeys(MEANS, math.nan) | counts
    either = marked + true - both
    background_iou = (pixels - either) / (pixels - both) if both < pixels else 1.0
    return dict.fromkeys(MEANS, math.nan) | {
        "dice": 2 * both / (marked + true),
        "iou": both / either,
        "miou": (both / either + background_iou) / 2,
        "sensitivity": both / true,
        "precision": both / marked if marked else 0.0,
        **(_distances(predicted, truth) if distances else {}),
        **counts,
    }


def _distances(predicted: Binary, truth: Binary) -> dict[str, float]:
    """medpy's `hd`, `hd95` and `assd`, from two distance transforms instead of six."""
    # It takes most of a second to import, which a first step should not wait for.
    from medpy.metric.binary import __surface_distances as surface_distances

    if not predicted.any():
        diagonal = math.hypot(*(side - 1 for side in truth.shape))
        return dict.fromkeys(("hd", "hd95", "assd"), diagonal)
    either, axes = predicted | truth, range(truth.ndim)
    spans = (np.flatnonzero(either.any(tuple(a for a in axes if a != axis))) for axis in axes)
    joint_box = tuple(slice(span[0], span[-1] + 1) for span in spans)
    first, second = _outline(predicted[joint_box]), _outline(truth[joint_box])
    both_ways = np.concatenate([surface_distances(first, second), surface_distances(second, first)])
    return {
        "hd": float(both_ways.max()),
        "hd95": float(np.percentile(both_ways, 95)),
        "assd": float(both_ways.mean()),
    }


def _outline(mask: Binary) -> Binary:
    """An outline is its own surface, and medpy erodes it sooner than a filled shape."""
    outline, inner = mask.copy(), (slice(1, -1),) * mask.ndim
    neighbours = (
        mask[*inner[:axis], shift, *inner[axis + 1 :]]
        for axis in range(mask.ndim)
        for shift in (slice(-2), slice(2, None))
    )
    outline[inner] &= ~functools.reduce(np.logical_and, neighbours)
    return outline
