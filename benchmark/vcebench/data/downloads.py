"""Downloading a dataset's archive."""

import hashlib
from importlib import metadata
from pathlib import Path

from rich.progress import DownloadColumn, Progress

from vcebench.errors import InputError
from vcebench.files import atomic
from vcebench.messages import console


def download(url: str, path: Path, *, sha256: str | None = None) -> None:
    """Save `url` as `path`, whole or not at all. The InputError says what went wrong."""
    import pooch

    # Zenodo has refused the default of the requests library.
    headers = {"User-Agent": f"vcebench/{metadata.version('vcebench')}"}
    columns = *Progress.get_default_columns(), DownloadColumn()
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with atomic(path) as scratch, progress:
        fetch = pooch.HTTPDownloader(_Bar(progress), chunk_size=2**16, headers=headers)
        try:
            fetch(url, scratch, None)
        except OSError as error:
            answer = getattr(error, "response", None)
            cause = error.strerror or type(error).__name__
            cause = cause if answer is None else f"HTTP {answer.status_code} {answer.reason}"
            raise InputError(f"Could not download {path.name} ({cause}).") from error
        with scratch.open("rb") as file:
            if sha256 and (found := hashlib.file_digest(file, "sha256").hexdigest()) != sha256:
                raise InputError(f"The download of {path.name} has SHA-256 {found}, not {sha256}.")


class _Bar:
    """What pooch asks of a progress bar."""

    total = 0

    def __init__(self, progress: Progress) -> None:
        self._progress, self._task = progress, progress.add_task("Downloading", total=None)

    def update(self, count: int) -> None:
        self._progress.update(self._task, advance=count, total=self.total or None)

    def reset(self) -> None:
        self._progress.reset(self._task)

    def close(self) -> None:
        self._progress.stop()
