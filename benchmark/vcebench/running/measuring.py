"""Scoring a cell's stored masks with plugins' metrics."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from vcebench.data.frames import Frames
from vcebench.errors import InputError
from vcebench.media.images import Pixels
from vcebench.media.masks import read_indices
from vcebench.messages import say
from vcebench.plugin.registry import Registry
from vcebench.plugin.specs import MetricSpec
from vcebench.scoring.held_out import measure_masks
from vcebench.store.evaluations import EvaluationFolder
from vcebench.store.leaderboards import Run, cached_frames_of
from vcebench.store.reading import Damaged
from vcebench.store.records import MetricColumn


def measure(
    folder: EvaluationFolder, frames: Frames, columns: Iterable[MetricColumn], registry: Registry
) -> list[Exception]:
    """Fill the columns that the folder lacks. Returns the errors of the metrics that failed."""
    record, faults = folder.record(), []
    for column in folder.lacks(record, columns):
        ids = folder.scored_ids(record)
        try:
            metric, masks = _metric(column, registry), _masks(folder, ids)
            values = measure_masks(frames, frames.rows(ids), masks, metric, column.label)
        except Damaged:
            raise
        except Exception as error:
            faults.append(error)
        else:
            folder.write_metric(record, column, values)
    return faults


def measure_outside_rows(run: Run, registry: Registry) -> None:
    """A row that cannot be measured keeps a gap in that column."""
    for entry in (entry for entry in run.entries if entry.outside):
        folder, columns = run.evaluation(entry), run.leaderboard.metrics
        try:
            lacking = folder.lacks(folder.record(), columns)
            faults = (
                measure(folder, cached_frames_of(run.facts(entry)), lacking, registry)
                if lacking
                else []
            )
        except InputError as error:
            faults = [error]
        for fault in faults:
            say(f"'{entry.model}' lacks a metric until a run adds it: {fault}", "yellow")


def _metric(column: MetricColumn, registry: Registry) -> Callable[[Any, Any], float]:
    plugin = registry.find(MetricSpec, column.name)
    if plugin.source != column.source:
        raise InputError(f"The metric '{column.name}' has been edited. Run the suite again.")
    metric: Callable[[Any, Any], float] = plugin.build(column.options)
    return metric


def _masks(folder: EvaluationFolder, ids: list[str]) -> Iterator[Pixels]:
    for path in map(folder.mask, ids):
        try:
            yield read_indices(path)
        except InputError as error:
            raise Damaged(path) from error
