"""Finding WCEBleedGen on disk, or fetching it."""

import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

import vcebench

URL = "https://zenodo.org/record/7548320/files/WCEBleedGen.zip"
NAME = "WCEBleedGen"
CITATION = "WCEBleedGen: Handa et al., arXiv 2408.12466"
LICENCE = "See Zenodo record 7548320."
MAX_UNPACKED_BYTES = 4 * 2**30


def frame_files(kind: str, numbers: Iterable[int]) -> dict[int, tuple[Path, Path]]:
    """The image and the mask of each numbered frame of a kind: bleeding or non-bleeding."""
    root = _locate()
    found = {
        (match[1], int(match[2])): file
        for folder in _kind_folders(root, kind)[:1]
        for file in folder.glob("*/*")
        if file.parent.name.lower().startswith(("image", "annotation"))
        and (match := re.fullmatch(r"(img|ann)- ?\((\d+)\)\.png", file.name.lower()))
    }
    wanted = list(numbers)
    if missing := [
        f"{p}- ({n}).png" for n in wanted for p in ("img", "ann") if (p, n) not in found
    ]:
        raise vcebench.InputError(
            f"{root}: lacks {len(missing)} {kind} files, such as '{missing[0]}'. "
            f"Replace the folder with the contents of {URL}"
        )
    return {n: (found["img", n], found["ann", n]) for n in wanted}


def _kind_folders(root: Path, kind: str) -> list[Path]:
    """Archives put one or two folders of their own around the data."""
    return [
        folder
        for pattern in ("*/", "*/*/", "*/*/*/")
        for folder in sorted(root.glob(pattern))
        if re.sub(r"[ _]", "-", folder.name.lower()) == kind and "__MACOSX" not in folder.parts
    ]


def _locate() -> Path:
    cache = vcebench.cache_folder()
    home = Path(os.environ.get("VCEBENCH_DATA") or cache).expanduser().resolve()
    if (home / NAME).is_dir():
        return home / NAME
    # A shared data folder may be read-only.
    workspace = home if os.access(home, os.W_OK) or not home.exists() else cache
    with FileLock(workspace / f".{NAME}.lock"):
        if not (workspace / NAME).is_dir():
            archive = home / f"{NAME}.zip"
            with tempfile.TemporaryDirectory(dir=workspace, prefix=".partial-") as scratch:
                source = archive if archive.exists() else _download(Path(scratch), archive)
                _unpack(source, Path(scratch, NAME), archive)
                shutil.move(Path(scratch, NAME), workspace / NAME)
    return workspace / NAME


def _download(folder: Path, archive: Path) -> Path:
    """No checksum is published, so unpacking checks the archive's own."""
    try:
        vcebench.download(URL, folder / archive.name)
    except vcebench.InputError as error:
        raise vcebench.InputError(f"{error} Fetch {URL} and save it as {archive}") from error
    return folder / archive.name


def _unpack(source: Path, folder: Path, archive: Path) -> None:
    try:
        with zipfile.ZipFile(source) as contents:
            if sum(member.file_size for member in contents.infolist()) > MAX_UNPACKED_BYTES:
                raise zipfile.BadZipFile("it unpacks to over 4 GiB")
            contents.extractall(folder)
        if not _kind_folders(folder, "bleeding"):
            raise zipfile.BadZipFile("it has no 'bleeding' folder")
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise vcebench.InputError(
            f"{archive.name} is cut off or damaged ({error}). Fetch {URL} and save it as {archive}"
        ) from error
