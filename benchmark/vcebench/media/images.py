"""Reading image files."""

import io
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from vcebench.errors import InputError

Pixels = NDArray[np.uint8]
MAX_PIXELS = 25_000_000
MAX_FILE_BYTES = 200 * 2**20
KINDS = "PNG, JPEG, BMP, TIFF, GIF or WebP"
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP")
_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".gif", ".webp"}
_ORIENTATION = 0x0112
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def is_image(path: Path) -> bool:
    """Whether the name is an image's, and not system litter such as `._frame.png`."""
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")


def open_image(
    path: Path, embedded: bytes | None = None, stored_values: bool = False
) -> Image.Image:
    """Decode a file in its own mode, upright. Its `info` has 'orientation' and 'lossy'.

    `embedded` is an image that was stored inside the file. It is not turned.
    """
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        content = path.read_bytes() if embedded is None else embedded
        if content[:4] in _TIFF_STARTS:
            image = _open_tiff(io.BytesIO(content), stored_values)
        else:
            image = Image.open(io.BytesIO(content), formats=_FORMATS)
            check_size(*image.size)
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise ValueError("it is an animation, not one image")
            image.load()
        orientation = image.getexif().get(_ORIENTATION) if embedded is None else 1
        image.info["orientation"] = orientation if orientation in range(2, 9) else 1
        lossy_webp = image.format == "WEBP" and b"VP8L" not in content
        image.info["lossy"] = lossy_webp or image.format in ("JPEG", "MPO")
        if embedded is None:
            ImageOps.exif_transpose(image, in_place=True)
        return image
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not a {KINDS} image. Replace it.") from error
    except Exception as error:  # Decoders raise all kinds on a damaged file.
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read: {reason}. Replace it.") from error


def check_size(width: int, height: int) -> None:
    """Refuse an image over the size limit, before memory is spent on it."""
    if width * height > MAX_PIXELS:
        raise InputError(f"{width} x {height} is over the limit of {MAX_PIXELS:,} pixels")


def read_frame(source: Path | NDArray[Any], embedded: bytes | None = None) -> Pixels:
    """A frame as H x W x 3 RGB."""
    return frame_and_orientation(source, embedded)[0]


def frame_and_orientation(
    source: Path | NDArray[Any], embedded: bytes | None = None
) -> tuple[Pixels, int]:
    """A frame, and the EXIF orientation by which it was turned."""
    if not isinstance(source, Path) and source.dtype != np.uint8:
        raise InputError(f"an image array must be uint8, not {source.dtype}.")
    image = open_image(source, embedded) if isinstance(source, Path) else Image.fromarray(source)
    orientation = image.info.get("orientation", 1)
    if image.mode == "F":
        raise InputError(f"{source}: its pixels are floats of unknown range. Save it as 8-bit.")
    if image.mode.startswith("I"):
        try:
            image = Image.fromarray(_as_bytes(np.asarray(image)))
        except ValueError as error:
            raise InputError(f"{source}: {error}.") from error
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB")), orientation


def turned(mask: Pixels, orientation: int) -> Pixels:
    """Turn a mask as an EXIF orientation turns its frame."""
    image = Image.fromarray(mask)
    image.getexif()[_ORIENTATION] = orientation
    ImageOps.exif_transpose(image, in_place=True)
    return np.asarray(image)


def resize_frame(frame: Pixels, size: int) -> Pixels:
    if frame.shape[:2] == (size, size):
        return frame
    return np.asarray(Image.fromarray(frame).resize((size, size), Image.Resampling.BILINEAR))


def resize_mask(mask: Pixels, size: int) -> Pixels:
    return np.asarray(Image.fromarray(mask).resize((size, size), Image.Resampling.NEAREST))


def _as_bytes(pixels: NDArray[Any]) -> Pixels:
    if 0 < pixels.max() < 4096:
        raise ValueError(
            "it is 16-bit but uses at most 12, so its range is unknown. Save it as 8-bit"
        )
    return np.asarray(pixels >> 8, np.uint8)


def _open_tiff(file: BinaryIO, stored_values: bool) -> Image.Image:
    """Through tifffile, since Pillow rejects some real sets, such as CVC-ClinicDB."""
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        check_size(page.imagewidth, page.imagelength)
        if page.samplesperpixel > 4 or tiff.series[0].size > page.size or page.imagedepth > 1:
            raise ValueError("it is a stack of images, not one")
        pixels, colours = page.asarray(), page.colormap
        orientation = int(page.tags.valueof("Orientation", 1))
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and not stored_values:
        pixels = ~pixels
    if pixels.ndim == 3 and pixels.dtype == np.uint16:
        pixels = _as_bytes(pixels) if pixels.max() > 255 else pixels.astype(np.uint8)
    image = Image.fromarray(pixels.astype(np.int32) if pixels.dtype == np.int64 else pixels)
    if colours is not None and page.photometric == tifffile.PHOTOMETRIC.PALETTE:
        palette = colours >> 8 if colours.max() > 255 else colours
        image.putpalette(palette.T.astype(np.uint8).tobytes())
    image.getexif()[_ORIENTATION] = orientation
    return image
