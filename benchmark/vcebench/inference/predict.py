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
from vcebench.files import PathLike
from vcebench.inference.events import EventFinder
from vcebench.inference.predictor import Predictor
from vcebench.inference.timeline import OUTPUTS, write_timeline
from vcebench.media.images import Pixels, is_image, read_frame
from vcebench.media.listing import find_files
from vcebench.media.masks import mask_png
from vcebench.media.overlays import outlined
from vcebench.media.video import Video
from vcebench.messages import console
from vcebench.user_files import OutputFolder

T = TypeVar("T")
_KINDS = Path("masks"), Path("overlays")


@dataclass(frozen=True)
class Prediction:
    """What `predict` did."""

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
    overwrite: bool = False,
) -> Prediction:
    """Segment an image, a folder of images or a video, and write the results under `out`.

    A file that vcebench did not write, or that has changed since, is kept unless `overwrite`.
    """
    path, folder = Path(source), OutputFolder(Path(out), overwrite)
    if not path.exists():
        raise InputError(f"{path}: does not exist.")
    if path.is_dir() or is_image(path):
        return _predict_images(model, path, folder, overlays)
    if path.resolve() in [(folder.path / name).resolve() for name in OUTPUTS]:
        raise InputError(f"--out {out}: that would overwrite the input. Choose another folder.")
    folder.check(OUTPUTS)
    return _predict_video(model, Video(path), folder, EventFinder(min_share, max_gap))


def _predict_images(
    model: Predictor, source: Path, out: OutputFolder, overlays: bool
) -> Prediction:
    names = _output_names(source, out.path)
    for kind in _KINDS[: 1 + overlays]:
        # Predictions do not belong among true masks, even under other names.
        there = (
            path.relative_to(out.path) for path in (out.path / kind).rglob("*") if is_image(path)
        )
        out.check(
            [*itertools.islice(there, int(out.is_new)), *(kind / name for name in names.values())]
        )
    problems: list[str] = []

    def readable() -> Iterator[tuple[Path, Pixels]]:
        for path, name in names.items():
            try:
                yield name, _fitting(read_frame(path), model, path)
            except InputError as error:
                problems.append(str(error))

    for name, frame, mask in _shown(model.tagged_masks(readable()), len(names)):
        out.write("masks" / name, mask_png(mask))
        if overlays:
            picture = io.BytesIO()
            Image.fromarray(outlined(frame, mask)).save(picture, "PNG", compress_level=1)
            out.write("overlays" / name, picture.getvalue())
    return Prediction(len(names) - len(problems), None, problems)


def _fitting(frame: Pixels, model: Predictor, path: Path) -> Pixels:
    try:
        if model.crop:
            model.crop.cut(frame)
    except InputError as error:
        raise InputError(f"{path}: is too small for the model's crop, {model.crop}.") from error
    return frame


def _output_names(source: Path, out: Path) -> dict[Path, Path]:
    """Each image's name under `masks/`."""
    outputs = [(out / kind).resolve() for kind in _KINDS]
    if any(map(source.resolve().is_relative_to, outputs)):
        raise InputError(f"--out {out}: that would overwrite your own files in {source}.")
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


def _predict_video(
    model: Predictor, video: Video, out: OutputFolder, finder: EventFinder
) -> Prediction:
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
