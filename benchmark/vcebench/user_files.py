"""Writing among a user's files. Only what vcebench wrote, and nobody has changed, is replaced."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from vcebench.digests import content_digest, digest
from vcebench.errors import InputError, refuse
from vcebench.files import atomic
from vcebench.messages import say

_LEDGER = ".vcebench-files"


class OutputFolder:
    """A hidden file in the folder holds a digest of the name and content of each file written."""

    def __init__(self, path: Path, overwrite: bool = False) -> None:
        self.path, self._overwrite = path, overwrite
        if file := next(filter(Path.is_file, (path, *path.parents)), None):
            raise InputError(f"{file}: is a file, so nothing can be written in it. Name a folder.")
        ledger = path / _LEDGER
        self._written = set(ledger.read_bytes().split()) if ledger.is_file() else set()

    @property
    def is_new(self) -> bool:
        return not self._written

    def is_foreign(self, name: str | Path) -> bool:
        path = self.path / name
        return path.exists() and (
            path.is_dir() or _mark(name, content_digest(path)) not in self._written
        )

    def check(self, names: Iterable[str | Path]) -> None:
        """Call this before the work, so that none is wasted and nothing is half replaced."""
        refuse(
            [
                f"{self.path / name}: vcebench did not write this file, or it has been changed "
                "since. Choose another place, or add --overwrite to replace your own files."
                for name in names
                if not self._overwrite and self.is_foreign(name)
            ],
            shown=3,
        )

    def write_all(self, files: dict[str, bytes]) -> None:
        self.check(n for n, content in files.items() if not self._holds(n, content))
        for name, content in files.items():
            self.write(name, content)

    def write(self, name: str | Path, content: bytes) -> None:
        with self.writing(name) as scratch:
            scratch.write_bytes(content)

    def write_beside_edits(self, name: str, content: bytes) -> None:
        """For a file that must be current. Somebody's own version gets another name."""
        if self.is_foreign(name) and not self._holds(name, content):
            path = self.path / name
            kept = path.rename(path.with_stem(f"{path.stem}-kept-{content_digest(path)[:6]}"))
            say(f"{path} was not as vcebench last wrote it, and is kept as {kept.name}.", "yellow")
        self.write(name, content)

    @contextmanager
    def writing(self, name: str | Path) -> Iterator[Path]:
        with atomic(self.path / name) as scratch:
            yield scratch
            if (mark := _mark(name, content_digest(scratch))) not in self._written:
                self._written.add(mark)
                with (self.path / _LEDGER).open("ab") as ledger:
                    ledger.write(mark + b"\n")

    def _holds(self, name: str, content: bytes) -> bool:
        path = self.path / name
        return path.is_file() and path.read_bytes() == content


def _mark(name: str | Path, content: str) -> bytes:
    return digest(Path(name).as_posix(), content).encode()
