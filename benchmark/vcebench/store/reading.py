"""Reading and writing records, and checking the files that they stamp."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from vcebench.errors import InputError
from vcebench.files import write_file
from vcebench.store.records import FORMAT, Stamp, Stored

R = TypeVar("R", bound=Stored)
Migration = Callable[[dict[str, Any], Path], dict[str, Any]]


class Damaged(InputError):
    """A stored file is missing, or no longer holds what was written."""

    def __init__(self, path: Path, fix: str = "Run the suite again to mend it.") -> None:
        super().__init__(f"{path}: is {'damaged' if path.exists() else 'missing'}. {fix}")
        self.path = path


def read_record(kind: type[R], path: Path, from_format_1: Migration | None = None) -> R | None:
    """None if there is no such file."""
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored["format"]) <= FORMAT:
            current = from_format_1(stored, path) if version == 1 and from_format_1 else stored
            return kind.model_validate(current | {"format": FORMAT})
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise Damaged(path) from error
    raise InputError(f"{path}: has format {version}, from a newer vcebench. Upgrade to read it.")


def write_record(path: Path, record: Stored) -> None:
    write_file(path, record.model_dump_json(indent=1) + "\n")


def stamp_of(content: bytes) -> Stamp:
    return Stamp(size=len(content), digest=hashlib.sha256(content).hexdigest()[:16])


def read_stamped(path: Path, stamp: Stamp | None, **advice: str) -> bytes:
    if not path.is_file():
        raise Damaged(path, **advice)
    content = path.read_bytes()
    if stamp and stamp != stamp_of(content):
        raise Damaged(path, **advice)
    return content


def size_of(path: Path) -> int:
    """-1 if there is no such file."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return -1
