"""Frames annotated in LabelMe."""

import base64
import functools
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from pydantic import NonNegativeInt

import vcebench
from vcebench_plugins.datasets import _annotations as annotations
from vcebench_plugins.datasets._labelme_shapes import draw_shapes
from vcebench_plugins.datasets._names import name_within
from vcebench_plugins.datasets._options import Classes, Pattern
from vcebench_plugins.datasets._reader import Reader


def labelme(
    root: Path,
    images: Path | None = None,
    classes: Classes = None,
    group_column: str | None = None,
    group: Pattern = "subfolder",
    negatives: Path | None = None,
    unlabelled: Path | None = None,
    pool: NonNegativeInt | None = None,
) -> vcebench.Dataset:
    """A folder of LabelMe files. An image without one is unlabelled."""
    reader = Reader(root, group, negatives, unlabelled, pool)
    base = root if root.is_dir() else root.parent
    home = images or base
    listed = reader.files(home) if root.is_dir() else vcebench.find_files(home)
    frames = list(filter(vcebench.is_image, listed))
    frames = frames if images else _without_exports(frames, base)
    finder = annotations.ImageFinder(frames, home)
    labels: dict[str, Path] = {}
    indices: dict[str, int] = {}
    records = []
    used: set[Path | None] = set()
    for file in annotations.json_files(root):
        try:
            with annotations.blaming(file):
                content = annotations.read_json(file)
                if "shapes" not in content and "imagePath" not in content:
                    continue
                for shape in content["shapes"]:
                    labels.setdefault(annotations.label_key(shape["label"]), file)
                own_group = annotations.label_key(content[group_column]) if group_column else None
                image = _image_file(content, file, base, finder)
        except vcebench.InputError as error:
            reader.problems.append(str(error))
            used.add(file)
            continue
        used |= {file, image}
        pixels = functools.partial(_embedded, file)
        source = vcebench.Lazy(pixels, file) if content.get("imageData") or not image else image
        mask = vcebench.Lazy(functools.partial(_mask, file, source, indices), file)
        # Named after the image, as its unlabelled neighbours are, so that their groups agree.
        name = (
            name_within(image, home)
            if image and image.is_relative_to(home)
            else name_within(file, base)
        )
        records.append(reader.record(name, source, mask, own_group))
    if root.is_dir():
        spare = (path for path in frames if path not in used)
        records += [reader.record(name_within(path, home), path) for path in spare]
    names, found = annotations.class_indices(labels, classes, reader.problems)
    indices.update(found)
    reader.used(filter(None, used))
    return reader.dataset(records, names)


def _image_file(
    content: dict[str, Any], file: Path, base: Path, finder: annotations.ImageFinder
) -> Path | None:
    """The named image, or after a renaming the one named like the file. It may be embedded only."""
    errors = []
    for name in (content.get("imagePath") or file.name, file.name):
        try:
            return finder.find(name, file, annotations.telling_folders(file, base))
        except ValueError as error:
            errors.append(error)
    if content.get("imageData"):
        return None
    raise errors[0]


def _embedded(file: Path) -> NDArray[Any]:
    """LabelMe turns a photo upright before it embeds it, and shows what is embedded as it is."""
    with annotations.blaming(file):
        return vcebench.read_frame(file, base64.b64decode(annotations.read_json(file)["imageData"]))


def _mask(file: Path, image: Path | vcebench.Lazy, indices: dict[str, int]) -> NDArray[Any]:
    with annotations.blaming(file):
        content = annotations.read_json(file)
        height, width = content.get("imageHeight"), content.get("imageWidth")
        if not (height and width):  # Old files do not say.
            pixels = vcebench.read_frame(image) if isinstance(image, Path) else image.read()
            height, width = pixels.shape[:2]
        return draw_shapes(content["shapes"], int(width), int(height), indices, file)


def _without_exports(files: list[Path], base: Path) -> list[Path]:
    """LabelMe's exports hold label images and copies, which must not pass as unlabelled frames."""
    exports = {path.parent for path in files if path.name == "label.png"}
    for path in files:
        if path.parent.name.startswith(("SegmentationClass", "SegmentationObject")):
            exports |= {path.parent, path.parent.with_name("JPEGImages")}
    exports.discard(base)
    return [path for path in files if path.parent not in exports]


@vcebench.hookimpl
def vcebench_datasets() -> list[vcebench.DatasetSpec]:
    recognises = functools.partial(annotations.any_json_has, key="shapes")
    return [vcebench.DatasetSpec("labelme", labelme, recognises=recognises)]
