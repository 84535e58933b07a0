"""`predict`: masks for images, or a timeline for a video."""

import io
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from PIL import Image
from rich.progress import track

from vcebench.errors import InputError
from vcebench.files import PathLike, write_file
from vcebench.inference.events import EventFinder
from vcebench.inference.predictor import Predictor
from vcebench.inference.timeline import OUTPUTS, write_timeline
from vcebench.media.images import Pixels, is_image, read_frame
from vcebench.media.listing import find_files
from vcebench.media.masks import mask_png
from vcebench.media.overlays import outlined
from vcebench.media.video import Video
from vcebench.messages import console

T = TypeVar("T")
_MARKER = ".vcebench-predictions"


@dataclass(frozen=True)
class Prediction:
    frames: int
    events: int | None
    """None for images."""
    problems: list[str]
    """Images that could not be read, or where a video broke off."""


def predict(
    model: Predictor,
    source: PathLike,
    out: PathLike,
    *,
    overlays: bool = False,
    min_share: float = 0.005,
    max_gap: int = 5,
) -> Prediction:
    """Segment an image, a folder of images or a video, and write the results under `out`."""
    path, folder = Path(source), Path(out)
    if not path.exists():
        raise InputError(f"{path}: does not exist.")
    if path.is_dir() or is_image(path):
        return _predict_images(model, path, folder, overlays)
    if path.resolve() in [(folder / name).resolve() for name in OUTPUTS]:
        raise InputError(f"--out {folder}: that would overwrite the input. Choose another folder.")
    return _predict_video(model, Video(path), folder, EventFinder(min_share, max_gap))


def _predict_images(model: Predictor, source: Path, out: Path, overlays: bool) -> Prediction:
    targets = [out / "masks", out / "overlays"] if overlays else [out / "masks"]
    names = _output_names(source, out, targets)
    problems: list[str] = []

    def readable() -> Iterator[tuple[Path, Pixels]]:
        for path, name in names.items():
            try:
                yield name, read_frame(path)
            except InputError as error:
                problems.append(str(error))

    write_file(out / _MARKER, "")
    for name, frame, mask in _shown(model.tagged_masks(readable()), len(names)):
        write_file(out / "masks" / name, mask_png(mask))
        if overlays:
            picture = io.BytesIO()
            Image.fromarray(outlined(frame, mask)).save(picture, "PNG", compress_level=1)
            write_file(out / "overlays" / name, picture.getvalue())
    return Prediction(len(names) - len(problems), None, problems)


def _output_names(source: Path, out: Path, targets: list[Path]) -> dict[Path, Path]:
    """Each image's name under `masks/`. Nothing but earlier predictions is ever overwritten."""
    ours = (out / _MARKER).exists()
    outputs = [(out / name).resolve() for name in ("masks", "overlays")]
    for target in targets:
        if source.resolve().is_relative_to(target.resolve()) or (
            not ours and any(target.glob("*"))
        ):
            raise InputError(f"--out {out}: {target} holds your own files. Choose another folder.")
    base = source if source.is_dir() else source.parent
    found = find_files(source) if source.is_dir() else [source]
    images = [path for path in found if not any(map(path.resolve().is_relative_to, outputs))]
    if not images:
        raise InputError(f"{source}: holds no PNG, JPEG, BMP or TIFF images.")
    names = {path: path.relative_to(base).with_suffix(".png") for path in images}
    first_with: dict[str, Path] = {}
    for path, name in names.items():
        if (other := first_with.setdefault(str(name).casefold(), path)) != path:
            raise InputError(f"{other} and {path} would share the mask {name}. Rename one.")
    return names


def _predict_video(model: Predictor, video: Video, out: Path, finder: EventFinder) -> Prediction:
    frames = iter(video)
    first = next(frames)  # A file with no frame at all is bad input, not a partial result.
    problems = []

    def until_it_breaks() -> Iterator[tuple[float, Pixels]]:
        try:
            yield from itertools.chain([first], frames)
        except InputError as error:
            problems.append(str(error))

    count = write_timeline(model, _shown(until_it_breaks(), None), out, finder)
    return Prediction(count, len(finder.events), problems)


def _shown(items: Iterable[T], total: int | None) -> Iterable[T]:
    quiet = not console.is_terminal
    return track(items, "Predicting", total, console=console, transient=True, disable=quiet)
