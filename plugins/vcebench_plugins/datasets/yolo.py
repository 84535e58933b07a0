"""Polygons in the text files of Ultralytics YOLO."""

import functools
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

import vcebench
from vcebench_plugins.datasets import _annotations as annotations
from vcebench_plugins.datasets._names import name_within
from vcebench_plugins.datasets._options import Classes, Pattern
from vcebench_plugins.datasets._reader import Reader
from vcebench_plugins.datasets._regions import Unannotated, draw_regions, with_unannotated


def yolo(
    root: Path,
    classes: Classes = None,
    unannotated: Unannotated = None,
    group: Pattern = "subfolder",
    negatives: Path | None = None,
    unlabelled: Path | None = None,
    pool: NonNegativeInt | None = None,
) -> vcebench.Dataset:
    """YOLO polygons: `images/`, `labels/` and a `data.yaml`. An empty file is a negative."""
    base = root if root.is_dir() else root.parent
    reader = Reader(base, group, negatives, unlabelled, pool)
    files = reader.files(base)
    source, settings = _settings(root)
    with annotations.blaming(source):
        written = settings["names"]
        listed = written.items() if isinstance(written, dict) else enumerate(written)
        names = {int(number): annotations.label_key(name) for number, name in listed}
        sides = _side_folders(settings, reader)
    reader.used([source])
    kept, indices = annotations.class_indices(
        dict.fromkeys(names.values(), source), classes, reader.problems
    )
    labels = {p for p in files if p.suffix == ".txt" and "labels" in p.relative_to(base).parts}
    reader.homes |= {path.parent for path in labels}
    reader.used(labels)
    records = []
    for image in filter(vcebench.is_image, files):
        inside = re.fullmatch(r"(.*/|)images/(.+)", name_within(image, base))
        if inside is None:
            continue
        file, name = base / f"{inside[1]}labels/{inside[2]}.txt", inside[1] + inside[2]
        for side_folder, start in sides.items():
            if side_folder in image.parents:
                name = f"{start}/{name_within(image, side_folder)}"
        mask = vcebench.Lazy(functools.partial(_mask, file, image, names, indices), file)
        records.append(reader.record(name, image, mask if file in labels else None))
    orphans = labels - {r.mask.source for r in records if isinstance(r.mask, vcebench.Lazy)}
    reader.problems += [
        f"{path}: has no image of the same name under 'images'."
        for path in sorted(orphans)
        if path.name != "classes.txt"
    ]
    return reader.dataset(with_unannotated(records, unannotated, reader), kept)


def _settings(root: Path) -> tuple[Path, dict[str, Any]]:
    for file in [root] if root.is_file() else sorted(root.glob("*.y*ml")):
        try:
            content = YAML(typ="safe").load("\n".join(annotations.read_lines(file, strip=False)))
        except (YAMLError, RecursionError) as error:
            raise vcebench.InputError(f"{file}: is not valid YAML ({error}).") from error
        if isinstance(content, dict) and "names" in content:
            return file, content
    if (file := root / "classes.txt").is_file():
        return file, {"names": annotations.read_lines(file)}
    raise vcebench.InputError(f"{root}: has no data.yaml that lists the classes under 'names:'.")


def _side_folders(settings: dict[str, Any], reader: Reader) -> dict[Path, str]:
    """How the ids in each folder start. A side is a folder, a list file or several."""
    starts: dict[Path, str] = {}
    given = {side: settings.get(side) or [] for side in ("train", "val", "test")}
    sides = {side: its if isinstance(its, list) else [its] for side, its in given.items()}
    several = any(entries[1:] for entries in sides.values())  # Then they may be patients.
    for side, entries in sides.items():
        paths = (_located(str(entry), str(settings.get("path") or ""), reader) for entry in entries)
        own = [path for path in paths if path and path not in starts]
        for path in own:
            owner = annotations.telling_folders(path / "frame", reader.root)[-1:] if several else []
            starts[path] = "/".join([side, *owner])
        if lists := [path for path in own if path.is_file()]:
            reader.lists[side] = lists
    return starts


def _located(entry: str, start: str, reader: Reader) -> Path | None:
    """Roboflow's paths start with `../`, and others with a folder of another machine."""
    own = Path(entry.replace("\\", "/").removeprefix("../"))
    parts = [part for part in (Path(start.replace("\\", "/")) / own).parts if part.strip("./")]
    tails = (parts[n:] for n in range(len(parts) - 1))
    for path in (reader.root / own, *(reader.root.joinpath(*tail) for tail in tails)):
        if path.exists() and path.is_relative_to(reader.root):
            return path
    reader.notes.append(f"The split '{entry}' that the YAML file names was not found.")
    return None


def _mask(file: Path, image: Path, names: dict[int, str], indices: dict[str, int]) -> NDArray[Any]:
    height, width = vcebench.read_frame(image).shape[:2]
    with annotations.blaming(file):
        regions = []
        for number, *fields in map(str.split, annotations.read_lines(file)):
            if len(fields) < 6 or len(fields) % 2:
                raise ValueError("a line is a box, or no polygon. Export for segmentation.")
            points = np.array(fields, float).reshape(-1, 2)
            if float(number) not in names or abs(points).max() > 1.5:
                raise ValueError("a line needs a listed class, and then points from 0 to 1.")
            regions.append((names[int(float(number))], (points * (width, height)).ravel().tolist()))
        return draw_regions(regions, width, height, indices)


def recognises(path: Path) -> bool:
    if path.is_file():
        return path.suffix in (".yaml", ".yml") and b"names" in path.read_bytes()
    labels = (file for depth in ("", "*/") for file in path.glob(f"{depth}labels/**/*.txt"))
    return any(labels) and any([*path.glob("*.y*ml"), *path.glob("classes.txt")])


@vcebench.hookimpl
def vcebench_datasets() -> list[vcebench.DatasetSpec]:
    return [vcebench.DatasetSpec("yolo", yolo, recognises=recognises)]
