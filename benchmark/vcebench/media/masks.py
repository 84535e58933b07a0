"""Reading a mask file as class indices, however it was saved."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor

from vcebench.errors import InputError
from vcebench.media.classes import IGNORE, MaskValues, class_names
from vcebench.media.images import Pixels, open_image
from vcebench.media.mask_files import MaskFile, written
from vcebench.media.mask_questions import Spelling, as_key, unlisted_values, which_values
from vcebench.media.soft_edges import soft_foreground

_JPEG_NOISE = 12
_PALETTE = [0, 0, 0, 255, 255, 255, 230, 159, 0, 86, 180, 233, 0, 158, 115]


@dataclass(frozen=True)
class MaskRule:
    """What a user has said about a set of masks."""

    values: MaskValues | None = None
    threshold: float | None = None
    """Foreground lies above this share of the file's full scale."""
    spell: Spelling = as_key

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 <= self.threshold < 1:
            raise InputError("A threshold is a share of the full scale, from 0 to below 1.")
        if self.threshold is not None and len(class_names(self.values)) > 1:
            raise InputError("A threshold gives one class, and there are several. Leave it out.")

    def read(self, file: MaskFile) -> tuple[Pixels, str]:
        """The mask, and a binary file's one foreground value, which may stand for a class."""
        values, peak = self.values, file.strength.max()
        # Compression leaves a 0/1 mask within 3. Above that, a threshold can say that it is noise.
        if file.lossy and 0 < peak <= (_JPEG_NOISE if self.threshold is None else 3):
            noise = f" If they are noise, set {self.spell('threshold', '0.5')}" if peak > 3 else ""
            raise InputError(
                f"{file.path}: its values reach only {peak}, and lossy compression blurs a 0/1 "
                f"mask. Export it as PNG, or with 255 for foreground.{noise}"
            )
        if values and self.threshold is None:
            mask, known = _by_values(file, values)
            if known.all():
                return mask, ""
            two_tone = {v for listed in values.values() for v in listed} <= {0, 255}
            soft = soft_foreground(file) if two_tone and not file.coloured else None
            if soft is None or peak < 0.9 * file.full_scale:
                raise unlisted_values(file, values, known, self.spell)
            return _from_two_tones(soft, values), ""
        marked = file.codes != 0
        if self.threshold is not None:
            # 0/1 and 0/255 masks are often saved with more bits than they use.
            narrow = peak in (1, 255) and peak != file.full_scale
            above = file.strength > self.threshold * peak if narrow else cut(file, self.threshold)
            mask = _from_two_tones(above, values)
            if values and not file.lossy:  # A value that was named keeps its meaning.
                named, known = _by_values(file, values)
                mask = np.where(known, named, mask)
            return mask, ""
        if not peak and file.indices is not None and np.ptp(file.indices):
            raise which_values(file, self.spell)
        if np.array_equal(marked, file.codes == file.codes.max()) or not marked.any():
            plain = not file.lossy and not file.see_through
            ink = written(file.codes[marked][:1], file.coloured) if plain else []
            return np.asarray(marked, np.uint8), "".join(ink)
        if (soft := soft_foreground(file)) is None:
            raise which_values(file, self.spell)
        return soft.astype(np.uint8), ""


def cut(file: MaskFile, threshold: float) -> Pixels:
    """1 where a pixel lies above this share of the full scale."""
    if not 0 <= file.strength.min() <= file.strength.max() <= file.full_scale and threshold:
        raise InputError(f"{file.path}: has values outside 0 to {file.full_scale}. Rescale it.")
    return np.asarray(file.strength > threshold * file.full_scale, np.uint8)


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


def dark_is_foreground(values: MaskValues | None) -> bool:
    return values is not None and 0 in values[class_names(values)[0]]


def _from_two_tones(bright: np.ndarray, values: MaskValues | None) -> Pixels:
    return np.asarray(bright != dark_is_foreground(values), np.uint8)


def _by_values(file: MaskFile, values: MaskValues) -> tuple[Pixels, np.ndarray]:
    """The mask, and which pixels `values` covers. Text means a colour.

    A number means a palette index or, where those are not all listed, a grey value.
    """
    indices = {name: i for i, name in enumerate(class_names(values), 1)} | {"ignore": IGNORE}
    meanings = {v: indices.get(name, 0) for name, listed in values.items() for v in listed}
    by_number = {v: index for v, index in meanings.items() if isinstance(v, int)}
    by_colour = {_colour_code(v): index for v, index in meanings.items() if isinstance(v, str)}
    greys = {code & 255: i for code, i in by_colour.items() if code == (code & 255) * 0x010101}
    readings = [(file.codes, by_colour if file.coloured else by_number | greys)]
    if by_number and file.indices is not None:
        readings.insert(bool(by_colour), (file.indices, by_number))
    mask, known = np.zeros(file.codes.shape, np.uint8), file.codes == 0
    for codes, meaning in readings:
        present = np.unique(codes)
        table = np.array([meaning.get(code, 0 if code == 0 else -1) for code in present.tolist()])
        found = table[np.searchsorted(present, codes)]
        if table.min() >= 0:
            return found.astype(np.uint8), found >= 0
        mask, known = np.where(found > 0, found, mask).astype(np.uint8), known | (found >= 0)
    return mask, known


def _colour_code(text: str) -> int:
    try:
        red, green, blue = ImageColor.getrgb(text)[:3]
    except ValueError:
        raise InputError(f"In 'classes:', '{text}' is neither a number nor '#rrggbb'.") from None
    return red << 16 | green << 8 | blue
