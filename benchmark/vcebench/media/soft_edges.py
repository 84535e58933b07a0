"""Telling a binary mask with anti-aliased or JPEG edges from a mask with several classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEW_LEVELS = 16
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def soft_foreground(shown: NDArray[Any], levels: int, lossy: bool) -> NDArray[np.bool_] | None:
    """The pixels past half-way to the one foreground value, or None if there may be several."""
    from scipy import ndimage

    pixels = shown.astype(np.float32)
    strength = pixels.max(axis=-1) if pixels.ndim == 3 else pixels
    bright = strength > strength.max() / 2
    noisy = lossy or levels > _FEW_LEVELS
    if not bright.any() or (levels <= 3 and not lossy):
        return None
    # JPEG overshoots, so its brightest pixel is not the foreground's value.
    colour = np.median(pixels[bright], axis=0) if lossy else pixels[strength == strength.max()][0]
    share = strength / colour.max()
    if not noisy and colour.max() < _FEW_LEVELS and shown.dtype.kind != "f":
        return None  # Small whole numbers are class indices.

    margin, window = (0.06, 5) if noisy else (0.0, 3)
    local_range = ndimage.maximum_filter(share, window) - ndimage.minimum_filter(share, window)
    between = (share > margin) & (abs(share - 1) > 2 * margin)
    if (ndimage.minimum_filter(between, window) & (local_range <= margin)).any():
        return None  # A flat area at another level is a class, not an edge.
    if not noisy:
        edge = ndimage.maximum_filter(bright, 5) & ndimage.maximum_filter(~bright, 5)
        if (between & ~edge).any() or not (share == 0).any():
            return None
    if pixels.ndim == 3:
        off_hue = abs(pixels - share[..., None] * colour).max(axis=-1) > 0.25 * colour.max()
        if ndimage.minimum_filter(off_hue, 5 if lossy else 1).any():
            return None
        share = pixels @ _LUMA / (colour @ _LUMA)  # JPEG keeps luma sharp and blurs colour.
    if np.percentile(share, 0.1) > 0.25:
        return None  # Nothing is black.
    return np.asarray(share > 0.5)
