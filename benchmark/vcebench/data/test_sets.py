"""A further dataset as a test set: its frames, its classes' match, and its leaks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from vcebench.data.checks import SAME_PICTURE
from vcebench.data.frames import Rows
from vcebench.data.prepare import PreparedData
from vcebench.data.records import Dataset
from vcebench.errors import InputError


def only_tested(dataset: Dataset) -> Dataset:
    """Its test side, or else its validation side, or else every frame that has a mask."""
    labelled = [record for record in dataset.records if record.mask is not None]
    sides = {record.split for record in labelled}
    side = next((side for side in ("test", "val") if side in sides), None)
    kept = [replace(r, split="test") for r in labelled if not side or r.split in (side, None)]
    if not kept:
        raise InputError("\n".join([*dataset.problems, "No frame has a mask to score."]))
    whole = dataset.published_fingerprint * (len(kept) == len(dataset.records))
    return replace(dataset, records=kept, published_fingerprint=whole)


def matched_classes(trained: Sequence[str], tested: Sequence[str]) -> tuple[int, ...]:
    """Each trained class's index in the test set, or 0 if that lacks it. Background is first."""
    ours, theirs = ([name.casefold() for name in names] for names in (trained, tested))
    if len(ours) == len(theirs) == 2 and "foreground" in (ours[1], theirs[1]):
        return 0, 1
    for name in tested:
        if name.casefold() not in ours:
            raise InputError(
                f"its class '{name}' is not one that is trained: {', '.join(trained[1:])}. "
                "Name or drop it with 'classes:'."
            )
    return tuple(theirs.index(name) if name in theirs else 0 for name in ours)


def leaks_into(tested: PreparedData, trained: PreparedData, by_group: bool) -> Iterator[str]:
    """Test frames that repeat a frame which training or validation sees, or share its group."""
    seen = trained.frames.index.iloc[rows := _seen(trained)]
    ours, theirs = _lookalikes(tested, trained, SAME_PICTURE)
    keys = [(tested.frames.index["image"], seen["image"]), (ours, theirs[rows])]
    for own, other in keys:
        for name, twin, _ in _shared(tested, seen, own, other):
            yield f"Leak: '{name}' and the training's '{twin}' are duplicates. Remove one of them."
    if by_group:
        for _, _, group in _shared(tested, seen, tested.frames.index["group"], seen["group"]):
            yield (
                f"Leak: the training has a group '{group}' too. Remove it from one of them, or set "
                "distinct_groups: true if these are other patients."
            )


def lookalikes_in(tested: PreparedData, trained: PreparedData, near_duplicate: float) -> int:
    """How many test frames have a near-duplicate that training or validation sees."""
    ours, theirs = _lookalikes(tested, trained, near_duplicate)
    return int(np.isin(ours, theirs[_seen(trained)]).sum())


def _seen(trained: PreparedData) -> Rows:
    return np.unique(np.concatenate([r for s in trained.folds for r in (s.train, s.val, s.pool)]))


def _lookalikes(tested: PreparedData, trained: PreparedData, correlation: float) -> list[Rows]:
    labels = tested.frames.lookalikes(correlation, trained.frames)
    return np.split(labels, [len(tested.frames.index)])


def _shared(
    tested: PreparedData, seen: pd.DataFrame, own: Rows, other: Rows
) -> Iterator[tuple[str, str, object]]:
    ids = dict(zip(other, seen["id"], strict=True))
    for name, key in zip(tested.frames.index["id"], own, strict=True):
        if key != "" and key in ids:
            yield name, ids[key], key
