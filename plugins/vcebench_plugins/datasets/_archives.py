"""Finding a named dataset on disk, or fetching and unpacking it."""

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

import vcebench

MAX_UNPACKED_BYTES = 4 * 2**30


def data_folder() -> Path:
    return Path(os.environ.get("VCEBENCH_DATA") or vcebench.cache_folder()).expanduser().resolve()


def unpacked(
    name: str, url: str, holds_data: Callable[[Path], object], sha256: str | None = None
) -> Path:
    """The folder `name`. A download must have this checksum, and any archive its own."""
    home = data_folder()
    if (home / name).is_dir():
        return home / name
    # A shared data folder may be read-only.
    workspace = home if os.access(home, os.W_OK) or not home.exists() else vcebench.cache_folder()
    source = archive = home / url.rpartition("/")[2]
    with FileLock(workspace / f".{name}.lock"):
        if not (workspace / name).is_dir():
            with tempfile.TemporaryDirectory(dir=workspace, prefix=".partial-") as scratch:
                try:
                    if not archive.exists():
                        vcebench.download(url, source := Path(scratch, archive.name), sha256=sha256)
                    _unpack(source, Path(scratch, name), holds_data)
                except vcebench.InputError as error:
                    advice = f"Fetch {url} and save it as {archive}"
                    raise vcebench.InputError(f"{error} {advice}") from error
                shutil.move(Path(scratch, name), workspace / name)
    return workspace / name


def _unpack(archive: Path, folder: Path, holds_data: Callable[[Path], object]) -> None:
    try:
        with zipfile.ZipFile(archive) as contents:
            if sum(member.file_size for member in contents.infolist()) > MAX_UNPACKED_BYTES:
                raise zipfile.BadZipFile("it unpacks to over 4 GiB")
            contents.extractall(folder)
        if not holds_data(folder):
            raise zipfile.BadZipFile("it lacks the frames' folder")
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise vcebench.InputError(f"{archive.name} is cut off or damaged ({error}).") from error
