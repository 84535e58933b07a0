"""Frames with masks drawn on them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from vcebench.media.classes import IGNORE
from vcebench.media.images import Pixels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Bright against mucosa and blood, and distinct for colour-blind readers.
SKY, YELLOW = (86, 200, 255), (240, 228, 66)
_CLASS_COLOURS = (SKY, YELLOW, (255, 255, 255), (0, 190, 140), (204, 121, 200))


def outlined(frame: Pixels, mask: Pixels, colour: tuple[int, int, int] | None = None) -> Pixels:
    """Trace each class's border, at the mask's size. Ignored pixels turn grey."""
    drawn = np.array(Image.fromarray(frame).resize(mask.shape[::-1], Image.Resampling.BICUBIC))
    width = max(1, round(max(mask.shape) / 130))
    padded = np.pad(mask, width)
    height, across = mask.shape
    shifts = [(0, width), (2 * width, width), (width, 0), (width, 2 * width)]
    border = np.any([padded[y : y + height, x : x + across] != mask for y, x in shifts], axis=0)
    ignored = mask == IGNORE
    border &= (mask > 0) & ~ignored
    drawn[ignored] = drawn[ignored] // 4 + 96
    colours = np.array([colour] if colour else _CLASS_COLOURS, np.uint8)
    drawn[border] = colours[(mask[border] - 1) % len(colours)]
    return drawn


def draw_sheet(tiles: Sequence[tuple[Pixels, str]], columns: int, figure: "Figure") -> None:
    """A grid of pictures, each under its caption."""
    columns = min(columns, len(tiles))
    rows = -(-len(tiles) // columns)
    lines = 1 + max(caption.count("\n") for _, caption in tiles)
    figure.set_size_inches(1.6 * columns, (1.55 + 0.15 * lines) * rows)
    grid = figure.subplots(rows, columns, squeeze=False).ravel()
    for axes in grid:
        axes.set_axis_off()
    for axes, (picture, caption) in zip(grid, tiles, strict=False):
        axes.imshow(picture)
        axes.set_title("\n".join(line[-28:] for line in caption.split("\n")), fontsize=7, pad=3)
