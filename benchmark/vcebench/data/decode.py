"""Decoding every record once, into the files that `Frames` reads."""

import hashlib
import json
import os
import zlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import numpy as np
from PIL import Image
from rich.progress import track

from vcebench.data.cache_files import FILES, stamp_of
from vcebench.data.duplicates import thumbnail
from vcebench.data.record_masks import mask_of
from vcebench.data.records import Dataset, Lazy, Record, file_of
from vcebench.errors import InputError
from vcebench.files import write_file
from vcebench.media.classes import IGNORE
from vcebench.media.images import Pixels, frame_and_orientation, resize_frame, resize_mask
from vcebench.media.mask_questions import fills_rim
from vcebench.messages import console
from vcebench.suite.crop import Crop

_THREADS = min(8, os.cpu_count() or 1)


@dataclass
class Facts:
    id: str
    group: str
    split: str
    fold: int
    labelled: bool
    volume: str = ""
    file: str = ""
    height: int = 0
    width: int = 0
    foreground: int = 0
    cropped_off: int = 0
    """The foreground pixels that lie in the crop's margins."""
    share: float = 0
    """Of foreground, in what the crop leaves."""
    classes: list[int] = field(default_factory=list)
    """The foreground classes that the mask shows."""
    fills_rim: bool = False
    image: str = ""
    """A digest of the decoded pixels, as is `mask`."""
    mask: str = ""
    ink: str = ""
    """The foreground value in a binary mask's file."""
    truth_start: int = 0
    truth_bytes: int = 0
    checksums: list[int] = field(default_factory=list)
    """Of what each of the cache's files holds for this frame."""
    problems: list[str] = field(default_factory=list)


def decode_into(folder: Path, dataset: Dataset, size: int, crop: Crop | None = None) -> None:
    """A frame that cannot be read keeps its row, blank, with its problems."""
    index = []
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / name).open("wb")) for name in FILES}
        for facts, contents in track(
            _decoded(dataset, size, crop or Crop()),
            "Decoding frames",
            total=len(dataset.records),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        ):
            facts.truth_start, facts.truth_bytes = files["truth"].tell(), len(contents["truth"])
            facts.checksums = [zlib.crc32(contents[name]) for name in FILES]
            index.append(facts)
            for name, content in contents.items():
                files[name].write(content)
        for file in files.values():
            file.flush()
            os.fsync(file.fileno())
    columns = {f.name: [getattr(facts, f.name) for facts in index] for f in fields(Facts)}
    last = max((index for found in columns["classes"] for index in found), default=1)
    numbered = [f"class {index}" for index in range(1, last + 1)] if last > 1 else ["foreground"]
    header = {"size": size, "classes": list(dataset.classes or numbered), "frames": columns}
    header |= {"crop": crop and crop.model_dump(), "stamp": stamp_of(folder)}
    write_file(folder / "index.json", json.dumps(header))


def _decoded(dataset: Dataset, size: int, crop: Crop) -> Iterator[tuple[Facts, dict[str, bytes]]]:
    with ThreadPoolExecutor(_THREADS) as pool:
        ahead: deque[Future[tuple[Facts, dict[str, bytes]]]] = deque()
        for record in dataset.records:
            problem, file = None, str(file_of(record.image) or "")
            if isinstance(record.image, Lazy):  # In order, for the sake of videos.
                try:
                    record = replace(record, image=record.image.read())
                except InputError as error:
                    problem = error
            ahead.append(pool.submit(_decode, record, dataset, size, crop, file, problem))
            if len(ahead) > 2 * _THREADS:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def _decode(
    record: Record, dataset: Dataset, size: int, crop: Crop, file: str, problem: InputError | None
) -> tuple[Facts, dict[str, bytes]]:
    fold = -1 if record.fold is None else int(record.fold)
    facts = Facts(record.id, record.group or "", record.split or "", fold, record.mask is not None)
    frame, mask, orientation = np.zeros((1, 1, 3), np.uint8), None, 1
    facts.file, facts.volume = file, record.volume or ""
    if isinstance(record.image, Lazy):
        facts.problems.append(str(problem))
    else:
        try:
            frame, orientation = frame_and_orientation(record.image)
            facts.height, facts.width = frame.shape[:2]
            facts.image = pixel_digest(frame)
        except InputError as error:
            facts.problems.append(str(error))
    try:
        mask, facts.ink = mask_of(record, dataset, (facts.height, facts.width), orientation)
    except InputError as error:
        facts.problems.append(str(error))
    try:
        box = crop.box(*frame.shape[:2])
    except InputError as error:
        facts.problems += [f"Frame '{record.id}': {error}"] if facts.image else []
        box = np.s_[:, :]
    if mask is not None:
        counts = np.array(Image.fromarray(mask).histogram()[1:IGNORE])
        facts.mask, facts.foreground = pixel_digest(mask), int(counts.sum())
        facts.classes = (1 + np.flatnonzero(counts)).tolist()
        facts.fills_rim = isinstance(record.mask, Path | tuple) and fills_rim(mask)
        kept = int(np.count_nonzero((mask[box] > 0) & (mask[box] != IGNORE)))
        facts.cropped_off, facts.share = facts.foreground - kept, kept / mask[box].size
    return facts, {
        "images": resize_frame(frame[box], size).tobytes(),
        "masks": bytes(size * size) if mask is None else resize_mask(mask[box], size).tobytes(),
        "truth": b"" if mask is None else zlib.compress(mask.tobytes(), 1),
        "thumbnails": thumbnail(frame),  # Of the whole frame, so that a crop moves no split.
    }


def pixel_digest(pixels: Pixels) -> str:
    return hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).hexdigest()[:16]
