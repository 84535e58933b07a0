"""`compare`: training your own model or strategy under a published board's settings."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vcebench.errors import InputError
from vcebench.files import PathLike
from vcebench.published.board_suite import BoardSuite, suite_of
from vcebench.published.opening import open_board
from vcebench.published.record import PublishedBoard, PublishedRow
from vcebench.running.api import run_suite
from vcebench.suite.command import as_yaml, is_within_the_working_folder

if TYPE_CHECKING:
    import pandas as pd

    from vcebench.suite.load import Suite


def compare(
    board: PathLike,
    out: PathLike | None = None,
    *,
    models: Sequence[Any] = (),
    strategies: Sequence[Any] = (),
    plugins: Sequence[PathLike] = (),
    overrides: Mapping[str, object] | None = None,
    device: str | None = None,
    workers: int | None = None,
    slurm: Mapping[str, str] | None = None,
) -> "pd.DataFrame":
    """Train these models or strategies under a board's settings, and return a row per new cell.

    Each is given as in a suite, or by its label on the board. An axis that is left out is the
    board's. `report(board, results.attrs["out"])` then ranks the rows together.
    """
    models, strategies = (
        [*one] if isinstance(one, list | tuple) else [one] for one in (models, strategies)
    )
    if not (models or strategies):
        raise InputError("Name your --model or your --strategy.")
    published = open_board(board)
    rows = trained_rows(published)
    document = suite_of(published, rows, f"{published.name}-compare")
    own: dict[str, object] = {}
    for key, given in (("models", models), ("strategies", strategies)):
        if given:
            known = {entry["label"]: entry for entry in document.data[key]}
            entries = [known.get(one) if isinstance(one, str) else None for one in given]
            own |= {f"{key}.{i}": one for i, one in enumerate(given) if not entries[i]}
            document.data[key] = entries
    document.data["exclude"] = _absent(document.data, rows)

    def load() -> "Suite":
        suite = load_board_suite(document, published, plugins, own | dict(overrides or {}))
        named = {"--model": models, "--strategy": strategies}
        return replace(suite, command=_command(published, named, plugins, overrides or {}, suite))

    return run_suite(load, out, board=published, device=device, workers=workers, slurm=slurm)


def trained_rows(board: PublishedBoard) -> list[PublishedRow]:
    if rows := [row for row in board.rows if row.settings and not row.entry.outside]:
        return rows
    raise InputError(f"The board '{board.name}' has only outside predictions, and no settings.")


def load_board_suite(
    document: BoardSuite,
    board: PublishedBoard,
    plugins: Sequence[PathLike],
    overrides: Mapping[str, object],
) -> "Suite":
    """Of the board's plugin metrics, those that are at hand are measured."""
    from vcebench.plugin.registry import Registry
    from vcebench.plugin.specs import MetricSpec
    from vcebench.suite.load import load_suite

    files = [Path(file).expanduser().resolve() for file in plugins]
    registry, metrics = Registry(files), document.data.setdefault("metrics", [])
    for column in board.metrics:
        with suppress(InputError):
            if column.key:
                registry.find(MetricSpec, column.name)
            added = column.options | {"name": column.name, "label": column.label}
            metrics.append(added if column.key else column.label)
    return load_suite(document, {"plugins": files, **overrides})


def _command(
    board: PublishedBoard,
    given: Mapping[str, Sequence[Any]],
    plugins: Sequence[PathLike],
    overrides: Mapping[str, object],
    suite: "Suite",
) -> str:
    """As for `run`, a private path becomes PATH."""
    from vcebench.suite.from_python import as_written

    def text(value: object) -> str:
        return as_yaml(as_written(value, []), suite.document.private)

    files = [f if is_within_the_working_folder(f) else f.name for f in map(Path, plugins)]
    words = [
        *(
            (option, one if isinstance(one, str) else text(one))
            for option in given
            for one in given[option]
        ),
        *(("--plugin", str(file)) for file in files),
        *(("--set", f"{key}={text(value)}") for key, value in overrides.items()),
    ]
    return shlex.join(["vcebench", "compare", board.name, *(w for pair in words for w in pair)])


def _absent(data: Mapping[str, Any], rows: Sequence[PublishedRow]) -> list[dict[str, Any]]:
    """The budgets at which the board has no row of a model, or of a strategy."""
    return [
        {axis: entry["label"], "budget": lacking}
        for axis, key in (("model", "models"), ("strategy", "strategies"))
        for entry in filter(None, data[key])
        for used in [{r.entry.budget for r in rows if getattr(r.entry, axis) == entry["label"]}]
        if (lacking := [budget for budget in data["budgets"] if budget not in used])
    ]
