"""Reading a mask file as class indices, however it was saved."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from vcebench.errors import InputError
from vcebench.media.classes import MaskValues, class_names
from vcebench.media.images import Pixels, open_image
from vcebench.media.soft_edges import soft_foreground

_JPEG_NOISE = 12
_PALETTE = [0, 0, 0, 255, 255, 255, 230, 159, 0, 86, 180, 233, 0, 158, 115]


def read_mask(path: Path, values: MaskValues | None = None) -> Pixels:
    return read_mask_and_ink(path, values)[0]


def read_mask_and_ink(path: Path, values: MaskValues | None) -> tuple[Pixels, str]:
    """The ink is a binary mask's one foreground value. It may stand for a class."""
    image = open_image(path)
    if values:
        return _by_values(image, values, path), ""
    shown = _shown(image)
    mask = _foreground(image, shown, path)
    ink = _codes(shown)[mask > 0]
    uniform = (
        image.format != "JPEG"
        and not image.has_transparency_data
        and len(ink)
        and ink.min() == ink.max()
    )
    return mask, _listed(ink[:1], shown.ndim == 3) if uniform else ""


def read_indices(path: Path) -> Pixels:
    """Read what `mask_png` wrote."""
    return np.asarray(open_image(path))


def mask_png(mask: Pixels) -> bytes:
    """Class indices as a palette image, so that the file is both exact and visible."""
    image = Image.fromarray(mask)
    image.putpalette((_PALETTE + _PALETTE[6:] * 100)[: 3 * max(2, int(mask.max()) + 1)])
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def _foreground(image: Image.Image, shown: NDArray[Any], path: Path) -> Pixels:
    """Black is background, and one other value is foreground."""
    codes = _codes(shown)
    marked, peak = codes != 0, codes.max()
    if image.mode == "P" and not peak and len(image.getcolors() or []) > 1:
        raise _open_question(path, "several palette indices, all black", np.asarray(image), False)
    if image.format == "JPEG" and shown.max() <= _JPEG_NOISE:
        return np.zeros(codes.shape, np.uint8)
    if np.array_equal(marked, codes == peak) or not marked.any():
        return np.asarray(marked, np.uint8)
    soft = soft_foreground(shown, len(np.unique(codes)), lossy=image.format == "JPEG")
    if soft is None:
        raise _open_question(path, "more than black and one other value", codes, shown.ndim == 3)
    return soft.astype(np.uint8)


def _shown(image: Image.Image) -> NDArray[Any]:
    """What a viewer shows over black: H x W if that is grey, else H x W x 3."""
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


def _codes(shown: NDArray[Any]) -> NDArray[Any]:
    """One number per pixel: its grey value, or its colour as 0xRRGGBB."""
    if shown.ndim == 2:
        return shown
    red, green, blue = np.moveaxis(shown.astype(np.int32), -1, 0)
    return np.asarray(red << 16 | green << 8 | blue)


def _by_values(image: Image.Image, values: MaskValues, path: Path) -> Pixels:
    """A number means a grey value or a palette index; text means a colour."""
    shown = _shown(image)
    codes, coloured = _codes(shown), shown.ndim == 3
    numbers = np.asarray(image) if image.mode == "P" else None if coloured else shown
    colours = codes if coloured else shown.astype(np.int64) * 0x010101
    mask = np.zeros(codes.shape, np.uint8)
    known = codes == 0
    by_number = any(isinstance(value, int) for listed in values.values() for value in listed)
    if numbers is not None and by_number:
        known |= numbers == 0
    indices = {name: index for index, name in enumerate(class_names(values), 1)}
    for name, listed in values.items():
        for value in listed:
            if isinstance(value, str):
                matches = colours == _colour_code(value)
            else:
                matches = np.zeros_like(known) if numbers is None else numbers == value
            mask[matches] = indices.get(name, 0)
            known |= matches
    if not known.all():
        as_numbers = numbers is not None and (by_number or not coloured)
        stray = np.asarray(numbers if as_numbers else codes)[~known]
        fix = "JPEG blurs values: save it as PNG" if image.format == "JPEG" else "Add them"
        raise InputError(
            f"{path}: holds values that 'classes:' does not list "
            f"({_listed(stray, not as_numbers)}). {fix}."
        )
    return mask


def _colour_code(written: str) -> int:
    try:
        red, green, blue = ImageColor.getrgb(written)[:3]
    except ValueError:
        raise InputError(f"In 'classes:', '{written}' is neither a number nor '#rrggbb'.") from None
    return red << 16 | green << 8 | blue


def _open_question(path: Path, what: str, codes: NDArray[Any], coloured: bool) -> InputError:
    example = _listed(codes.max(keepdims=True), coloured)
    return InputError(
        f"{path}: holds {what} ({_listed(codes, coloured)}). Which are foreground? "
        f"Name each value in 'classes:', as in classes: {{blood: {example}}}."
    )


def _listed(codes: NDArray[Any], coloured: bool) -> str:
    """The commonest values, as a suite would write them."""
    found, counts = np.unique(codes, return_counts=True)
    commonest = sorted(found[np.argsort(-counts)[:8]])
    text = ", ".join(f"'#{code:06x}'" if coloured else f"{code:g}" for code in commonest)
    return text + (", ..." if len(found) > 8 else "")
