"""From a suite to its cells, refusing whatever cannot work before anything trains."""

import functools
import itertools
from collections.abc import Iterator
from typing import Literal

from vcebench.data.prepare import PreparedData
from vcebench.errors import InputError
from vcebench.messages import say
from vcebench.planning.cells import Cell
from vcebench.planning.datasets import DataOf
from vcebench.planning.entries import metric_columns
from vcebench.planning.labelled import Budgets
from vcebench.planning.selection import Selection
from vcebench.planning.winners import families
from vcebench.store.records import Scoring
from vcebench.suite.budget import Budget
from vcebench.suite.choices import Choice
from vcebench.suite.load import Suite
from vcebench.suite.recipe_plugins import recipe_plugins


def plan_cells(suite: Suite, budgets: Budgets | None = None) -> list[Cell]:
    budgets = budgets or Budgets(suite)
    cells = [cell for dataset in suite.datasets for cell in _cells_on(dataset, suite, budgets)]
    if not cells:
        raise InputError(f"{suite.document.place('exclude')}: this leaves no cell to run.")
    datasets = {(cell.dataset.label, id(cell.data)): cell.data for cell in cells}
    datasets |= {(f.choice.label, id(f.data)): f.data for cell in cells for f in cell.further_sets}
    notes = (
        f"Note on {label}: {note}" for (label, _), data in datasets.items() for note in data.notes
    )
    for note in dict.fromkeys(notes):
        say(note)
    for family in families(cells):
        if len({(c.data.labelled_fingerprint, c.data.split_fingerprint) for c in family}) > 1:
            raise InputError(
                f"{family[0].dataset.place}: this sweep changes the labelled frames or their "
                "split, so its variants cannot be compared. List them as separate datasets."
            )
    return cells


def _cells_on(dataset: Choice, suite: Suite, budgets: Budgets) -> Iterator[Cell]:
    data = DataOf(dataset, suite)

    @functools.cache
    def selections(size: int, budget: Budget) -> list[Selection]:
        pooled = data.pooled(size)
        try:
            return budgets.selections(pooled, budget)
        except InputError as error:
            place = suite.document.place("budgets", suite.budgets.index(budget))
            raise InputError(f"{place}: in '{dataset.label}', {error}") from error

    scoring, metrics = Scoring(**suite.evaluation.model_dump()), metric_columns(suite)
    if {train.size for train, _ in suite.trains} == {scoring.size}:
        scoring = scoring.model_copy(update={"size": None})
    axes = itertools.product(suite.models, suite.strategies, suite.trains, suite.budgets)
    for model, strategy, (shared, of_train), budget in axes:
        labels = {"dataset": dataset.label, "model": model.label, "strategy": strategy.label}
        if suite.excludes(**labels, budget=budget):
            continue
        train = shared.model_copy(update=model.harness_options)
        plugins = recipe_plugins(train, model, suite.document, suite.registry)
        names = dataset.variant, model.variant, strategy.variant, of_train.name
        variant = ", ".join(filter(None, names))
        own = [keys[1:] for keys in model.swept if keys[0] == "train"]
        swept = frozenset(keys[0] for keys in (*of_train.swept, *own) if keys)
        size, scored_size = shared.size, scoring.size or shared.size
        split = _scored_split(suite, dataset, data.own(size), sweeping=bool(variant))
        _check_validations(suite, dataset, data.own(size), train.validations, split, variant)
        further = data.further(size, scored_size) if suite.split == "test" else ()
        for selection in selections(size, budget):
            how = split, plugins, scoring, metrics, data.scored(size, scored_size), further
            cell = Cell(dataset, model, strategy, train, variant, swept, selection, *how)
            yield from [cell] if variant else cell.on_every_test_set()


def _scored_split(
    suite: Suite, dataset: Choice, data: PreparedData, sweeping: bool
) -> Literal["val", "test"]:
    has_val, has_test = _has_foreground(data, "val"), _has_foreground(data, "test")
    if sweeping and not (has_val and (has_test or suite.split == "val")):
        raise InputError(
            f"{dataset.place}: a sweep is decided on a validation split and then tested, but "
            f"'{dataset.label}' lacks {'a test' if has_val else 'a validation'} split. "
            "Use data with both, or list the values as separate entries."
        )
    only_val = not any(len(fold.test) for fold in data.folds)
    split: Literal["val", "test"] = "val" if sweeping or only_val else suite.split
    if not (has_val if split == "val" else has_test):
        raise InputError(
            f"{dataset.place}: '{dataset.label}' has no {split} frames with foreground to score."
        )
    return split


def _check_validations(
    suite: Suite, dataset: Choice, data: PreparedData, count: int, split: str, variant: str
) -> None:
    place, best = suite.document.place, suite.evaluation.checkpoint == "best"
    if count and not _has_foreground(data, "val"):
        raise InputError(
            f"{place('train', 'validations')}: '{dataset.label}' has no validation frames with "
            "foreground, and the test frames are never watched. Remove this, or use other data."
        )
    if best and not count:
        raise InputError(
            f"{place('evaluate')}: the best of which? Set train.validations, as in 10."
        )
    if best and split == "val" and not (variant and suite.split == "test"):
        raise InputError(
            f"{place('evaluate')}: the checkpoint would be chosen on the frames that score it. "
            "Score the test split, or the final weights."
        )


def _has_foreground(data: PreparedData, split: str) -> bool:
    foreground = data.frames.index["foreground"].to_numpy()
    return all(foreground[getattr(fold, split)].any() for fold in data.folds)
