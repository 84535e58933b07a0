"""Finding a border or burnt-in text that frames share, and that would make them all look alike."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vcebench.media.images import Pixels

_FEWEST_FRAMES = 4
_MOST_VARIANCE = 0.8
_GREY_LEVELS = 6


def turns(pictures: NDArray[Any]) -> list[NDArray[Any]]:
    """The eight flips and quarter turns of the last two axes. The first changes nothing."""
    return [np.rot90(p, k, (-2, -1)) for p in (pictures, pictures[..., ::-1]) for k in range(4)]


def unit_vectors(pictures: NDArray[Any], hidden: NDArray[np.bool_] | None = None) -> NDArray[Any]:
    """A row per picture, whose dot products are correlations over the pixels not hidden."""
    vectors = pictures.reshape(len(pictures), -1).astype(np.float32)
    if hidden is None:
        vectors -= vectors.mean(axis=1, keepdims=True)
    else:
        seen = ~hidden.reshape(-1, vectors.shape[1])
        vectors *= seen
        vectors -= vectors.sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True).clip(1)
        vectors *= seen
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None], 1e-6)
    return vectors


def border_pixels(thumbnails: Pixels, alike: Iterator[Pixels]) -> NDArray[np.bool_] | None:
    """Each frame's border, given sets of frames that look alike. None if no frame has one."""
    hidden = np.zeros(thumbnails.shape, bool)
    for members in alike:
        if (found := _border_of(members)) is None:
            continue
        for picture, still, border in zip(*map(turns, found), strict=True):
            difference = thumbnails[:, still].astype(np.int16) - picture[still].astype(np.int16)
            hidden[abs(difference).mean(axis=1) < _GREY_LEVELS] |= border
    return hidden if hidden.any() else None


def _border_of(members: Pixels) -> tuple[NDArray[Any], ...] | None:
    """Their mean picture, its stillest pixels and its border, if nothing else makes them alike."""
    if len(members) < _FEWEST_FRAMES:
        return None
    from scipy import ndimage

    spread = members.std(axis=0)
    still = spread < 0.5 * np.quantile(spread, 0.9)
    border = ndimage.maximum_filter(still, 3)
    if not still.any() or border.mean() > 0.9:
        return None
    within = members[:, ~border].var(axis=1) * (~border).mean()
    share = 1 - within / np.maximum(members.var(axis=(1, 2)), 1e-6)
    inner = unit_vectors(members, border)
    typical = np.median((inner @ inner.T)[np.triu_indices(len(members), 1)])
    # A slow clip hardly changes either, but little of it is frozen, and the rest correlates.
    frozen = (still & (spread <= 2)).mean() > 0.4
    if np.median(share) < _MOST_VARIANCE or typical > (0.8 if frozen else 0.25):
        return None
    return members.mean(axis=0), still & (spread <= max(np.median(spread[still]), 2)), border
