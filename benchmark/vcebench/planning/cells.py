"""A cell: one dataset x model x strategy x variant x budget x fold x seed."""

import functools
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from vcebench.data.budgets import labelled_rows, unlabelled_rows
from vcebench.data.frames import Rows
from vcebench.data.prepare import PreparedData
from vcebench.digests import digest
from vcebench.plugin.sources import harness_digest
from vcebench.scoring.aggregate import SCORING_RULES
from vcebench.store.cells import CellFolder
from vcebench.suite.budget import Budget
from vcebench.suite.choices import Choice
from vcebench.suite.settings import TrainSettings


@dataclass(frozen=True)
class Cell:
    dataset: Choice
    model: Choice
    strategy: Choice
    train: TrainSettings
    variant: str
    budget: Budget
    fold: int
    seed: int
    split: Literal["val", "test"]
    data: PreparedData

    @property
    def labelled(self) -> Rows:
        split = self.data.folds[self.fold]
        return labelled_rows(split, self.data.groups, self.budget, self.fold, self.seed)

    @property
    def unlabelled(self) -> Rows:
        return unlabelled_rows(self.data.folds[self.fold], self.labelled)

    @property
    def scored(self) -> Rows:
        split = self.data.folds[self.fold]
        return split.val if self.split == "val" else split.test

    @functools.cached_property
    def causes(self) -> dict[str, str]:
        """A digest of each thing that decides the numbers. No label and no path is among them."""
        settings = self.model.identity, self.strategy.identity, self.train.model_dump()
        return {
            "the settings": digest(settings),
            "the data": digest(self.data.fingerprint, len(self.data.dataset.classes)),
            "the split": digest(self.data.split_fingerprint, self.data.pool_fingerprint),
            "the dataset's source": self.dataset.source,
            "the model's source": self.model.source,
            "the strategy's source": self.strategy.source,
            "the harness": harness_digest(),
        }

    @property
    def recipe(self) -> str:
        return digest(self.causes, str(self.budget), self.split)

    @functools.cached_property
    def name(self) -> str:
        words = f"{self.model.name[:40]}_{self.strategy.name[:40]}_{self.budget}_seed{self.seed}"
        key = digest(self.recipe, self.fold, self.seed)
        return f"{re.sub(r'[^a-zA-Z0-9_-]', '-', words).lstrip('-')}_{key}"

    @functools.cached_property
    def compilation(self) -> str:
        """Shared by the cells that one compiled step can serve."""
        choices = self.model.identity, self.strategy.identity
        return digest(choices, self.train.model_dump(), len(self.data.dataset.classes))

    def on_val(self) -> "Cell":
        """The same training, scored on the validation split."""
        return replace(self, split="val")

    def folder(self, out: Path) -> CellFolder:
        return CellFolder(out / "cells" / self.name)

    def ids(self) -> dict[str, list[str]]:
        rows = {"labelled": self.labelled, "unlabelled": self.unlabelled, "test": self.scored}
        return {role: self.data.frames.ids(chosen) for role, chosen in rows.items()}

    def record(self) -> dict[str, Any]:
        """What `cell.json` says, whatever the outcome."""
        choices = {"model": self.model, "strategy": self.strategy}
        plugins = {
            kind: {"name": choice.name, "options": choice.options, "origin": choice.origin}
            for kind, choice in choices.items()
        }
        return {
            "settings": {
                "dataset": {"name": self.dataset.name, **self.dataset.harness_options},
                **plugins,
                "train": self.train.model_dump(),
                "budget": str(self.budget),
                "fold": self.fold,
                "seed": self.seed,
                "split": self.split,
            },
            "classes": self.data.frames.classes,
            "data_fingerprint": self.data.fingerprint,
            "scoring_rules": SCORING_RULES,
            "causes": self.causes,
        }

    def __str__(self) -> str:
        fold = f"fold {self.fold}" if len(self.data.folds) > 1 else ""
        names = self.dataset.label, self.model.label, self.strategy.label, self.variant
        rest = (
            f"budget {self.budget}",
            fold,
            f"seed {self.seed}",
            self.split if self.split == "val" else "",
        )
        return " / ".join(filter(None, (*names, *rest)))
