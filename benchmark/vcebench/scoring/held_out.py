"""Scoring a cell's held-out frames."""

import math
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from vcebench.data.frames import Frames, Rows
from vcebench.errors import InputError
from vcebench.media.classes import IGNORE
from vcebench.media.images import Pixels
from vcebench.scoring.segment import Segmenter, mask_at


def score_masks(
    frames: Frames,
    rows: Rows,
    groups: Iterable[str],
    masks: Iterable[Pixels],
    keep: Callable[[str, Pixels], None],
) -> list[dict[str, Any]]:
    """The lines of `frames.csv`. `keep` is given each frame's id and mask."""
    from vcebench.scoring.metrics import frame_scores  # Slow to import, so after the first step.

    lines = []
    for row, name, group, mask in zip(rows, frames.ids(rows), groups, masks, strict=True):
        keep(name, mask)
        scores = frame_scores(mask, frames.truth(row), len(frames.classes))
        lines += [{"id": name, "group": group, **found} for found in scores]
    return lines


def measure_masks(
    frames: Frames,
    rows: Rows,
    masks: Iterable[Pixels],
    metric: Callable[[Any, Any], float],
    name: str,
) -> list[float | None]:
    """A plugin's metric for each line of `frames.csv`, or None where the truth lacks the class."""
    values: list[float | None] = []
    for row, frame_id, mask in zip(rows, frames.ids(rows), masks, strict=True):
        truth = frames.truth(row)
        for index in range(1, len(frames.classes)):
            true, marked = truth == index, (mask == index) & (truth != IGNORE)
            values.append(value := float(metric(marked, true)) if true.any() else None)
            if value is not None and not math.isfinite(value):
                raise InputError(
                    f"The metric '{name}' gave {value} for '{frame_id}'. "
                    "A mean needs a number for every frame, also a missed one."
                )
    return values


class TimedMasks:
    """A network's masks for these frames, each at its own size."""

    def __init__(self, segmenter: Segmenter, frames: Frames, rows: Rows) -> None:
        self._segmenter, self._frames, self._rows = segmenter, frames, rows
        self._seconds: list[float] = []

    def __iter__(self) -> Iterator[Pixels]:
        sizes = self._frames.index[["height", "width"]].to_numpy()
        for start in range(0, len(self._rows), self._segmenter.batch):
            batch = self._rows[start : start + self._segmenter.batch]
            images, started = self._frames.images(batch), time.perf_counter()
            outputs = zip(self._segmenter.probabilities(images), sizes[batch].tolist(), strict=True)
            masks = [mask_at(probabilities, *size) for probabilities, size in outputs]
            self._seconds.append(time.perf_counter() - started)
            yield from masks

    @property
    def frames_per_second(self) -> float:
        """From the median batch, which leaves out the first one's warm-up."""
        return round(self._segmenter.batch / statistics.median_low(self._seconds), 1)
