"""The independent units of a dataset: its groups, merged wherever they share a look."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vcebench.data.duplicates import joined
from vcebench.data.frames import Frames


def merged_groups(frames: Frames, near_duplicate: float) -> NDArray[np.object_]:
    """A name per frame. A frame with no group and no lookalike is a group by itself."""
    index = frames.index
    labels = frames.lookalikes(near_duplicate)
    rows = pd.Series(np.arange(len(index)))
    for column in ("group", "image", "volume"):
        given = rows[index[column] != ""]
        firsts = given.groupby(index[column]).transform("first")
        labels = joined(labels, given.to_numpy(), firsts.to_numpy())
    # Named after a labelled frame, so that adding unlabelled ones renames nothing.
    units = index["volume"].where(index["volume"] != "", index["id"])
    names = index["group"].where(index["group"] != "", units)
    ranked = pd.DataFrame({"unlabelled": ~index["labelled"], "name": names, "label": labels})
    ranked = ranked.sort_values(["unlabelled", "name"])
    return np.asarray(ranked.groupby("label")["name"].transform("first").sort_index(), object)
