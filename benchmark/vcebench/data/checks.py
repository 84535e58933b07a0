"""What can be wrong with a dataset as a whole, and what its user should know."""

from collections.abc import Iterator

import pandas as pd

from vcebench.data.frames import Frames
from vcebench.data.records import Dataset
from vcebench.data.splits import Names, Split
from vcebench.media.mask_questions import as_key, inverted, mixed_inks
from vcebench.messages import counted

# Above this, two frames are one picture that was saved or resized twice.
SAME_PICTURE = 0.999


def content_problems(index: pd.DataFrame, dataset: Dataset) -> Iterator[str]:
    ids = index["id"]
    for repeated in ids[ids.str.casefold().duplicated()].unique():
        yield f"Several frames have the id '{repeated}', ignoring case. Give each its own."
    if not index["labelled"].any():
        yield "No frame has a mask. Check where the masks are, and how they are named."
    elif not index["foreground"].any() and (index["mask"] != "").any():
        hint = "" if dataset.classes else " If 255 is foreground, set classes: {blood: 255}"
        yield f"All masks are empty. Check that they are the right files.{hint}"
    yield from mixed_inks(dict(zip(index["ink"], ids, strict=True)), as_key)
    if dataset.classes and not dataset.mask_values:
        marked, ink = int((index["foreground"] > 0).sum()), max(index["ink"])
        yield from inverted(list(ids[index["fills_rim"]]), marked, ink, as_key)
    for split in sorted(set(index["split"]) - {"", "train", "val", "test"}):
        yield f"'{split}' is not a split. Use train, val or test."
    splits = index["split"][index["labelled"]]
    if (splits != "").any():
        for unplaced in ids[(index["split"] == "") & (index["foreground"] > 0)]:
            yield f"Frame '{unplaced}' has a mask but no split, while others have one. Give it one."


def volume_problems(index: pd.DataFrame) -> Iterator[str]:
    slices = index[index["labelled"] & (index["image"] != "")]
    if (slices["volume"] != "").any():
        for loose in slices["id"][slices["volume"] == ""]:
            yield f"Frame '{loose}' is in no volume, while others are. Give it one."
        shapes = slices[slices["volume"] != ""].drop_duplicates(["volume", "height", "width"])
        for volume in shapes["volume"][shapes["volume"].duplicated()].unique():
            yield f"The slices of '{volume}' differ in size, so they are not one volume."


def content_notes(index: pd.DataFrame, dataset: Dataset, folds: list[Split]) -> Iterator[str]:
    training = index.iloc[folds[0].train if folds else []]
    if clipped := int((training["cropped_off"] > 0).sum()):
        share = training["cropped_off"].sum() / training["foreground"].sum()
        yield (
            f"The crop cuts into {counted(clipped, 'training mask')}, and takes "
            f"{100 * share:.2g}% of the training foreground. In a score, that counts as missed."
        )
    full = index["id"][index["fills_rim"]]
    if len(full) and not dataset.mask_values and not dataset.published_fingerprint:
        yield (
            f"The foreground lines the frame's edge in {counted(len(full), 'mask')}, such as "
            f"'{full.iloc[0]}'. Check that none is inverted."
        )
    emptied = index["id"][(index["mask"] != "") & (index["foreground"] == 0)]
    if len(emptied) and dataset.threshold:
        yield f"Nothing is above the threshold in {len(emptied)}, such as '{emptied.iloc[0]}'."
    unlabelled = int((~index["labelled"]).sum())
    if unused := max((unlabelled - len(split.pool) for split in folds), default=0):
        yield (
            f"{unused} of {unlabelled} frames without a mask belong with held-out frames, so they "
            "are neither trained on nor scored."
        )


def group_caveats(index: pd.DataFrame) -> Iterator[str]:
    ungrouped = index["group"] == ""
    if ungrouped[index["labelled"]].all():
        yield (
            "No groups were given. Near-duplicates count as one group, but a patient may still "
            "be both trained on and tested."
        )
    elif ungrouped.any():
        yield f"{ungrouped.sum()} frames have no group, so they may come from a held-out patient."


def leaks(frames: Frames, sides: Names) -> Iterator[str]:
    """Each group and each picture that a fixed split puts on two sides."""
    index = frames.index.assign(side=sides, picture=frames.lookalikes(SAME_PICTURE))
    index = index[index["image"] != ""]
    for column in ("group", "volume", "image", "picture"):
        for shared, first, second in _on_two_sides(index[index[column] != ""], column):
            what = (
                "are duplicates"
                if column in ("image", "picture")
                else f"share the {column} '{shared}'"
            )
            yield f"Leak: {first} and {second} {what}. Keep them in one set."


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
