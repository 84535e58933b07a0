"""One seed's scores, pooled over its folds: all that the statistics need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from vcebench.analysis.statistics import Floats
from vcebench.scoring.aggregate import Columns, aggregate, weights
from vcebench.store.evaluations import added_means
from vcebench.store.records import MetricColumn
from vcebench.store.results import Result
from vcebench.suite.metrics import DETECTION, MEANS


@dataclass(frozen=True)
class Pooled:
    scores: Mapping[str, float]
    shares: Floats
    """Of the mean, for each group that shows foreground, in the order of their names."""
    by_group: Mapping[str, Floats]
    """Only metrics that are means over frames have a score for each group."""

    def on_groups(self, places: Sequence[int]) -> "Pooled":
        """What these groups alone score."""
        shares = self.shares[list(places)] / self.shares[list(places)].sum()
        by_group = {name: values[list(places)] for name, values in self.by_group.items()}
        return Pooled({k: float(v @ shares) for k, v in by_group.items()}, shares, by_group)


@dataclass(frozen=True, eq=False)
class PublishedResult(Result):
    """A cell of a published board, which has no files and no frames."""

    pooled: Pooled = field(kw_only=True)

    @property
    def scores(self) -> dict[str, float | int | None]:
        return self.record.scores


def is_a_mean(column: MetricColumn) -> bool:
    return bool(column.key) or column.label in MEANS


def frames_of(folds: Sequence[Result]) -> Columns:
    found = [fold.frame_scores for fold in folds]
    if len(found) == 1:
        return found[0]
    return {name: np.concatenate([scores[name] for scores in found]) for name in found[0]}


def pool(folds: Sequence[Result]) -> Pooled:
    """A published cell already carries its whole seed."""
    if published := [fold.pooled for fold in folds if isinstance(fold, PublishedResult)]:
        return published[0]
    frames, columns = frames_of(folds), folds[0].columns
    present = frames["true"] > 0
    member_of = np.unique(frames["group"][present], return_inverse=True)[1]
    weight = weights(frames)[present]
    shares = np.bincount(member_of, weight).astype(float)
    by_group = {
        name: np.bincount(member_of, weight * frames[name][present]) / shares
        for name in {"dice", *(column.label for column in columns if is_a_mean(column))}
    }
    scores = aggregate(frames) | added_means(frames, columns) | _detection(folds)
    return Pooled(scores, shares, by_group)


def _detection(folds: Sequence[Result]) -> dict[str, float]:
    """A mean over folds, since two networks' probabilities are not on one scale."""
    found = {name: [fold.record.scores.get(name) for fold in folds] for name in DETECTION}
    known = {name: [one for one in values if one is not None] for name, values in found.items()}
    return {name: float(np.mean(values)) for name, values in known.items() if values}
