"""Making a report from stored runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from vcebench.errors import InputError, suggest
from vcebench.files import PathLike
from vcebench.messages import counted, printable, say
from vcebench.published.opening import RECORD
from vcebench.reporting.baselines import chosen_baseline
from vcebench.reporting.compose import TABLES, Contents
from vcebench.reporting.examples import Examples
from vcebench.reporting.formats.latex import Paper
from vcebench.reporting.gathering import RunOrBoard, Source, stored_in
from vcebench.reporting.writing import written
from vcebench.store.leaderboards import SUMMARIES, Run, RunFolder
from vcebench.store.results import Result, read_results, results_csv
from vcebench.user_files import OutputFolder

_MOST_MENTIONED = 5
_SUFFIXES = {".txt": "terminal", ".md": "md", ".html": "html", ".tex": "latex", ".csv": "csv"}


def report(
    *folders: PathLike,
    format: str | None = None,
    out: PathLike | None = None,
    baseline: str | Mapping[str, str] | None = None,
    metrics: Sequence[str] = (),
    percent: bool = False,
    table: str | None = None,
    caption: str | None = None,
    label: str | None = None,
    cite: Mapping[str, str] | None = None,
    overlays: bool = False,
    frames: Sequence[str] = (),
    budget: str | int | None = None,
    columns: Sequence[str] = (),
    ids: bool = False,
    all: bool = False,
    overwrite: bool = False,
) -> str:
    """Return the report on runs and published boards, and write it to `out` if that is given.

    The format follows the suffix of `out` unless it is named. Markdown and LaTeX get their figures
    as files beside `out`. `table` gives one table alone; `caption`, `label` and `cite` are for
    LaTeX. `overlays` adds a figure of frames, as does choosing its `frames`, `budget` or `columns`.
    `ids` adds the names of groups and frames.

    A folder gives its latest leaderboard, or with `all` each of them apart. A file that vcebench
    did not write, or that has been changed since, is replaced only with `overwrite`.
    """
    path = Path(out) if out else None
    chosen = format or (_SUFFIXES.get(path.suffix.lower(), path.suffix) if path else "terminal")
    if chosen not in _SUFFIXES.values():
        raise InputError(f"'{chosen}' is not a format. {suggest(chosen, _SUFFIXES.values())}")
    if table not in (None, *TABLES):
        raise InputError(f"--table: there is no '{table}'. {suggest(table, TABLES)}")
    if (caption or label or cite) and chosen != "latex":
        raise InputError("--caption, --label and --cite are for LaTeX. Add --out table.tex.")
    if chosen == "csv" and (percent or table not in (None, "long")):
        raise InputError(
            "CSV is always the long table, in fractions. Leave out --percent and --table."
        )
    examples = Examples(_listed(frames), None if budget is None else str(budget), _listed(columns))
    overlays = overlays or examples != Examples()
    if overlays and table:
        raise InputError("--table gives a table alone. Make the figure in another report.")
    if overlays and not (chosen == "html" or (path and chosen in ("md", "latex"))):
        raise InputError("--overlays needs a place for pictures. Add --out report.html.")
    if not folders:
        raise InputError("Name the folder of at least one run.")
    found = list(map(stored_in, folders))
    if path and any(_holds(runs[0], path) for runs in found):
        raise InputError(f"--out {path}: that is one of the run's own files. Choose another name.")
    if all:
        sources = [
            Source.read([run], _listed(metrics), _title(run)) for runs in found for run in runs
        ]
    else:
        sources = [Source.read([runs[0] for runs in found], _listed(metrics))]
    results = [result for source in sources for own in source.results for result in own]
    entries = [result.entry for result in results]
    paper = Paper(caption, label, cite or {})
    paper.check({name for entry in entries for name in (entry.model, entry.strategy) if name})
    if overlays:
        examples.check(results)
    wanted = chosen_baseline(baseline, entries)
    details = chosen == "html" and not table
    contents = Contents(wanted, percent, table, details, examples if overlays else None, ids)
    text, figures = written(sources, chosen, contents, path, paper)
    if (
        others := ""
        if all
        else _mention([run for runs in found for run in runs[1:] if isinstance(run, Run)])
    ):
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
            results = finished if finished and is_read else read_results(run)
            source = Source([run.leaderboard], [results], run.leaderboard.metrics)
            text, files = written([source], "md", Contents(), Path("leaderboard.md"))
            files["leaderboard.md"] = text.encode()
            files["results.csv"] = results_csv(results).encode()
        outputs = OutputFolder(folder.path)
        for name in {*files, *SUMMARIES, *(p.name for p in folder.path.glob("leaderboard-*.png"))}:
            if name in files:
                outputs.write_beside_edits(name, files[name])
            elif not outputs.is_foreign(name):
                (folder.path / name).unlink(missing_ok=True)


def _listed(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def _holds(stored: RunOrBoard, path: Path) -> bool:
    return RunFolder(stored.folder).holds(path) if isinstance(stored, Run) else path.name == RECORD


def _title(stored: RunOrBoard) -> str:
    return stored.file.stem if isinstance(stored, Run) else stored.name


def _mention(others: list[Run]) -> str:
    lines = [
        f"  {run.file.stem}{'' if run.leaderboard.finished else ' (unfinished)'}: "
        f"{counted(len(run.entries), 'cell')}, from {run.leaderboard.command}"
        for run in others[:_MOST_MENTIONED]
    ]
    start = f"`report --all` also shows {counted(len(others), 'other leaderboard')}:"
    return printable("\n".join([start, *lines])) if others else ""
