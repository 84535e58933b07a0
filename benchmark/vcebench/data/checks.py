"""What can be wrong with a dataset as a whole."""

from collections.abc import Iterator

import pandas as pd

from vcebench.data.frames import Frames
from vcebench.data.splits import Names

# Above this, two frames are one picture that was saved or resized twice.
_SAME_PICTURE = 0.999
_ALL_ON = {"1", "255", "65535"}


def content_problems(index: pd.DataFrame) -> Iterator[str]:
    ids = index["id"]
    for repeated in ids[ids.str.casefold().duplicated()].unique():
        yield f"Several frames have the id '{repeated}', ignoring case. Give each its own."
    if not index["labelled"].any():
        yield "No frame has a mask. Check where the masks are, and how they are named."
    elif not index["foreground"].any() and (index["mask"] != "").any():
        yield "All masks are empty. Check that they are the right files, and not 0/1 JPEGs."
    yield from _mixed_inks(index)
    for split in sorted(set(index["split"]) - {"", "train", "val", "test"}):
        yield f"'{split}' is not a split. Use train, val or test."
    splits = index["split"][index["labelled"]]
    if (splits != "").any():
        for unplaced in ids[splits.index[splits == ""]]:
            yield f"Frame '{unplaced}' has a mask but no split, while others have one. Give it one."


def _mixed_inks(index: pd.DataFrame) -> Iterator[str]:
    """0/1 beside 0/255 is one class saved in two ways. 0/1 beside 0/2 may be two classes."""
    example = dict(zip(index["ink"], index["id"], strict=True))
    colours = [ink for ink in example if "#" in ink]
    greys = [ink for ink in example if ink and "#" not in ink]
    for inks in (colours, greys if set(greys) - _ALL_ON else []):
        if len(inks) > 1:
            found = ", ".join(f"{ink} in '{example[ink]}'" for ink in inks[:4])
            yield (
                f"Masks differ in their foreground value: {found}. Are these one class or several? "
                f"Say so, as in classes: {{blood: [{', '.join(inks[:2])}]}}."
            )


def group_caveats(index: pd.DataFrame) -> Iterator[str]:
    ungrouped = index["group"] == ""
    if ungrouped[index["labelled"]].all():
        yield (
            "No groups were given. Near-duplicates count as one group, but a patient may still "
            "be on both sides of the split."
        )
    elif ungrouped.any():
        yield f"{ungrouped.sum()} frames have no group, so they may come from a held-out patient."


def leaks(frames: Frames, sides: Names) -> Iterator[str]:
    """Each group and each picture that a fixed split puts on two sides."""
    index = frames.index.assign(side=sides, picture=frames.lookalikes(_SAME_PICTURE))
    index = index[index["image"] != ""]
    for column in ("group", "image", "picture"):
        for shared, first, second in _on_two_sides(index[index[column] != ""], column):
            what = f"share the group '{shared}'" if column == "group" else "are duplicates"
            yield f"Leak: {first} and {second} {what}. Move or remove one side's frames."


def lookalikes_across(frames: Frames, sides: Names, near_duplicate: float) -> int:
    """How many held-out frames have a near-duplicate in training."""
    sets = pd.Series(frames.lookalikes(near_duplicate))
    held_out = frames.index["labelled"] & (sides != "train")
    return int((held_out & sets.isin(sets[sides == "train"])).sum())


def _on_two_sides(index: pd.DataFrame, column: str) -> Iterator[tuple[str, str, str]]:
    one_per_side = index.drop_duplicates([column, "side"])
    for shared, rows in one_per_side[one_per_side[column].duplicated(keep=False)].groupby(column):
        first, second, *_ = (
            f"'{row.id}' ({row.side if row.labelled or row.side != 'train' else 'unlabelled'})"
            for row in rows.itertuples()
        )
        yield shared, first, second
