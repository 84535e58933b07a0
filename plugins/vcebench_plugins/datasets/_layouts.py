"""Which of a folder's files are frames and which are masks, in the layouts that tools export."""

import re
from dataclasses import dataclass
from pathlib import Path

import vcebench
from vcebench_plugins.datasets._names import IMAGE_FOLDERS

_ROLES = {
    "images": rf"{IMAGE_FOLDERS}|img_dir|imagest[rs]",
    "masks": r"masks?|labels?|annotations?|ann|gt|ground[ _-]?truths?|segmentations?"
    r"|ann_dir|labelst[rs]|segmentationclass",
}
_BESIDE = re.compile(r".+[ _-](mask|gt|seg|segmentation|label)([ _-]?\d+)?", re.I)
INDEX_FOLDERS = {"ann_dir", "segmentationclass"}
"""mmsegmentation's and Pascal VOC's masks hold class indices, and 255 is ignored."""


@dataclass(frozen=True)
class Placed:
    path: Path
    role: str
    name: str
    """The path without the role's folder and the extension."""
    folder: str = ""
    """The folder that gave the role, in lower case."""


def placed(files: list[Path], root: Path) -> list[Placed]:
    """The files that have a role, images or not."""
    found = [_by_folders(path, root) for path in files]
    # A folder such as `Annotations` may hold only boxes.
    in_use = {file.folder for file in found if file.role and vcebench.is_image(file.path)}
    if not any(file.role == "masks" and file.folder in in_use for file in found):
        images = [file for file in found if vcebench.is_image(file.path)]
        beside = {file.path for file in images if _BESIDE.fullmatch(file.path.stem)}
        homes = {path.parent for path in beside}
        if beside:
            return [
                Placed(file.path, "masks" if file.path in beside else "images", file.name)
                for file in images
                if file.role or file.path.parent in homes or homes != {root}
            ]
    if "imagestr" in in_use:
        return _as_nnunet([file for file in found if file.folder in in_use], "labelsts" in in_use)
    return [file for file in found if file.folder in in_use]


def _by_folders(path: Path, root: Path) -> Placed:
    """The innermost folder with a role's name decides. `train_images` counts as `train`."""
    role = folder = ""
    kept: list[str] = []
    for part in path.parent.relative_to(root).parts:
        for its_role, pattern in _ROLES.items():
            if match := re.fullmatch(rf"(?:(train|val|test)[ _-])?({pattern})", part.lower()):
                role, part, folder = its_role, match[1], match[2]
                break
        kept += filter(None, [part])
    return Placed(path, role, "/".join([*kept, path.stem]), folder)


def _as_nnunet(files: list[Placed], has_test: bool) -> list[Placed]:
    """An image's name ends in its channel's number. Test images are read if they have labels."""
    kept = []
    for file in files:
        name, is_test = file.name, file.folder in ("imagests", "labelsts")
        if file.role == "images" and re.search(r"_000[1-9]$", name):
            raise vcebench.InputError(
                f"{file.path}: is a further channel of its case. Save each case as one RGB image."
            )
        name = name.removesuffix("_0000") if file.role == "images" else name
        if has_test:
            name = f"{'test' if is_test else 'train'}/{name}"
        if has_test or not is_test:
            kept.append(Placed(file.path, file.role, name, file.folder))
    return kept
