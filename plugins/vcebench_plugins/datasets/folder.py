"""Images in one folder, and masks in another."""

import re
from pathlib import Path

from pydantic import NonNegativeInt

import vcebench
from vcebench_plugins.datasets._names import IMAGE_FOLDERS
from vcebench_plugins.datasets._reader import Classes, GroupRule, Reader

_ROLES = {
    "images": IMAGE_FOLDERS,
    "masks": r"(masks?|labels?|annotations?|ann|gt|ground[ _-]?truths?|segmentations?)",
}


def folder(
    root: Path,
    images: Path | None = None,
    masks: Path | None = None,
    classes: Classes = None,
    group: GroupRule = "subfolder",
    negatives: Path | None = None,
    unlabelled: Path | None = None,
    pool: NonNegativeInt | None = None,
) -> vcebench.Dataset:
    """Your own image and mask folders, paired by name."""
    reader = Reader(group, negatives, unlabelled, pool)
    frames = _named(reader, root, images, "images", other=masks)
    drawn = _named(reader, root, masks, "masks", other=images)
    mask_of = {image: mask for mask, image in vcebench.pair_by_name(frames, drawn).items()}
    paired = set(mask_of.values())
    reader.problems += [
        f"{path}: this mask has no image of a matching name. Add the image or remove the mask."
        for name, path in drawn.items()
        if name not in paired
    ]
    records = [
        reader.record(name, path, drawn[mask_of[name]] if name in mask_of else None)
        for name, path in frames.items()
    ]
    return reader.dataset(records, vcebench.class_names(classes), classes)


def _named(
    reader: Reader, root: Path, given: Path | None, role: str, other: Path | None
) -> dict[str, Path]:
    """A role's files, by their path without the role's folder."""
    named: dict[str, Path] = {}
    base = given or root
    inside = other if other and other != base and other.is_relative_to(base) else None
    for path in reader.files(base):
        parts = path.relative_to(base).with_suffix("").parts
        its_role, name = (role, "/".join(parts)) if given else _role_and_name(parts)
        if its_role != role or (inside and path.is_relative_to(inside)):
            continue
        if named.setdefault(name, path) != path:
            reader.problems.append(
                f"{named[name]} and {path} are both '{name}'. Remove one, or set '{role}:'."
            )
    if not named:
        reader.problems.append(f"{base}: found no {role}. Put them in '{role}/', or set '{role}:'.")
    return named


def _role_and_name(parts: tuple[str, ...]) -> tuple[str | None, str]:
    """The innermost folder with a role's name decides. `train_images` counts as `train`."""
    role = None
    kept: list[str] = []
    for part in parts[:-1]:
        for its_role, pattern in _ROLES.items():
            if match := re.fullmatch(rf"(?:(train|val|test)[ _-])?{pattern}", part.lower()):
                role, part = its_role, match[1]
                break
        kept += filter(None, [part])
    return role, "/".join([*kept, parts[-1]])


def recognises(path: Path) -> bool:
    roles = (_role_and_name(file.relative_to(path).parts)[0] for file in vcebench.find_files(path))
    return "masks" in roles


@vcebench.hookimpl
def vcebench_datasets() -> list[vcebench.DatasetSpec]:
    return [vcebench.DatasetSpec("folder", folder, recognises=recognises)]
