"""A leaderboard's row: the cells that differ only in fold and seed."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vcebench.analysis.pooling import Pooled, PublishedResult, pool
from vcebench.analysis.statistics import Floats
from vcebench.store.records import Entry, Evaluation
from vcebench.store.results import Result
from vcebench.suite.crop import Crop


@dataclass(eq=False)
class Row:
    cells: list[Result]
    variant: str
    """The swept options, and whatever else tells this row from another of the same name."""
    place: int = 0
    """In the order of the suites."""
    only_groups: Sequence[int] = ()
    """If any are given, its scores are those of these groups."""

    @property
    def entry(self) -> Entry:
        return self.cells[0].entry

    @functools.cached_property
    def record(self) -> Evaluation:
        return next((cell for cell in self.cells if cell.is_ok), self.cells[0]).record

    @property
    def train(self) -> dict[str, Any]:
        """The training settings, which outside predictions lack."""
        return self.record.settings.train if self.record.settings else {}

    @property
    def crop(self) -> Crop | None:
        """Of the frames that it trained on."""
        stored = self.record.settings and self.record.settings.dataset.get("crop")
        return Crop(**stored) if stored and any(stored.values()) else None

    @property
    def labels(self) -> float:
        return float(np.mean([cell.entry.labels for cell in self.cells]))

    @property
    def pretrained(self) -> bool:
        return bool(self.record.training and self.record.training.pretrained)

    @property
    def method(self) -> str:
        names = self.entry.model, self.entry.strategy, self.variant
        return ", ".join(filter(None, names))

    @property
    def family(self) -> str:
        """As `method`, but shared by a sweep's winners, which may differ from budget to budget."""
        is_winner = self.entry.split == "test" and self.variant == self.entry.variant
        names = self.entry.model, self.entry.strategy
        return ", ".join(filter(None, names)) if is_winner else self.method

    @property
    def published(self) -> bool:
        return all(isinstance(cell, PublishedResult) for cell in self.cells)

    @property
    def has_frames(self) -> bool:
        """Whether each frame's scores and masks are at hand."""
        return not any(isinstance(cell, PublishedResult) for cell in self.cells)

    @functools.cached_property
    def trouble(self) -> str:
        """Such as '1 failed'. The seeds that survived would flatter a row, so it is not ranked."""
        counts = Counter(cell.record.status for cell in self.cells if not cell.is_ok)
        return ", ".join(f"{count} {status}" for status, count in counts.items())

    @functools.cached_property
    def cells_by_seed(self) -> dict[int, list[Result]]:
        """The folds of each seed that has all of them."""
        found = defaultdict(list)
        for cell in sorted(self.cells, key=lambda cell: cell.entry.seed):
            found[cell.entry.seed].append(cell)
        return {seed: folds for seed, folds in found.items() if all(f.is_ok for f in folds)}

    @functools.cached_property
    def by_seed(self) -> dict[int, Pooled]:
        whole = {seed: pool(folds) for seed, folds in self.cells_by_seed.items()}
        places = self.only_groups
        return {seed: one.on_groups(places) for seed, one in whole.items()} if places else whole

    def scores(self, metric: str) -> list[float]:
        """One for each seed. NaN where it was not measured."""
        return [pooled.scores.get(metric, math.nan) for pooled in self.by_seed.values()]

    def mean(self, metric: str) -> float:
        return math.fsum(self.scores(metric)) / len(self.by_seed) if self.by_seed else np.nan

    def spread(self, metric: str) -> float:
        """The sample standard deviation over seeds."""
        scores, mean = self.scores(metric), self.mean(metric)
        if len(scores) < 2:
            return np.nan
        return math.hypot(*(score - mean for score in scores)) / math.sqrt(len(scores) - 1)

    @property
    def shares(self) -> Floats:
        return next(iter(self.by_seed.values())).shares

    def by_group(self, metric: str, seeds: Iterable[int]) -> Floats | None:
        """As seeds x groups, if each of these seeds has it."""
        found = [self.by_seed[seed].by_group.get(metric, ()) for seed in seeds]
        return np.array(found) if {*map(len, found)} == {len(self.shares)} else None


def by_hardware(rows: Iterable[Row]) -> dict[str, list[Result]]:
    """The finished cells, by what trained them."""
    found = defaultdict(list)
    for cell in (cell for row in rows for cell in row.cells if cell.is_ok):
        found[cell.record.environment.hardware if cell.record.environment else ""].append(cell)
    return dict(sorted(found.items()))


def mean_cost(cells: Iterable[Result], name: str) -> float:
    found = (getattr(cell.record.training, name, None) for cell in cells if cell.is_ok)
    known = [value for value in found if value is not None]
    return float(np.mean(known)) if known else np.nan
