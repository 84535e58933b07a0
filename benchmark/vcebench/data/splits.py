"""Splits that keep every group on one side."""

from collections.abc import Sequence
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


def is_fixed(index: pd.DataFrame, settings: SplitSettings) -> bool:
    """Whether the dataset's own split or folds are used, rather than automatic ones."""
    if settings.folds:
        return set(index["fold"][index["labelled"]]) == set(range(settings.folds))
    return bool((index["split"][index["labelled"]] != "").any())


def sides_by_fold(index: pd.DataFrame, groups: Names, settings: SplitSettings) -> list[Names]:
    """For each fold, every frame's side: train, val or test."""
    fixed = is_fixed(index, settings)
    if settings.folds:
        folds = index["fold"].to_numpy() if fixed else _deal(index, groups, [1] * settings.folds)
        return [np.where(folds == k, "test", "train").astype(object) for k in range(settings.folds)]
    if fixed:
        return [index["split"].replace("", "train").to_numpy(object)]
    shares = [1 - settings.test_share - settings.val_share, settings.test_share]
    if settings.val_share and len(set(groups[index["foreground"] > 0])) >= _FEWEST_GROUPS_FOR_VAL:
        shares.append(settings.val_share)
    sides = np.array(["train", "test", "val"], object)
    return [sides[np.maximum(_deal(index, groups, shares), 0)]]


def split_from(index: pd.DataFrame, sides: Names) -> Split:
    by_id = np.argsort(index["id"].to_numpy(object))
    labelled, side = index["labelled"].to_numpy()[by_id], sides[by_id]
    train, val, test = (by_id[labelled & (side == name)] for name in ("train", "val", "test"))
    return Split(train, val, test, pool=by_id[~labelled & (side == "train")])


def _deal(index: pd.DataFrame, groups: Names, shares: Sequence[float]) -> Rows:
    """Give each frame its group's part, or -1 if the group has no labelled frame.

    Large groups go first, each to the part that is furthest behind its share. Groups with
    foreground are dealt apart from the rest, so that every part has some.
    """
    labelled = index["labelled"].to_numpy()
    facts = index["foreground"][labelled].groupby(groups[labelled]).agg(["size", "any"])
    if facts["any"].sum() < len(shares):
        names = ", ".join(f"'{name}'" for name in facts.index[facts["any"]])
        raise InputError(
            f"Splitting needs {len(shares)} independent groups with foreground, and found only "
            f"{names}. Frames that share a group or look alike stay together. Set 'group:' if "
            "these are not your patients, or raise 'near_duplicate:' if unrelated frames joined."
        )
    part_of: dict[str, int] = {}
    for has_foreground, kind in facts.groupby("any"):
        counts = np.zeros(len(shares))
        waiting = sorted(kind["size"].items(), key=lambda item: (-item[1], digest(item[0])))
        for dealt, (name, size) in enumerate(waiting):
            behind = (counts + size / 2) / shares
            if has_foreground and len(waiting) - dealt <= (counts == 0).sum():
                behind[counts > 0] = np.inf
            part_of[name] = int(behind.argmin())
            counts[part_of[name]] += size
    return np.array([part_of.get(name, -1) for name in groups])
