"""Making a report from stored runs."""

import io
import itertools
import re
from collections.abc import Mapping
from pathlib import Path

from rich.console import Console

from vcebench.errors import InputError, suggest
from vcebench.files import PathLike, write_file
from vcebench.reporting.compose import Contents, compose, judged_boards
from vcebench.reporting.document import Picture
from vcebench.reporting.formats.csv import as_sheet
from vcebench.reporting.formats.html import as_page
from vcebench.reporting.formats.latex import as_latex
from vcebench.reporting.formats.markdown import SavePicture, as_markdown
from vcebench.reporting.formats.terminal import print_document
from vcebench.store.results import results_csv
from vcebench.store.runs import Run

_SUFFIXES = {".txt": "terminal", ".md": "md", ".html": "html", ".tex": "latex", ".csv": "csv"}


def report(
    *folders: PathLike,
    format: str | None = None,
    out: PathLike | None = None,
    baseline: str | Mapping[str, str] | None = None,
    overlays: bool = False,
    ids: bool = False,
) -> str:
    """Return the report on one or more runs, and write it to `out` if that is given.

    The format follows the suffix of `out` unless it is named. Markdown and LaTeX get their figures
    as files beside `out`. `overlays` adds frames, and `ids` the names of groups and frames.
    """
    path = Path(out) if out else None
    chosen = format or (_SUFFIXES.get(path.suffix.lower(), path.suffix) if path else "terminal")
    if chosen not in _SUFFIXES.values():
        raise InputError(f"'{chosen}' is not a format. {suggest(chosen, _SUFFIXES.values())}")
    if overlays and not (chosen == "html" or (path and chosen in ("md", "latex"))):
        raise InputError("--overlays needs a place for pictures. Add --out report.html.")
    if not folders:
        raise InputError("Name the folder of at least one run.")
    runs = [Run.open(folder) for folder in folders]
    if path and path.resolve() in [(r.folder / "results.csv").resolve() for r in runs]:
        raise InputError(
            f"--out {path}: that is the run's own table of cells. Choose another name."
        )
    named = {"strategy": baseline} if isinstance(baseline, str) else baseline or {}
    wanted = {axis: str(name) for axis, name in named.items()}
    text = _text(runs, chosen, Contents(wanted, chosen == "html", overlays, ids), path)
    if path:
        write_file(path, text)
    return text


def write_summaries(run: Run) -> None:
    write_file(run.folder / "results.csv", results_csv(run))
    leaderboard = run.folder / "leaderboard.md"
    write_file(leaderboard, _text([run], "md", Contents(), leaderboard))


def _text(runs: list[Run], chosen: str, contents: Contents, path: Path | None) -> str:
    if chosen == "csv":
        return as_sheet(judged_boards(runs, contents.baseline))
    document = compose(runs, contents)
    if chosen == "html":
        return as_page(document)
    if chosen == "terminal":
        console = Console(file=io.StringIO(), width=80) if path else Console()
        with console.capture() as captured:
            print_document(document, console)
        return captured.get()
    return (as_markdown if chosen == "md" else as_latex)(document, _saver(path))


def _saver(path: Path | None) -> SavePicture:
    numbers = itertools.count(1)

    def save(picture: Picture, file_format: str) -> str | None:
        if path is None:
            return None
        name = f"{re.sub(r'[^A-Za-z0-9-]', '-', path.stem)}-{next(numbers)}.{file_format}"
        write_file(path.with_name(name), picture.render(file_format))
        return name

    return save
