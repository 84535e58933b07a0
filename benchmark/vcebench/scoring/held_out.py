"""Scoring a cell's held-out frames."""

import math
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from vcebench.data.frames import Frames, Rows
from vcebench.errors import InputError
from vcebench.media.classes import IGNORE
from vcebench.media.images import Pixels
from vcebench.scoring.metrics import frame_scores
from vcebench.scoring.segment import Segmenter, mask_at, peaks_of


class Marked(NamedTuple):
    """What was predicted for a frame, or for a volume."""

    mask: Pixels
    peak: float = math.nan
    """The highest probability of foreground in it, if that is known."""


def score_masks(
    frames: Frames,
    rows: Rows,
    groups: Iterable[str],
    marked: Iterable[Marked],
    keep: Callable[[str, Pixels], None] = lambda *_: None,
    distances: bool = True,
) -> list[dict[str, Any]]:
    """The lines of `frames.csv`. `keep` is given each frame's id and mask."""

    def kept() -> Iterator[Marked]:
        for name, one in zip(frames.ids(rows), marked, strict=True):
            keep(name, one.mask)
            yield one

    group_of = dict(zip(rows.tolist(), groups, strict=True))
    return [
        {"id": name, "group": group_of[row], **found, "peak": one.peak}
        for name, row, one, truth in _units(frames, rows, kept())
        for found in frame_scores(one.mask, truth, len(frames.classes), distances)
    ]


def measure_masks(
    frames: Frames,
    rows: Rows,
    masks: Iterable[Pixels],
    metric: Callable[[Any, Any], float],
    name: str,
) -> list[float | None]:
    """A plugin's metric for each line of `frames.csv`, or None where the truth lacks the class."""
    values: list[float | None] = []
    for unit, _, (mask, _), truth in _units(frames, rows, map(Marked, masks)):
        for index in range(1, len(frames.classes)):
            true, marked = truth == index, (mask == index) & (truth != IGNORE)
            values.append(value := float(metric(marked, true)) if true.any() else None)
            if value is not None and not math.isfinite(value):
                raise InputError(
                    f"The metric '{name}' gave {value} for '{unit}'. "
                    "A mean needs a number for every frame, also a missed one."
                )
    return values


def _units(
    frames: Frames, rows: Rows, marked: Iterable[Marked]
) -> Iterator[tuple[str, int, Marked, Pixels]]:
    """Each frame, or each volume once its last slice has come: name, row, prediction and truth."""
    units, stacked = frames.units(rows), frames.has_volumes
    unit_of = {row: name for name, slices in units.items() for row in slices}
    waiting: dict[str, dict[int, Marked]] = {}
    for row, one in zip(rows.tolist(), marked, strict=True):
        name = unit_of[row]
        waiting.setdefault(name, {})[row] = one
        if len(waiting[name]) == len(slices := units[name]):
            masks, peaks = zip(*map(waiting.pop(name).__getitem__, slices), strict=True)
            mask, truth = np.stack(masks), np.stack([frames.truth(each) for each in slices])
            part = np.s_[:] if stacked else 0
            yield name, row, Marked(mask[part], max(peaks)), truth[part]


class TimedMasks:
    """A network's masks for these frames, each at its own size."""

    def __init__(self, segmenter: Segmenter, frames: Frames, rows: Rows) -> None:
        self._segmenter, self._frames, self._rows = segmenter, frames, rows
        self._seconds: list[float] = []

    def __iter__(self) -> Iterator[Marked]:
        frames = self._frames
        sizes = frames.index[["height", "width"]].to_numpy()
        for start in range(0, len(self._rows), self._segmenter.batch):
            batch = self._rows[start : start + self._segmenter.batch]
            images, started = frames.images(batch), time.perf_counter()
            probabilities = self._segmenter.probabilities(images)
            masks = [
                mask_at(own, height, width, frames.crop)
                for own, (height, width) in zip(probabilities, sizes[batch].tolist(), strict=True)
            ]
            self._seconds.append(time.perf_counter() - started)
            yield from map(Marked, masks, peaks_of(probabilities, frames.masks(batch) != IGNORE))

    @property
    def frames_per_second(self) -> float:
        """From the median batch, which leaves out the first one's warm-up."""
        return round(self._segmenter.batch / statistics.median_low(self._seconds), 1)
