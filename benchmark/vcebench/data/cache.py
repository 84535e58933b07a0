"""The cache of decoded frames, which makes every load after the first quick."""

import hashlib
import shutil
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from vcebench.data.decode import decode_into
from vcebench.data.frames import Frames
from vcebench.data.records import Dataset, file_of
from vcebench.digests import digest
from vcebench.files import cache_folder
from vcebench.plugin.sources import harness_digest
from vcebench.suite.crop import Crop

_KEPT_SECONDS = 30 * 24 * 3600


def cached_frames(dataset: Dataset, size: int, reader: str, crop: Crop | None = None) -> Frames:
    """`reader` identifies the plugin's code and options, on which lazy pixels depend."""
    stamps = [
        (
            record.id,
            record.group,
            record.split,
            record.fold,
            record.volume,
            *map(_stamp, (record.image, record.mask)),
        )
        for record in dataset.records
    ]
    settings = (
        size,
        crop and crop.model_dump(),
        dataset.classes,
        dataset.mask_values,
        dataset.threshold,
        dataset.drawn_on,
        reader,
        harness_digest(("media", "data")),
    )
    root = cache_folder() / "frames"
    root.mkdir(mode=0o700, parents=True, exist_ok=True)  # These may be patients' frames.
    folder = root / digest(settings, stamps)
    with FileLock(folder.with_suffix(".lock")):
        # A problem may have been a passing one, such as a disk that was away.
        if not (frames := Frames(folder)).files.are_intact() or frames.problems:
            _drop_unused(root)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            try:
                decode_into(folder, dataset, size, crop)
            except BaseException:
                shutil.rmtree(folder)
                raise
            frames = Frames(folder)
        folder.touch()
    return frames


def _stamp(source: object) -> object:
    """Something quick to get that changes whenever the pixels do."""
    if isinstance(source, np.ndarray):
        return source.shape, source.dtype.str, hashlib.sha256(source.tobytes()).hexdigest()
    if isinstance(source, tuple):
        return list(map(_stamp, source))
    if path := file_of(source):
        with suppress(OSError):
            status = path.stat()
            # The change time catches an edit that kept the size and the modification time.
            return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return str(path or source)


def _drop_unused(root: Path) -> None:
    for index in root.glob("*/index.json"):
        with suppress(OSError):
            if index.parent.stat().st_mtime < time.time() - _KEPT_SECONDS:
                index.unlink()
                shutil.rmtree(index.parent)
