"""A suite and its folder: which cells it has, and which of them are missing."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from vcebench.errors import InputError
from vcebench.files import PathLike
from vcebench.planning.cells import Cell
from vcebench.planning.comparable import check_comparisons
from vcebench.planning.crossing import plan_cells
from vcebench.planning.entries import leaderboard_key, leaderboard_of
from vcebench.planning.labelled import Budgets
from vcebench.planning.states import State, state_of
from vcebench.planning.winners import winners_on_test
from vcebench.store.leaderboards import Run, RunFolder
from vcebench.store.records import Leaderboard
from vcebench.store.results import read_results
from vcebench.suite.load import Suite


@dataclass(frozen=True)
class Plan:
    suite: Suite
    out: Path
    planned: list[Cell]
    """Without the winners of sweeps."""

    @classmethod
    def of(cls, suite: Suite, out: PathLike | None) -> "Plan":
        default = Path("runs", re.sub(r"[^\w. -]|^\.", "_", suite.name))
        folder = Path(out).expanduser() if out else default
        if folder.exists() and not folder.is_dir():
            raise InputError(f"--out {folder}: that is a file. Name a folder.")
        cells = plan_cells(suite, budgets := Budgets(suite))
        suite = replace(suite, comparisons=[c.renamed(budgets.labels) for c in suite.comparisons])
        if suite.comparisons:
            check_comparisons(suite, leaderboard_of(suite, "", cells, False).entries)
        stored = {path.name for kind in ("trainings", "cells") for path in folder.glob(f"{kind}/*")}
        counts = {int(n[1]) for name in stored if (n := re.search(r"_v([1-9]\d?|100)$", name))}
        found = [_as_stored(cell, folder, stored, sorted(counts)) for cell in cells]
        plan = cls(suite, folder, found)
        return plan.knowing({cell.method: False for cell in found if not cell.reads_unlabelled})

    def knowing(self, reads_unlabelled: Mapping[str, bool]) -> "Plan":
        """Given for each method, since it decides what belongs in a training's key."""

        def informed(cell: Cell) -> Cell:
            reads = reads_unlabelled.get(cell.method, cell.reads_unlabelled)
            is_settled = reads == cell.reads_unlabelled or cell.training(self.out).record()
            return cell if is_settled else replace(cell, reads_unlabelled=reads)

        return replace(self, planned=list(map(informed, self.planned)))

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.out)

    @property
    def key(self) -> str:
        return leaderboard_key(self.suite, self.planned)

    def winners(self) -> list[Cell]:
        swept = [cell for cell in self.planned if cell.variant]
        if self.suite.split != "test" or not swept:
            return []
        leaderboard = self.leaderboard(swept)
        results = read_results(Run(self.out, leaderboard, leaderboard.entries))
        return winners_on_test(swept, {r.folder.path.name: r for r in results})

    def leaderboard(self, cells: list[Cell], finished: bool = False) -> Leaderboard:
        return leaderboard_of(self.suite, self.key, cells, finished)

    def states(self, cells: list[Cell], forced: str = "") -> list[State]:
        return [state_of(cell, self.out, forced) for cell in cells]


def _as_stored(cell: Cell, out: Path, stored: set[str], validations: list[int]) -> Cell:
    """The cell under the name that the folder has for its weights, if it has one.

    A training lacks the pool in its key once its strategy was seen to read none. And one that was
    validated has the very weights of one that was not.
    """
    forms = [replace(cell, reads_unlabelled=False), cell] if stored else []
    if found := next((one for one in forms if {one.training_name, one.name} & stored), None):
        return found
    watched = (
        replace(one, train=one.train.model_copy(update={"validations": count}))
        for one in forms
        for count in validations
        if not cell.train.validations
    )
    return next((one for one in watched if one.training(out).record()), cell)
