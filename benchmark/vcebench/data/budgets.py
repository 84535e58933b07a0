"""Which training frames keep their masks."""

import numpy as np

from vcebench.data.frames import Rows
from vcebench.data.splits import Names, Split
from vcebench.digests import seed_from
from vcebench.errors import InputError
from vcebench.suite.budget import Budget


def labelled_rows(split: Split, groups: Names, budget: Budget, fold: int, seed: int) -> Rows:
    """A prefix of one seeded order, so a smaller budget lies within a larger one."""
    rng = np.random.default_rng(seed_from("budget", fold, seed))
    if budget.unit == "all":
        return split.train
    if budget.unit == "groups":
        names, member_of = np.unique(groups[split.train], return_inverse=True)
        _check_fits(budget, len(names), "groups")
        return split.train[rng.permutation(len(names))[member_of] < budget.amount]
    frames = len(split.train)
    count = max(1, round(frames * budget.amount / 100)) if budget.unit == "%" else budget.amount
    if budget.unit == "frames":
        _check_fits(budget, frames, "labelled frames")
    return split.train[rng.permutation(frames) < count]


def unlabelled_rows(split: Split, labelled: Rows) -> Rows:
    """The training frames outside the budget, or all of them again if none is; then the pool."""
    outside = split.train[~np.isin(split.train, labelled)]
    return np.concatenate([outside if len(outside) else split.train, split.pool])


def _check_fits(budget: Budget, available: int, unit: str) -> None:
    if budget.amount > available:
        raise InputError(
            f"the budget {budget} is more than the training set's {available} {unit}. "
            "Lower it, or write 'all'."
        )
