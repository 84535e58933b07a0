"""Making a report from stored runs."""

import io
import re
from collections.abc import Mapping
from pathlib import Path

from rich.console import Console

from vcebench.errors import InputError, suggest
from vcebench.files import PathLike
from vcebench.messages import counted, printable, say
from vcebench.outputs import OutputFolder
from vcebench.reporting.compose import Contents, Source, check_baseline, compose, judged_boards
from vcebench.reporting.document import Picture
from vcebench.reporting.formats.csv import as_sheet
from vcebench.reporting.formats.html import as_page
from vcebench.reporting.formats.latex import as_latex
from vcebench.reporting.formats.markdown import as_markdown
from vcebench.reporting.formats.terminal import print_document
from vcebench.store.leaderboards import SUMMARIES, Run, RunFolder
from vcebench.store.results import Result, read_results, results_csv

_MOST_MENTIONED = 5
_SUFFIXES = {".txt": "terminal", ".md": "md", ".html": "html", ".tex": "latex", ".csv": "csv"}


def report(
    *folders: PathLike,
    format: str | None = None,
    out: PathLike | None = None,
    baseline: str | Mapping[str, str] | None = None,
    overlays: bool = False,
    ids: bool = False,
    all: bool = False,
    overwrite: bool = False,
) -> str:
    """Return the report on one or more runs, and write it to `out` if that is given.

    The format follows the suffix of `out` unless it is named. Markdown and LaTeX get their figures
    as files beside `out`. `overlays` adds frames, and `ids` the names of groups and frames.

    A folder gives its latest leaderboard, or with `all` each of them apart. A file that vcebench
    did not write, or that has been changed since, is replaced only with `overwrite`.
    """
    path = Path(out) if out else None
    chosen = format or (_SUFFIXES.get(path.suffix.lower(), path.suffix) if path else "terminal")
    if chosen not in _SUFFIXES.values():
        raise InputError(f"'{chosen}' is not a format. {suggest(chosen, _SUFFIXES.values())}")
    if overlays and not (chosen == "html" or (path and chosen in ("md", "latex"))):
        raise InputError("--overlays needs a place for pictures. Add --out report.html.")
    if not folders:
        raise InputError("Name the folder of at least one run.")
    found = [_runs_in(Path(folder).expanduser()) for folder in folders]
    if path and any(RunFolder(runs[0].folder).holds(path) for runs in found):
        raise InputError(f"--out {path}: that is one of the run's own files. Choose another name.")
    if all:
        sources = [Source.read([run], run.file.stem) for runs in found for run in runs]
    else:
        sources = [Source.read([runs[0] for runs in found])]
    named = {"strategy": baseline} if isinstance(baseline, str) else baseline or {}
    wanted = {axis: str(name) for axis, name in named.items()}
    check_baseline(sources, wanted)
    text, figures = _made(sources, chosen, Contents(wanted, chosen == "html", overlays, ids), path)
    if others := "" if all else _mention([run for runs in found for run in runs[1:]]):
        if chosen == "terminal" and not path:
            text = f"{others}\n\n{text}"
        else:
            say(others)
    if path:
        OutputFolder(path.parent, overwrite).write_all({path.name: text.encode()} | figures)
    return text


def write_summaries(folder: RunFolder, finished: list[Result] | None = None) -> None:
    """Of the folder's latest leaderboard. `finished` saves reading its results a second time."""
    with folder.lock():
        files: dict[str, bytes] = {}
        if leaderboards := folder.leaderboards():
            run = folder.with_outside_rows(leaderboards[0])
            is_read = finished and [result.entry for result in finished] == run.entries
            source = Source([run], [finished if finished and is_read else read_results(run)])
            text, files = _made([source], "md", Contents(), Path("leaderboard.md"))
            files["leaderboard.md"] = text.encode()
            files["results.csv"] = results_csv(source.results[0]).encode()
        outputs = OutputFolder(folder.path)
        for name in {*files, *SUMMARIES, *(p.name for p in folder.path.glob("leaderboard-*.png"))}:
            if name in files:
                outputs.write_beside_edits(name, files[name])
            elif not outputs.is_foreign(name):
                (folder.path / name).unlink(missing_ok=True)


def _runs_in(source: Path) -> list[Run]:
    return [Run.open(source)] if source.is_file() else RunFolder(source).runs()


def _mention(others: list[Run]) -> str:
    lines = [
        f"  {run.file.stem}{'' if run.leaderboard.finished else ' (unfinished)'}: "
        f"{counted(len(run.entries), 'cell')}, from {run.leaderboard.command}"
        for run in others[:_MOST_MENTIONED]
    ]
    start = f"`report --all` also shows {counted(len(others), 'other leaderboard')}:"
    return printable("\n".join([start, *lines])) if others else ""


def _made(
    sources: list[Source], chosen: str, contents: Contents, path: Path | None
) -> tuple[str, dict[str, bytes]]:
    """The text, and the figures that go beside `path`."""
    figures: dict[str, bytes] = {}

    def save(picture: Picture, file_format: str) -> str | None:
        if path is None:
            return None
        name = f"{re.sub(r'[^A-Za-z0-9-]', '-', path.stem)}-{len(figures) + 1}.{file_format}"
        figures[name] = picture.render(file_format)
        return name

    if chosen == "csv":
        return as_sheet([b for s in sources for b in judged_boards(s, contents.baseline)]), {}
    document = compose(sources, contents)
    if chosen == "html":
        return as_page(document), {}
    if chosen == "terminal":
        console = Console(file=io.StringIO(), width=80) if path else Console()
        with console.capture() as captured:
            print_document(document, console)
        return captured.get(), {}
    return (as_markdown if chosen == "md" else as_latex)(document, save), figures
