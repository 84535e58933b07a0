"""HDF5 slices and volumes, as SSL4MIS lays them out. UniMatch, BCP and AD-MT use the same."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import vcebench

LISTS: dict[Literal["train", "val", "test"], str] = {
    "train": "train_slices.list",
    "val": "val.list",
    "test": "test.list",
}
_SLICE = re.compile(r"_slice_?\d+$")
_MAX_VOXELS = 500_000_000


def ssl4mis(root: Path, classes: list[str] | None = None) -> vcebench.Dataset:
    """SSL4MIS's HDF5 folder, with its lists. Volumes are scored whole."""
    if not (root / LISTS["train"]).is_file():
        raise vcebench.InputError(f"{root}: has no {LISTS['train']}. Name the folder that has.")
    vcebench.require_extra("h5py", "hdf5")
    records, problems = [], []
    for side, name, path in _listed(root):
        try:
            ids = _slice_ids(name, path)
        except vcebench.InputError as error:
            problems.append(f"{error} It is named in {LISTS[side]}.")
            continue
        volume = _SLICE.sub("", name)
        patient = re.sub(r"_frame_?\d+$", "", volume)
        for index, frame_id in enumerate(ids):
            image, mask = (
                vcebench.Lazy(functools.partial(read, path, index), path)
                for read in (_image, _mask)
            )
            records.append(vcebench.Record(frame_id, image, mask, patient, side, volume=volume))
    return vcebench.Dataset(records, classes=classes or (), problems=problems)


def _listed(root: Path) -> Iterator[tuple[Literal["train", "val", "test"], str, Path]]:
    for side, file in ((side, root / name) for side, name in LISTS.items()):
        for line in file.read_text("utf-8-sig", "replace").split() if file.is_file() else []:
            name = Path(line).name.removesuffix(".h5")
            in_slices = root / "data" / "slices" / f"{name}.h5"
            yield side, name, in_slices if in_slices.exists() else root / "data" / f"{name}.h5"


def _slice_ids(name: str, path: Path) -> list[str]:
    """A file that is named as a slice is not opened, since every run lists them all."""
    if (_SLICE.search(name) and path.is_file()) or len(shape := _read(path, "shape")) == 2:
        return [name]
    return [f"{name}_slice_{number}" for number in range(1, shape[0] + 1)]


def _image(path: Path, index: int) -> NDArray[np.uint8]:
    pixels = _stack(path, "image", path.stat().st_ctime_ns)[index]
    if not 0 <= pixels.min() <= pixels.max() <= 1:
        raise vcebench.InputError(f"{path}: its image must lie between 0 and 1. Rescale it.")
    return np.asarray(np.rint(255 * pixels), np.uint8)


def _mask(path: Path, index: int) -> NDArray[Any]:
    return np.asarray(_stack(path, "label", path.stat().st_ctime_ns)[index])


@functools.lru_cache(maxsize=4)
def _stack(path: Path, key: str, _changed: int) -> NDArray[Any]:
    """A volume is unpacked once for all its slices."""
    pixels = np.asarray(_read(path, key))
    return pixels.reshape(-1, *pixels.shape[-2:])


def _read(path: Path, key: str) -> Any:
    import h5py

    try:
        with h5py.File(path, "r", locking=False) as file:
            shape = file["image"].shape
            sides = (2,) if _SLICE.search(path.stem) else (2, 3)
            if len(shape) not in sides or shape != file["label"].shape:
                raise ValueError("'image' and 'label' must be one slice, or one whole volume")
            if not 0 < np.prod(shape, dtype=float) <= _MAX_VOXELS:
                raise ValueError(f"it must have from 1 to {_MAX_VOXELS:,} voxels")
            vcebench.check_size(*shape[-2:])
            return shape if key == "shape" else file[key][()]
    except (OSError, KeyError, ValueError) as error:
        reason = error if path.exists() else "there is no such file"
        raise vcebench.InputError(f"{path}: cannot be read: {reason}.") from error


@vcebench.hookimpl
def vcebench_datasets() -> list[vcebench.DatasetSpec]:
    def recognises(path: Path) -> bool:
        return (path / LISTS["train"]).is_file()

    return [vcebench.DatasetSpec("ssl4mis", ssl4mis, recognises=recognises)]
