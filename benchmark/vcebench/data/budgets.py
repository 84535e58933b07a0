"""Which training frames keep their masks."""

from collections import Counter

import numpy as np

from vcebench.data.frames import Rows
from vcebench.data.splits import Names, Split
from vcebench.digests import seed_from
from vcebench.errors import InputError
from vcebench.suite.budget import Budget


def labelled_rows(split: Split, groups: Names, budget: Budget, fold: int, seed: int) -> Rows:
    """A prefix of one seeded order, so a smaller budget lies within a larger one.

    A budget counts masks that show something, and holds every class. Negatives cost no drawing,
    so they come along in proportion.
    """
    if budget.unit == "all":
        return split.train
    rng = np.random.default_rng(seed_from("budget", fold, seed))
    by_group = budget.unit == "groups"
    unit_of = np.arange(len(split.train))
    if by_group:
        unit_of = np.unique(groups[split.train], return_inverse=True)[1]
    shown: list[set[int]] = [set() for _ in range(unit_of.max() + 1)]
    for unit, classes in zip(unit_of.tolist(), split.train_classes, strict=True):
        shown[unit].update(classes)
    order = np.argsort(rng.permutation(len(shown))).tolist()
    drawn, empty = [unit for unit in order if shown[unit]], [u for u in order if not shown[u]]
    count = max(1, round(len(drawn) * budget.amount / 100)) if budget.unit == "%" else budget.amount
    if count > len(drawn):
        units = "groups" if by_group else "labelled frames"
        raise InputError(
            f"the budget {budget} is more than the training set's {len(drawn)} {units}"
            f"{' with foreground' if empty else ''}. Lower it, or write 'all'."
        )
    first = _one_of_each_class(drawn, shown)
    if count < len(first):
        raise InputError(f"the budget {budget} is too small to hold every class. Raise it.")
    kept = list(dict.fromkeys(first + drawn))[: int(count)]
    kept += empty[: round(len(empty) * count / len(drawn))]
    return split.train[np.isin(unit_of, kept)]


def unlabelled_rows(split: Split, labelled: Rows) -> Rows:
    """The training frames outside the budget, or all of them again if none is; then the pool."""
    outside = split.train[~np.isin(split.train, labelled)]
    return np.concatenate([outside if len(outside) else split.train, split.pool])


def _one_of_each_class(order: list[int], shown: list[set[int]]) -> list[int]:
    """The first to show each class. The rarest goes first, since it may bring the others."""
    chosen: list[int] = []
    for wanted, _ in Counter(c for classes in shown for c in sorted(classes)).most_common()[::-1]:
        if not any(wanted in shown[unit] for unit in chosen):
            chosen.append(next(unit for unit in order if wanted in shown[unit]))
    return chosen
