"""`verify`: training a published cell again, to see whether it agrees."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from vcebench.analysis.pooling import pool
from vcebench.errors import InputError, RunStopped, suggest
from vcebench.files import PathLike
from vcebench.published.board_suite import portable, suite_of
from vcebench.published.opening import open_board
from vcebench.published.record import PublishedRow
from vcebench.running.api import run_suite
from vcebench.running.comparing import load_board_suite, trained_rows
from vcebench.store.leaderboards import Run
from vcebench.store.results import read_results

if TYPE_CHECKING:
    from vcebench.suite.load import Suite

_ROUNDING = 1e-6


@dataclass(frozen=True)
class Agreement:
    """A cell's Dice as it was published, and as it came out here."""

    cell: str
    published: float
    retrained: float
    spread: float
    """The SD over the row's published seeds. NaN if it has one."""
    changes: list[str]
    """What is not as it was when the cell was published."""

    @property
    def agrees(self) -> bool:
        """Whether the two are within one SD of each other. Without an SD they must be equal."""
        gap = abs(self.retrained - self.published)
        return gap <= _ROUNDING or gap <= self.spread

    def __str__(self) -> str:
        if math.isnan(self.spread):
            verdict = "It is equal." if self.agrees else "It differs, and one seed gives no spread."
        else:
            start = (
                "It agrees: that is within" if self.agrees else "It does not agree: that is over"
            )
            verdict = f"{start} the seeds' SD of {self.spread:.4f}."
        changes = f"\nChanged since: {', '.join(self.changes)}." * bool(self.changes)
        return (
            f"{self.cell}\nDice is {self.retrained:.4f} here, and {self.published:.4f} on the "
            f"board ({self.retrained - self.published:+z.4f}).\n{verdict}{changes}"
        )


def verify(
    board: PathLike,
    out: PathLike | None = None,
    *,
    dataset: str | None = None,
    model: str | None = None,
    strategy: str | None = None,
    variant: str | None = None,
    budget: str | int | None = None,
    seed: int | None = None,
    plugins: Sequence[PathLike] = (),
    overrides: Mapping[str, object] | None = None,
    device: str | None = None,
) -> Agreement:
    """Train one seed of a board's row again, with all of its folds, even if it is cached.

    Name each axis on which the board has a choice. The seed is the row's first unless it is given.
    """
    published = open_board(board)
    wanted = {"dataset": dataset, "model": model, "strategy": strategy, "budget": budget}
    row = _chosen(trained_rows(published), wanted | {"variant": variant})
    dice = {one.seed: one.scores["dice"] or 0.0 for one in row.seeds if not one.failed}
    if (seed := min(dice) if seed is None else seed) not in dice:
        raise InputError(f"--seed {seed}: that row has no such seed. {suggest('', map(str, dice))}")
    assert row.settings
    document = suite_of(published, [row], f"{published.name}-verify")
    document.data |= {"seeds": [seed], "train": portable(published.train_of(row.settings))}
    document.data["models"][0].pop("train", None)

    def load() -> "Suite":
        suite = load_board_suite(document, published, plugins, overrides or {})
        return replace(suite, command="vcebench verify")

    table = run_suite(load, out, board=published, device=device, force=True)
    if table.attrs["failures"] or (table["status"] != "ok").any():
        raise RunStopped("The cell failed, so there is nothing to compare.")
    folds = [r for r in read_results(Run.open(table.attrs["leaderboard"])) if not r.entry.outside]
    now, entry = folds[0].record, row.entry
    changes = [cause for cause, key in row.causes.items() if now.causes.get(cause, key) != key]
    place = next(one for one in row.seeds if one.seed == seed).cells[0].environment
    if now.environment and place is not None:
        here, there = (
            dict(how) | how.versions for how in (now.environment, published.environments[place])
        )
        facts = "device", "precision", "threads", "vcebench", "torch"
        changes += [f"{k} ({there.get(k)} to {here[k]})" for k in facts if here[k] != there.get(k)]
    names = entry.dataset, entry.model, entry.strategy, entry.variant, f"budget {entry.budget}"
    return Agreement(
        " / ".join(filter(None, (*names, f"seed {seed}"))),
        dice[seed],
        pool(folds).scores["dice"],
        statistics.stdev(dice.values()) if len(dice) > 1 else math.nan,
        changes,
    )


def _chosen(rows: list[PublishedRow], wanted: Mapping[str, object]) -> PublishedRow:
    """Of a row that was published again after its code changed, the latest."""
    rows = [r for r in rows if not r.entry.tested_on and not all(one.failed for one in r.seeds)]
    rows = [row for row in rows if row.entry.split == "test"] or rows
    for axis, value in wanted.items():
        if value is not None:
            known = {getattr(row.entry, axis) for row in rows}
            if not (rows := [row for row in rows if getattr(row.entry, axis) == str(value)]):
                raise InputError(
                    f"--{axis} {value}: no such row is published. {suggest(value, known)}"
                )
    for axis in wanted:
        if len(known := {getattr(row.entry, axis) for row in rows}) != 1:
            raise InputError(f"Say which --{axis} to train again: {', '.join(sorted(known))}.")
    return rows[-1]
