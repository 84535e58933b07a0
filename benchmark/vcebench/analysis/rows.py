"""A leaderboard's row: the cells that differ only in fold and seed."""

import functools
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vcebench.analysis.statistics import Floats
from vcebench.scoring.aggregate import aggregate, weights
from vcebench.store.records import Entry, Evaluation
from vcebench.store.results import Result


@dataclass(eq=False)
class Row:
    cells: list[Result]
    variant: str
    """The swept options, and whatever else tells this row from another of the same name."""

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
    def labels(self) -> float:
        return float(np.mean([cell.entry.labels for cell in self.cells]))

    @property
    def pretrained(self) -> bool:
        return bool(self.record.training and self.record.training.pretrained)

    @property
    def method(self) -> str:
        names = self.entry.model, self.entry.strategy, self.variant
        return ", ".join(filter(None, names))

    @functools.cached_property
    def trouble(self) -> str:
        """Such as '1 failed'. The seeds that survived would flatter a row, so it is not ranked."""
        counts = Counter(cell.record.status for cell in self.cells if not cell.is_ok)
        return ", ".join(f"{count} {status}" for status, count in counts.items())

    @functools.cached_property
    def by_seed(self) -> dict[int, dict[str, NDArray[Any]]]:
        """For each whole seed, the scores of its folds' frames, pooled."""
        pooled = {}
        for seed in sorted({cell.entry.seed for cell in self.cells}):
            cells = [cell for cell in self.cells if cell.entry.seed == seed]
            if all(cell.is_ok for cell in cells):
                folds = [cell.frame_scores for cell in cells]
                pooled[seed] = {name: np.concatenate([f[name] for f in folds]) for name in folds[0]}
        return pooled

    @functools.cached_property
    def _aggregates(self) -> list[dict[str, float]]:
        return [aggregate(scores) for scores in self.by_seed.values()]

    def mean(self, metric: str) -> float:
        return float(np.mean([a[metric] for a in self._aggregates])) if self.by_seed else np.nan

    def spread(self, metric: str) -> float:
        """The sample standard deviation over seeds."""
        values = [scores[metric] for scores in self._aggregates]
        return float(np.std(values, ddof=1)) if len(values) > 1 else np.nan

    @functools.cached_property
    def by_group(self) -> tuple[list[str], Floats, Floats]:
        """The groups that show foreground, their shares of the mean, and Dice as seeds x groups."""
        dice = []
        for scores in self.by_seed.values():
            present = scores["true"] > 0
            names, member_of = np.unique(scores["group"][present], return_inverse=True)
            weight = weights(scores)[present]
            shares = np.bincount(member_of, weight).astype(float)
            dice.append(np.bincount(member_of, weight * scores["dice"][present]) / shares)
        return list(names), shares, np.array(dice)

    def cost(self, name: str) -> float:
        found = (getattr(cell.record.training, name, None) for cell in self.cells if cell.is_ok)
        known = [value for value in found if value is not None]
        return float(np.mean(known)) if known else np.nan
