"""Where files go, and writing them so that a reader sees all of one or none of it."""

import errno
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

PathLike = str | os.PathLike[str]


def shipped_folder(name: str) -> Path:
    """The package's copy of the suites or the boards. An editable install reads the checkout's."""
    harness = Path(__file__).parent
    return harness / name if (harness / name).is_dir() else harness.parents[1] / name


def cache_folder() -> Path:
    """`$VCEBENCH_CACHE`, or else vcebench's folder in the user's cache."""
    named = os.environ.get("VCEBENCH_CACHE") or platformdirs.user_cache_dir("vcebench")
    return Path(named).expanduser().resolve()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` once it is complete and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}.part")
    try:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: object) -> None:
    write_file(path, json.dumps(value, indent=1) + "\n")


def link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # Not every file system has hard links.
        shutil.copyfile(source, target)


def remove_files(folder: Path, *patterns: str, folder_too: bool = False) -> None:
    """The folder goes only if nothing else is left in it."""
    for pattern in patterns:
        for path in list(folder.glob(pattern)):
            path.unlink(missing_ok=True)
    if folder_too:
        with suppress(OSError):
            folder.rmdir()


def is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def cannot_write(out: Path, error: OSError) -> str:
    problem = (
        f"Cannot write to {out}: the disk is full. Make room"
        if is_full_disk(error)
        else f"{error.filename or out}: {error.strerror or error}. Mend that"
    )
    return f"{problem}, then run the same command again. Finished cells are kept."
