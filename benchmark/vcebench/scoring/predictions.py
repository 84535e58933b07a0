"""Reading another tool's masks or probability maps."""

from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from vcebench.errors import InputError, refuse
from vcebench.media.classes import IGNORE, class_names
from vcebench.media.images import KINDS, Pixels, is_image
from vcebench.media.listing import find_files
from vcebench.media.mask_files import FEW_LEVELS, MaskFile
from vcebench.media.mask_questions import as_flag, mixed_inks
from vcebench.media.masks import MaskRule, cut, dark_is_foreground
from vcebench.media.pairing import pair_by_name, pairing_notes
from vcebench.messages import counted, say

_FIX = "If nothing was found, add an empty mask. To score a subset, use `score --only-predicted`."
# Tools write their settings and scores beside their masks, as nnU-Net does.
_RESULTS = {".json", ".csv", ".txt", ".log", ".md", ".pkl", ".yaml"}


class Predictions:
    """A file for each wanted frame. Call `finish` after reading them, before using any score."""

    def __init__(
        self, source: Path, wanted: Collection[str], rule: MaskRule, only_predicted: bool = False
    ) -> None:
        available = named_masks(source)
        pairs = pair_by_name(wanted, available)
        self._files = {name: available[mask] for mask, name in pairs.items()}
        self.names = [name for name in wanted if name in self._files]
        self.inks: dict[str, str] = {}
        spare = [path for mask, path in available.items() if mask not in pairs]
        refuse(
            [f"{path}: matches no true mask. Name it as its frame is named." for path in spare]
            if only_predicted
            else [
                f"{source}: has no prediction for '{name}'. "
                + (
                    f"Names such as '{spare[0].stem}' match no frame. Rename them."
                    if spare
                    else _FIX
                )
                for name in wanted
                if name not in self._files
            ]
        )
        refuse(
            [
                f"{available[mask]} and {self._files[name]} predict one frame. Merge them."
                for mask, name in pairs.items()
                if available[mask] != self._files[name]
            ]
        )
        self._rule, self._notes = rule, pairing_notes(pairs)
        if spare:
            self._notes.append(f"Not scored: {counted(len(spare), 'file')}, such as {spare[0]}.")
        self._binary = len(class_names(rule.values)) == 1
        # One faint map looks like a mask with specks, so the folder decides.
        self._maps = self._binary and any(map(_is_map, map(MaskFile, self._files.values())))
        if self._maps and rule.threshold is None:
            self._notes.append("The predictions have many levels, and were cut at --threshold 0.5.")

    def read(self, name: str, truth: Pixels) -> Pixels:
        file, threshold = MaskFile(self._files[name]), self._rule.threshold
        if file.codes.shape != truth.shape:
            raise InputError(
                f"{file.path}: is {file.codes.shape[1]} x {file.codes.shape[0]} but its true mask "
                f"is {truth.shape[1]} x {truth.shape[0]}. Masks are never resized: save it at "
                "that size."
            )
        dark = dark_is_foreground(self._rule.values)
        if self._maps and not dark:
            return cut(file, 0.5 if threshold is None else threshold)
        try:
            plain = threshold is not None and not dark  # The values are the true masks' alone.
            mask, ink = (MaskRule(None, threshold, as_flag) if plain else self._rule).read(file)
            if ((mask == IGNORE) & (truth != IGNORE)).any():
                raise InputError(f"{file.path}: holds the ignored value. Predict a class there.")
        except InputError:
            # With one class, a plain black and white mask can mean only one thing.
            if not (self._binary and file.levels <= 2 and file.codes.max() in (1, file.full_scale)):
                raise
            mask, ink = MaskRule().read(file)
        self.inks[ink] = str(file.path)
        return np.where(mask == IGNORE, np.uint8(0), mask)

    def finish(self) -> None:
        refuse(list(mixed_inks(self.inks, as_flag)))
        for note in self._notes:
            say(f"Note: {note}")


def named_masks(source: Path) -> dict[str, Path]:
    """A folder's masks by their path without its extension. Other files are refused."""
    if source.is_file():
        return {source.stem: source}
    files = find_files(source, lambda path: path.suffix.lower() not in _RESULTS)
    refuse([f"{p}: is not a {KINDS} mask. Convert or move it." for p in files if not is_image(p)])
    named: dict[str, Path] = {}
    for path in files:
        name = unquote(path.relative_to(source).with_suffix("").as_posix())
        if named.setdefault(name, path) != path:
            raise InputError(f"{named[name]} and {path} are masks of one frame. Merge them.")
    if not named:
        raise InputError(f"{source}: there are no {KINDS} masks here.")
    return named


def _is_map(file: MaskFile) -> bool:
    if file.coloured or (file.full_scale > 255 >= file.codes.max()):
        return False
    return file.levels > (2 if file.full_scale == 1 else FEW_LEVELS)
