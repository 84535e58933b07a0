"""Splits that keep every group on one side."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vcebench.data.frames import Rows
from vcebench.digests import digest
from vcebench.errors import InputError
from vcebench.suite.schema import SplitSettings

Names = NDArray[np.object_]
_FEWEST_GROUPS_FOR_VAL = 5


@dataclass(frozen=True)
class Split:
    """Rows of frames, in the order of their ids. Only `pool` has no masks."""

    train: Rows
    val: Rows
    test: Rows
    pool: Rows
    train_classes: Sequence[Sequence[int]]
    """The foreground classes that each training frame shows."""


def is_fixed(index: pd.DataFrame, settings: SplitSettings) -> bool:
    """Whether the dataset's own split or folds are used, rather than automatic ones."""
    if settings.folds:
        return set(index["fold"][index["labelled"]]) == set(range(settings.folds))
    return bool(index["split"][index["labelled"]].isin(["val", "test"]).any())


def sides_by_fold(index: pd.DataFrame, groups: Names, settings: SplitSettings) -> list[Names]:
    """For each fold, every frame's side: train, val or test."""
    fixed = is_fixed(index, settings)
    if settings.folds:
        folds = index["fold"].to_numpy() if fixed else _deal(index, groups, [1] * settings.folds)
        return [np.where(folds == k, "test", "train").astype(object) for k in range(settings.folds)]
    if fixed:
        return [_with_negatives_placed(index, groups)]
    shares = [1 - settings.test_share - settings.val_share, settings.test_share]
    if settings.val_share and len(set(groups[index["foreground"] > 0])) >= _FEWEST_GROUPS_FOR_VAL:
        shares.append(settings.val_share)
    sides = np.array(["train", "test", "val"], object)
    return [sides[np.maximum(_deal(index, groups, shares), 0)]]


def split_from(index: pd.DataFrame, sides: Names) -> Split:
    by_id = np.argsort(index["id"].to_numpy(object))
    labelled, side = index["labelled"].to_numpy()[by_id], sides[by_id]
    train, val, test = (by_id[labelled & (side == name)] for name in ("train", "val", "test"))
    pool = by_id[~labelled & (side == "train")]
    return Split(train, val, test, pool, list(index["classes"].iloc[train]))


def _with_negatives_placed(index: pd.DataFrame, groups: Names) -> Names:
    """Negatives with no side follow their group. Other groups are dealt in the split's shares."""
    sides = index["split"].where(index["split"] != "")
    given = sides.where(index["labelled"])
    loose = index["labelled"] & sides.isna()
    for key in (index["group"].where(index["group"] != ""), groups) if loose.any() else ():
        sides = sides.fillna(given.groupby(key).transform("first").where(loose))
    if (loose := loose & sides.isna()).any():
        shares = given.value_counts().sort_index()
        waiting = Counter(groups[loose])
        part_of = _deal_groups(waiting.items(), list(shares), fill_each=len(waiting) >= len(shares))
        sides[loose] = [shares.index[part_of[name]] for name in groups[loose]]
    return np.asarray(sides.fillna("train"), object)


def _deal(index: pd.DataFrame, groups: Names, shares: Sequence[float]) -> Rows:
    """Give each frame its group's part, or -1 if the group has no labelled frame.

    Groups with foreground are dealt apart from the rest, so that every part has some.
    """
    labelled = index["labelled"].to_numpy()
    facts = index["foreground"][labelled].groupby(groups[labelled]).agg(["size", "any"])
    if facts["any"].sum() < len(shares):
        names = ", ".join(f"'{name}'" for name in facts.index[facts["any"]])
        raise InputError(
            f"Splitting needs {len(shares)} independent groups with foreground, and found only "
            f"{names}. Frames that share a group or look alike stay together. Set 'group:' or "
            "'group_column:' if these are not your patients, or raise 'near_duplicate:' if "
            "unrelated frames joined."
        )
    part_of: dict[str, int] = {}
    for has_foreground, kind in facts.groupby("any"):
        part_of |= _deal_groups(kind["size"].items(), shares, fill_each=has_foreground)
    return np.array([part_of.get(name, -1) for name in groups])


def _deal_groups(
    sizes: Iterable[tuple[str, int]], shares: Sequence[float], fill_each: bool
) -> dict[str, int]:
    """Large groups go first, each to the part that is furthest behind its share."""
    part_of, counts = {}, np.zeros(len(shares))
    waiting = sorted(sizes, key=lambda item: (-item[1], digest(item[0])))
    for dealt, (name, size) in enumerate(waiting):
        behind = (counts + size / 2) / shares
        if fill_each and len(waiting) - dealt <= (counts == 0).sum():
            behind[counts > 0] = np.inf
        part_of[name] = int(behind.argmin())
        counts[part_of[name]] += size
    return part_of
