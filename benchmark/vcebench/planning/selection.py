"""Which frames a cell is given. Every model and strategy shares it."""

import functools
from dataclasses import dataclass
from typing import Literal

from vcebench.data.budgets import unlabelled_rows
from vcebench.data.frames import Rows
from vcebench.data.prepare import PreparedData
from vcebench.digests import digest
from vcebench.suite.budget import Budget
from vcebench.suite.choices import Choice

HeldOut = Literal["val", "test"]


@dataclass(frozen=True, eq=False)
class Selection:
    data: PreparedData
    budget: Budget
    """As rows show it, so a file of ids goes by its count."""
    fold: int
    seed: int
    labelled: Rows

    @functools.cached_property
    def drawn(self) -> int:
        """What a budget counts: the labelled frames that show something."""
        return int((self.data.frames.index["foreground"].to_numpy()[self.labelled] > 0).sum())

    @property
    def unlabelled(self) -> Rows:
        return unlabelled_rows(self.data.folds[self.fold], self.labelled)

    def held_out(self, split: HeldOut) -> Rows:
        fold = self.data.folds[self.fold]
        return fold.val if split == "val" else fold.test

    @functools.cached_property
    def labelled_content(self) -> str:
        return self.data.frames.content(self.labelled, masks=True)

    @functools.cached_property
    def labelled_frames(self) -> str:
        """A digest that no crop changes, so that rows with and without one may be ranked."""
        return self.data.frames.content(self.labelled, masks=True, cropped=False)

    @functools.cached_property
    def unlabelled_content(self) -> str:
        return self.data.frames.content(self.unlabelled, masks=False)

    @functools.cached_property
    def held_out_content(self) -> dict[HeldOut, str]:
        """Ids and groups count too, since scores are stored under them."""
        data = self.data
        splits: tuple[HeldOut, ...] = "val", "test"
        return {
            split: digest(data.frames.content(rows, masks=True), *data.names(rows))
            for split in splits
            for rows in [self.held_out(split)]
        }


@dataclass(frozen=True, eq=False)
class FurtherSet:
    """A dataset under `test_on`."""

    choice: Choice
    data: PreparedData
    classes: tuple[int, ...]
    """Each trained class's index here."""

    @property
    def rows(self) -> Rows:
        return self.data.folds[0].test

    @functools.cached_property
    def content(self) -> str:
        frames = self.data.frames.content(self.rows, masks=True)
        return digest(frames, *self.data.names(self.rows), self.classes)
