"""What can be wrong with a dataset as a whole."""

from collections.abc import Iterator

import pandas as pd

from vcebench.data.frames import Frames
from vcebench.data.splits import Names

# Above this, two frames are one picture that was saved or resized twice.
_SAME_PICTURE = 0.999


def content_problems(index: pd.DataFrame) -> Iterator[str]:
    ids = index["id"]
    for repeated in ids[ids.str.casefold().duplicated()].unique():
        yield f"Several frames have the id '{repeated}', ignoring case. Give each its own."
    if not index["labelled"].any():
        yield "No frame has a mask. Check where the masks are, and how they are named."
    elif not index["foreground"].any() and (index["mask"] != "").any():
        yield "All masks are empty. Check that they are the right files, and not 0/1 JPEGs."
    for split in sorted(set(index["split"]) - {"", "train", "val", "test"}):
        yield f"'{split}' is not a split. Use train, val or test."
    splits = index["split"][index["labelled"]]
    if (splits != "").any():
        for unplaced in ids[splits.index[splits == ""]]:
            yield f"Frame '{unplaced}' has a mask but no split, while others have one. Give it one."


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
