"""`data check`: everything that `run` would find in a dataset, with counts and a picture."""

import functools
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vcebench.data.prepare import PreparedData, prepare
from vcebench.errors import InputError, suggest
from vcebench.files import PathLike
from vcebench.media.overlays import draw_sheet, outlined
from vcebench.plugin.registry import Registry
from vcebench.plugin.specs import DatasetSpec
from vcebench.reporting.plots import render
from vcebench.suite.choices import lone_choice
from vcebench.user_files import OutputFolder

_TILE = 128
_SHEET_FRAMES, _SHEET_COLUMNS = 32, 8


@dataclass(frozen=True)
class DataReport:
    """What `check_data` found. `run` refuses the data unless `problems` is empty."""

    reader: str
    frames: int
    labelled: int
    negative: int
    foreground_pixels: int
    foreground_share: float
    groups: int
    """Independent ones: groups that share a near-duplicate count once."""
    largest_groups: dict[str, int]
    classes: list[str]
    splits: list[dict[str, dict[str, int]]]
    unsplittable: str
    """Why `run` could not split these frames, though they may be sound."""
    fingerprint: str
    notes: list[str]
    problems: list[str]
    sheet: str | None


def check_data(
    source: PathLike,
    *,
    options: Mapping[str, object] | None = None,
    sheet: PathLike | None = None,
    plugins: Iterable[PathLike] = (),
) -> DataReport:
    """Check a folder, a manifest or a named dataset. `options` are those of its suite entry."""
    registry, given = Registry(map(Path, plugins)), dict(options or {})
    entry = _entry(registry, source, given.pop("name", None))
    choice = lone_choice(DatasetSpec, entry, given, registry, str(source))
    data = prepare(registry.find(DatasetSpec, choice.name), choice, _TILE)
    index = data.frames.index
    masked = index[index["mask"] != ""]
    foreground, pixels = int(masked["foreground"].sum()), (masked["height"] * masked["width"]).sum()
    if sheet and len(masked):
        picture = _contact_sheet(data, masked.index.to_numpy())
        OutputFolder(Path(sheet).parent).write_beside_edits(Path(sheet).name, picture)
    return DataReport(
        reader=choice.name,
        frames=len(index),
        labelled=int(index["labelled"].sum()),
        negative=int((masked["foreground"] == 0).sum()),
        foreground_pixels=foreground,
        foreground_share=float(foreground / max(pixels, 1)),
        groups=len(set(data.groups)),
        largest_groups=dict(Counter(data.groups).most_common(5)),
        unsplittable=data.unsplittable,
        classes=list(data.dataset.classes),
        splits=data.counts(),
        fingerprint=data.labelled_fingerprint,
        notes=data.notes,
        problems=list(data.dataset.problems),
        sheet=str(sheet) if sheet and len(masked) else None,
    )


def _entry(registry: Registry, source: PathLike, reader: object) -> dict[str, str]:
    specs = {n: plugin.spec for (kind, n), plugin in registry.plugins.items() if kind == "dataset"}
    path = Path(source).expanduser()
    if source in specs and not (specs[str(source)].recognises and path.exists()):
        return {"name": str(source)}
    if not path.exists():
        raise InputError(f"'{source}' is neither a path nor a dataset. {suggest(source, specs)}")
    readers = {name: spec.recognises for name, spec in specs.items() if spec.recognises}
    fitting = [str(reader)] if reader else [name for name, fits in readers.items() if fits(path)]
    if len(fitting) != 1:
        cause = f"could be read as {' or '.join(fitting)}" if fitting else "has no known layout"
        raise InputError(
            f"{source} {cause}. Choose with --set name=READER: {', '.join(sorted(readers))}."
        )
    return {"name": fitting[0], "root": str(path.resolve())}


def _contact_sheet(data: PreparedData, masked: np.ndarray) -> bytes:
    """Frames spread evenly through the set, each with its mask's outline."""
    rows = masked[np.unique(np.linspace(0, len(masked) - 1, _SHEET_FRAMES).astype(int))]
    frames = data.frames
    pictures = map(outlined, frames.images(rows), frames.masks(rows))
    tiles = list(zip(pictures, frames.ids(rows), strict=True))
    return render(functools.partial(draw_sheet, tiles, _SHEET_COLUMNS), "png")
