"""From a suite's budgets to a dataset's labelled frames: drawn, named by the dataset, or listed."""

from dataclasses import dataclass, field

import numpy as np

from vcebench.data.budgets import labelled_rows
from vcebench.data.frames import Rows
from vcebench.data.lists import listed_rows
from vcebench.data.prepare import PreparedData
from vcebench.errors import InputError, suggest
from vcebench.messages import counted
from vcebench.planning.selection import Selection
from vcebench.suite.budget import Budget
from vcebench.suite.load import Suite


@dataclass
class Budgets:
    suite: Suite
    labels: dict[str, str] = field(default_factory=dict)
    """What rows call each file of ids, whose path may name a patient."""

    def selections(self, data: PreparedData, budget: Budget) -> list[Selection]:
        """One for each fold and seed."""
        given = self._given(data, budget)
        if given is not None:
            _require_training_frames(data, given)
            budget = self._shown(budget, len(given))
        return [
            Selection(data, budget, fold, seed, labelled)
            for fold, split in enumerate(data.folds)
            for seed in self.suite.seeds
            for labelled in [
                labelled_rows(split, data.groups, budget, fold, seed)
                if given is None
                else split.train[np.isin(split.train, given)]
            ]
        ]

    def _given(self, data: PreparedData, budget: Budget) -> Rows | None:
        if budget.unit == "file":
            names = (list(data.frames.index[column]) for column in ("id", "file", "volume"))
            return np.array(listed_rows(self.suite.budget_files[budget], *names))
        if budget.unit != "named":
            return None
        if budget.name not in (known := data.dataset.budgets):
            advice = suggest(budget, known) if known else "Write a count, as in 50 or '2 groups'."
            if " listed" in budget.name:
                advice = "Give that list's file in its place, as in --set 'budgets=[FILE, all]'."
            raise InputError(f"there is no budget '{budget}'. {advice}")
        rows = data.frames.rows(ids := list(known[budget.name]))
        if (rows < 0).any():
            raise InputError(
                f"the budget '{budget}' needs '{ids[rows.argmin()]}', which is absent."
            )
        return rows

    def _shown(self, budget: Budget, count: int) -> Budget:
        if budget.unit == "file" and budget.name not in self.labels:
            twins = sum(label.startswith(f"{count} ") for label in self.labels.values())
            self.labels[budget.name] = f"{count} listed" + f" #{twins + 1}" * bool(twins)
        return Budget(0, "named", self.labels.get(budget.name, budget.name))


def _require_training_frames(data: PreparedData, rows: Rows) -> None:
    index = data.frames.index
    for split in data.folds:
        if len(strays := rows[~np.isin(rows, split.train)]):
            why = "is held out" if index["labelled"].iloc[strays[0]] else "has no mask"
            raise InputError(
                f"the list names {counted(len(strays), 'frame')} that cannot be labelled: "
                f"'{data.frames.ids(strays)[0]}' {why}. List training frames only, and fix the "
                "split with 'lists:'."
            )
    if not index["foreground"].iloc[rows].any():
        raise InputError("none of the listed frames shows any foreground.")
