"""Recall that counts lesions, not pixels."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

import vcebench

Binary = NDArray[np.bool_]


def lesion_recall(
    overlap: Annotated[float, Field(ge=0, lt=1)] = 0.0,
) -> Callable[[Binary, Binary], float]:
    """The share of true lesions of which more than `overlap` is marked: by default, any pixel."""
    from scipy import ndimage

    def metric(prediction: Binary, truth: Binary) -> float:
        lesions, _ = ndimage.label(truth, structure=np.ones((3,) * truth.ndim))
        sizes = np.bincount(lesions[truth])[1:]
        marked = np.bincount(lesions[truth], weights=prediction[truth])[1:]
        return float(np.mean(marked > overlap * sizes))

    return metric


@vcebench.hookimpl
def vcebench_metrics() -> list[vcebench.MetricSpec]:
    return [vcebench.MetricSpec("lesion-recall", lesion_recall)]
