"""Normalised surface Dice."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat

import vcebench

Binary = NDArray[np.bool_]


def surface_dice(tolerance: NonNegativeFloat = 2.0) -> Callable[[Binary, Binary], float]:
    """The share of both outlines that lies within `tolerance` pixels of the other."""
    from scipy import ndimage

    def metric(prediction: Binary, truth: Binary) -> float:
        if not prediction.any():
            return 0.0
        (box,) = ndimage.find_objects((prediction | truth).view(np.uint8))
        first, second = (m[box] & ~ndimage.binary_erosion(m[box]) for m in (prediction, truth))
        pairs = (first, second), (second, first)
        distances = [ndimage.distance_transform_edt(~other)[own] for own, other in pairs]
        return float(np.mean(np.concatenate(distances) <= tolerance))

    return metric


@vcebench.hookimpl
def vcebench_metrics() -> list[vcebench.MetricSpec]:
    citation = "Surface Dice: Nikolov et al., arXiv 1809.04430"
    return [vcebench.MetricSpec("surface-dice", surface_dice, citation=citation)]
