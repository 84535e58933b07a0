"""Scoring a cell's stored masks with plugins' metrics."""

from collections.abc import Iterable, Iterator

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
) -> None:
    """Fill the columns that the folder lacks."""
    record = folder.record()
    for column in folder.lacks(record, columns):
        plugin = registry.find(MetricSpec, column.name)
        if plugin.source != column.source:
            raise InputError(f"The metric '{column.name}' has been edited. Run the suite again.")
        metric = plugin.spec.build(**plugin.arguments(column.options))
        ids = folder.scored_ids(record)
        values = measure_masks(frames, frames.rows(ids), _masks(folder, ids), metric, column.label)
        folder.write_metric(record, column, values)


def measure_outside_rows(run: Run, registry: Registry) -> None:
    """A row that cannot be measured keeps a gap in that column."""
    for entry in (entry for entry in run.entries if entry.outside):
        folder, columns = run.evaluation(entry), run.leaderboard.metrics
        try:
            if folder.lacks(folder.record(), columns):
                measure(folder, cached_frames_of(run.facts(entry)), columns, registry)
        except Exception as error:  # A plugin's own, too.
            say(
                f"'{entry.model}' lacks a metric until a run of the suite adds it: {error}",
                "yellow",
            )


def _masks(folder: EvaluationFolder, ids: list[str]) -> Iterator[Pixels]:
    for path in map(folder.mask, ids):
        try:
            yield read_indices(path)
        except InputError as error:
            raise Damaged(path) from error
