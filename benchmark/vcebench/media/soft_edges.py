"""Telling a binary mask with anti-aliased or JPEG edges from a mask with several classes."""

import numpy as np
from numpy.typing import NDArray

from vcebench.media.mask_files import FEW_LEVELS, MaskFile

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def soft_foreground(file: MaskFile) -> NDArray[np.bool_] | None:
    """The pixels past half-way to the one foreground value, or None if there may be several."""
    from scipy import ndimage

    bright = file.strength > file.strength.max() / 2
    if not file.lossy and (file.levels <= 3 or file.strength.max() != file.full_scale):
        return None
    # JPEG overshoots, so its brightest pixel is not the foreground's value.
    inside = file.shown[bright if file.lossy else file.strength == file.full_scale]
    colour = np.median(inside, axis=0).astype(np.float32)
    share = file.strength / colour.max()
    noisy = file.lossy or file.levels > FEW_LEVELS
    margin, window = (0.06, 5 if file.lossy else 3) if noisy else (0.0, 3)
    between = (share > margin) & (abs(share - 1) > 2 * margin)
    if between.any():
        spread = ndimage.morphological_gradient(share, window)
        flat = ndimage.minimum_filter(between, window) & (spread <= margin * file.lossy)
        astray = between & ~ndimage.maximum_filter(bright, 5)
        if flat.any() or (astray.any() and not noisy):
            return None  # An area at another level is a class, not an edge.
    if file.coloured:
        off_hue = abs(file.shown - share[..., None] * colour).max(axis=-1) > 0.25 * colour.max()
        if ndimage.minimum_filter(off_hue, 5 if file.lossy else 1).any():
            return None
        share = file.shown @ _LUMA / (colour @ _LUMA)  # JPEG keeps luma sharp and blurs colour.
    return np.asarray(share > 0.5) if share.min() <= margin else None
