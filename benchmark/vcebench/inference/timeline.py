"""A whole video, as a timeline and its events."""

import csv
import functools
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import astuple, fields
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from vcebench.inference.events import EventFinder, Moment
from vcebench.inference.predictor import Predictor
from vcebench.media.images import Pixels
from vcebench.media.overlays import draw_sheet, outlined
from vcebench.reporting.plots import COLOURS, render
from vcebench.sheets import csv_text
from vcebench.user_files import OutputFolder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OUTPUTS = ("timeline.csv", "events.csv", "timeline.png", "peaks.png")
_EVENT_COLUMNS = (
    *("event", "start_index", "end_index", "start_time", "end_time", "positive_frames"),
    *("peak_index", "peak_time", "peak_share", "peak_confidence"),
)
_PLOT_POINTS = 2000


def write_timeline(
    model: Predictor, frames: Iterable[tuple[float, Pixels]], out: OutputFolder, finder: EventFinder
) -> int:
    """Write each of OUTPUTS, and return the number of frames."""
    timeline, events, plot, peaks = OUTPUTS
    times, shares = array("d"), array("d")
    with out.writing(timeline) as scratch, scratch.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(field.name for field in fields(Moment))
        for moment, frame in _moments(model, frames):
            writer.writerow(astuple(moment))
            finder.add(moment, frame)
            times.append(moment.time)
            shares.append(moment.foreground_share)
    rows = [
        (
            number,
            e.start.index,
            e.end.index,
            e.start.time,
            e.end.time,
            e.positive_frames,
            *astuple(e.peak),
        )
        for number, e in enumerate(finder.events, 1)
    ]
    out.write(
        events,
        csv_text(
            _EVENT_COLUMNS, [dict(zip(_EVENT_COLUMNS, r, strict=True)) for r in rows]
        ).encode(),
    )
    out.write(
        plot, render(functools.partial(_draw, np.array(times), np.array(shares), finder), "png")
    )
    out.write(peaks, render(functools.partial(_draw_peaks, model, finder), "png"))
    return len(times)


def _moments(
    model: Predictor, frames: Iterable[tuple[float, Pixels]]
) -> Iterator[tuple[Moment, Pixels]]:
    index = 0
    for batch, probabilities in model.batches(frames):
        for (time, frame), (share, confidence) in zip(
            batch, _summaries(probabilities), strict=True
        ):
            yield Moment(index, round(time, 4), round(share, 6), round(confidence, 4)), frame
            index += 1


def _summaries(probabilities: Tensor) -> list[list[float]]:
    """Per frame: the share marked, and the marked pixels' mean probability of being foreground."""
    background = probabilities[:, 0]
    marked = (probabilities[:, 1:].amax(dim=1) > background).float()
    count = marked.sum(dim=(1, 2))
    confidence = ((1 - background) * marked).sum(dim=(1, 2)) / count.clamp(min=1)
    return torch.stack([count / background[0].numel(), confidence], dim=1).tolist()


def _draw(times: np.ndarray, shares: np.ndarray, finder: EventFinder, figure: "Figure") -> None:
    figure.set_size_inches(10, 2.8)
    axes = figure.subplots()
    # The highest share in each bin, so that a single bleeding frame stays visible.
    starts = np.arange(0, len(times), 1 + len(times) // _PLOT_POINTS)
    highest = 100 * np.maximum.reduceat(shares, starts)
    axes.fill_between(times[starts], highest, step="mid", color=COLOURS[0], linewidth=0.5)
    axes.axhline(
        100 * finder.min_share, color="#555555", linestyle="--", linewidth=0.8, label="threshold"
    )
    figure.legend(loc="outside upper right")
    for number in finder.pictures:
        peak = finder.events[number].peak
        place = peak.time, 100 * peak.foreground_share
        axes.annotate(str(number + 1), place, (0, 3), textcoords="offset points", ha="center")
    axes.set(
        xlabel="Time (s)", ylabel="Foreground (% of frame)", ylim=(0, 1.15 * max(highest.max(), 1))
    )


def _draw_peaks(model: Predictor, finder: EventFinder, figure: "Figure") -> None:
    numbers = sorted(finder.pictures)
    tiles = []
    for number, frame, mask in model.tagged_masks((n, finder.pictures[n]) for n in numbers):
        peak = finder.events[number].peak
        details = f"{peak.time:.1f} s, {peak.foreground_share:.1%}"
        tiles.append((outlined(frame, mask), f"Event {number + 1}: frame {peak.index}\n{details}"))
    if tiles:
        draw_sheet(tiles, 6, figure)
    else:
        figure.text(0.5, 0.5, "No events", ha="center")
