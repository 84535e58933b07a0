"""What a mask file holds, before anything is said about its meaning."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vcebench.media.images import open_image

FEW_LEVELS = 16
"""A file with more values than this was blurred or compressed, or holds no classes."""


class MaskFile:
    """A mask's stored values. A TIFF's inverting look-up table is not applied."""

    def __init__(self, path: Path) -> None:
        image = open_image(path, stored_values=True)
        self.path = path
        self.lossy: bool = image.info["lossy"]
        self.turned: bool = image.info["orientation"] != 1
        self.see_through = image.has_transparency_data
        self.shown = _over_black(image)
        """H x W if that is grey, else H x W x 3."""
        self.coloured = self.shown.ndim == 3
        # GIF writers renumber a grey image's palette.
        indexed = image.mode == "P" and (self.coloured or image.format != "GIF")
        self.indices = np.asarray(image) if indexed else None
        kind = self.shown.dtype
        self.full_scale = 1 if kind.kind == "f" else 255 if kind == np.uint8 else 65535

    @functools.cached_property
    def codes(self) -> NDArray[Any]:
        """One number per pixel: its grey value, or its colour as 0xRRGGBB."""
        if not self.coloured:
            return self.shown
        red, green, blue = np.moveaxis(self.shown.astype(np.int32), -1, 0)
        return np.asarray(red << 16 | green << 8 | blue)

    @functools.cached_property
    def strength(self) -> NDArray[Any]:
        """Each pixel's brightest channel."""
        return np.asarray(self.shown.max(axis=-1)) if self.coloured else self.shown

    @functools.cached_property
    def levels(self) -> int:
        if self.codes.dtype == np.uint8:
            return int(np.count_nonzero(Image.fromarray(self.codes).histogram()))
        return len(np.unique(self.codes))


def written(codes: NDArray[Any], coloured: bool) -> list[str]:
    """The distinct values, as a suite would write them."""
    return [f"'#{code:06x}'" if coloured else f"{code:g}" for code in np.unique(codes)]


def _over_black(image: Image.Image) -> NDArray[Any]:
    if image.mode == "1":
        return np.asarray(image.convert("L"))
    if image.mode in ("L", "F") or image.mode.startswith("I"):
        return np.asarray(image)
    if not image.has_transparency_data:
        colour = np.asarray(image.convert("RGB"))
    else:
        pixels = np.asarray(image.convert("RGBA"))
        colour, alpha = pixels[..., :3], pixels[..., 3]
        unmarked = not alpha.any() and (colour == colour[0, 0]).all()
        if alpha.min() != alpha.max() or unmarked:
            colour = (colour * (alpha[..., None] / 255)).round().astype(np.uint8)
            if not colour.any():
                return alpha
    red, green, blue = np.moveaxis(colour, -1, 0)
    return red if np.array_equal(red, green) and np.array_equal(red, blue) else colour
