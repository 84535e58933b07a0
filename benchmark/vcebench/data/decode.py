"""Decoding every record once, into the files that `Frames` reads."""

import hashlib
import os
import zlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import numpy as np
from rich.progress import track

from vcebench.data.duplicates import thumbnail
from vcebench.data.records import Dataset, Lazy, Negative, Record
from vcebench.errors import InputError
from vcebench.files import write_json
from vcebench.media.images import Pixels, read_frame, resize_frame, resize_mask
from vcebench.media.masks import read_mask_and_ink
from vcebench.messages import console

_FILES = ("images", "masks", "truth", "thumbnails")
_THREADS = min(8, os.cpu_count() or 1)


@dataclass
class Facts:
    id: str
    group: str
    split: str
    fold: int
    labelled: bool
    height: int = 0
    width: int = 0
    foreground: int = 0
    image: str = ""
    """A digest of the decoded pixels, as is `mask`."""
    mask: str = ""
    ink: str = ""
    """The foreground value in a binary mask's file."""
    truth_start: int = 0
    truth_bytes: int = 0
    problems: list[str] = field(default_factory=list)


def decode_into(folder: Path, dataset: Dataset, size: int) -> None:
    """A frame that cannot be read keeps its row, blank, with its problems."""
    index = []
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / name).open("wb")) for name in _FILES}
        for facts, contents in track(
            _decoded(dataset, size),
            "Decoding frames",
            total=len(dataset.records),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        ):
            facts.truth_start, facts.truth_bytes = files["truth"].tell(), len(contents["truth"])
            index.append(facts)
            for name, content in contents.items():
                files[name].write(content)
        for file in files.values():
            file.flush()
            os.fsync(file.fileno())
    columns = {f.name: [getattr(facts, f.name) for facts in index] for f in fields(Facts)}
    header = {"size": size, "classes": list(dataset.classes), "frames": columns}
    write_json(folder / "index.json", header)


def _decoded(dataset: Dataset, size: int) -> Iterator[tuple[Facts, dict[str, bytes]]]:
    with ThreadPoolExecutor(_THREADS) as pool:
        ahead: deque[Future[tuple[Facts, dict[str, bytes]]]] = deque()
        for record in dataset.records:
            problem = None
            if isinstance(record.image, Lazy):  # In order, for the sake of videos.
                try:
                    record = replace(record, image=record.image.read())
                except InputError as error:
                    problem = error
            ahead.append(pool.submit(_decode, record, dataset, size, problem))
            if len(ahead) > 2 * _THREADS:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def _decode(
    record: Record, dataset: Dataset, size: int, problem: InputError | None
) -> tuple[Facts, dict[str, bytes]]:
    fold = -1 if record.fold is None else int(record.fold)
    facts = Facts(record.id, record.group or "", record.split or "", fold, record.mask is not None)
    frame, mask = np.zeros((1, 1, 3), np.uint8), None
    if isinstance(record.image, Lazy):
        facts.problems.append(str(problem))
    else:
        try:
            frame = read_frame(record.image)
            facts.height, facts.width = frame.shape[:2]
            facts.image = _pixel_digest(frame)
        except InputError as error:
            facts.problems.append(str(error))
    try:
        mask = _mask_of(record, dataset, facts)
    except InputError as error:
        facts.problems.append(str(error))
    if mask is not None:
        facts.mask, facts.foreground = _pixel_digest(mask), int(np.count_nonzero(mask))
    return facts, {
        "images": resize_frame(frame, size).tobytes(),
        "masks": bytes(size * size) if mask is None else resize_mask(mask, size).tobytes(),
        "truth": b"" if mask is None else zlib.compress(mask.tobytes(), 1),
        "thumbnails": thumbnail(frame),
    }


def _mask_of(record: Record, dataset: Dataset, facts: Facts) -> Pixels | None:
    shape = facts.height, facts.width
    source, place = record.mask, f"frame '{record.id}'"
    if source is None or isinstance(source, Negative):
        return None if source is None or shape == (0, 0) else np.zeros(shape, np.uint8)
    if isinstance(source, Path):
        (mask, facts.ink), place = read_mask_and_ink(source, dataset.mask_values), str(source)
    elif isinstance(source, Lazy):
        mask, place = source.read(), str(source.source)
    else:
        mask = source
    if shape not in (mask.shape, (0, 0)):
        sizes = [" x ".join(map(str, sides[::-1])) for sides in (mask.shape, shape)]
        raise InputError(
            f"{place}: the mask is {sizes[0]} but its image is {sizes[1]}. "
            "Masks are never resized: export it at the image's size."
        )
    indices = mask.astype(np.uint8)
    if indices.max() > len(dataset.classes) or not np.array_equal(indices, mask):
        raise InputError(f"{place}: a mask must hold class indices, 0 to {len(dataset.classes)}.")
    return indices


def _pixel_digest(pixels: Pixels) -> str:
    return hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).hexdigest()[:16]
