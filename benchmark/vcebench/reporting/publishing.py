"""`publish`: adding a run's cells to a published board."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from vcebench.analysis.boards import gather_boards
from vcebench.analysis.columns import DICE, built_in, joined
from vcebench.errors import InputError
from vcebench.files import PathLike, write_file
from vcebench.messages import counted, say
from vcebench.published.condensing import condensed
from vcebench.published.joining import require_same_basis
from vcebench.published.opening import RECORD, board_text, open_board, parse_board
from vcebench.published.record import PublishedBoard
from vcebench.reporting.compose import Contents
from vcebench.reporting.gathering import RunOrBoard, Source, leaderboard_in, results_in, stored_in
from vcebench.reporting.writing import written
from vcebench.store.results import Result, results_csv
from vcebench.suite.metrics import MEANS
from vcebench.user_files import OutputFolder

_LABELS = {"dataset", "model", "strategy", "variant"}


def publish(folder: PathLike, out: PathLike, *, overwrite: bool = False) -> int:
    """Add the cells of a run, or of another board, to the board in `out`. Returns how many.

    The record holds no frame, weight, path, id or group name. A result that it already has is
    never replaced. `overwrite` lets a new board replace files of your own that have its names.
    """
    new, place = stored_in(folder)[0], Path(out).expanduser()
    if place.is_file() or (place / "run.json").exists():
        raise InputError(f"--out {place}: that is a file, or a run's folder. Name another folder.")
    if command := leaderboard_in(new).command:  # The latest may be a trial.
        say(f"Publishing the leaderboard of: {command}")
    with FileLock(place / ".vcebench-lock"):
        old = open_board(place / RECORD) if (place / RECORD).exists() else None
        board, added = _with_cells_of(new, old)
        board = parse_board((text := board_text(board)).encode(), f"{folder}: cannot be published")
        outputs, files = OutputFolder(place, overwrite), summaries_of(board)
        if old is None:
            outputs.check(files)
        write_file(place / RECORD, text)
        before = summaries_of(old) if old else {}
        for name, content in files.items():
            # A clone lacks the hidden list of what vcebench wrote.
            is_ours = (place / name).is_file() and (place / name).read_bytes() == before.get(name)
            (outputs.write if is_ours or not old else outputs.write_beside_edits)(name, content)
    return added


def summaries_of(board: PublishedBoard) -> dict[str, bytes]:
    """The files that lie beside a record, and follow from it alone."""
    source = Source.read([board])
    return {
        "leaderboard.md": written([source], "md", Contents())[0].encode(),
        "results.csv": results_csv(source.results[0]).encode(),
    }


def _with_cells_of(new: RunOrBoard, old: PublishedBoard | None) -> tuple[PublishedBoard, int]:
    leaderboards = [leaderboard_in(one) for one in (old, new) if one]
    chosen = joined([leaderboard.metrics for leaderboard in leaderboards])
    columns = joined([chosen or [DICE], list(map(built_in, MEANS))])
    had, fresh = results_in(old, columns) if old else [], _whole_seeds(results_in(new, columns))
    if old:
        cells = ((r.entry, r.facts, r.record.scoring_rules) for r in fresh)
        require_same_basis(old, cells, "Publish it in another folder.")
    finished, known = {_seed_of(r) for r in had if r.is_ok}, set(map(_seed_of, had))
    mended = {_seed_of(r) for r in fresh} - {_seed_of(r) for r in fresh if not r.is_ok} - finished
    fresh = [r for r in fresh if _seed_of(r) in mended or _seed_of(r) not in known]
    if not had and not any(result.is_ok for result in fresh):
        raise InputError("No seed of this run has finished, so there is nothing to publish.")
    # A row keeps its place and its labels, whatever the new run calls it.
    names = {_seed_of(r)[0]: r.entry.model_dump(include=_LABELS) for r in had}
    fresh = [replace(r, entry=r.entry.model_copy(update=names.get(_seed_of(r)[0]))) for r in fresh]
    rows = [
        row
        for boards in gather_boards([had + fresh])
        for row in sorted((row for one in boards for row in one.rows), key=lambda row: row.place)
    ]
    return condensed(leaderboards[0].model_copy(update={"metrics": chosen}), rows), len(fresh)


def _seed_of(result: Result) -> tuple[Hashable, int]:
    entry = result.entry
    test_set = entry.data, entry.split, entry.tested_on and entry.dataset
    return (entry.row, test_set, entry.scoring), entry.seed


def _whole_seeds(results: list[Result]) -> list[Result]:
    """Those whose every fold has come to an end, if only in failure."""
    folds = {r.entry.dataset: len(r.facts.folds) for r in results if not r.entry.tested_on}
    ended = defaultdict(set)
    for result in results:
        if result.record.status in ("ok", "failed"):
            ended[_seed_of(result)].add(result.entry.fold)
    whole = [r for r in results if len(ended[_seed_of(r)]) == folds.get(r.entry.dataset)]
    if left := len(results) - len(whole):
        say(f"Left out {counted(left, 'cell')} of seeds that are unfinished or damaged.", "yellow")
    return whole
