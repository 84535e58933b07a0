"""Keeping a run's list of cells in step with its suite."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from vcebench.digests import digest
from vcebench.planning.cells import Cell
from vcebench.plugin.specs import StrategySpec
from vcebench.store.cells import CellFolder
from vcebench.store.runs import DataFacts, Entry, Run
from vcebench.suite.load import Suite


def describe_run(suite: Suite, cells: list[Cell], out: Path) -> Run:
    """The suite's cells, and any outside predictions that the folder already lists."""
    examples = {_data_key(cell): cell for cell in cells}
    datasets = {key: _facts(cell) for key, cell in examples.items()}
    entries = [_entry(cell, suite) for cell in cells]
    if (out / "run.json").exists():
        earlier = Run.open(out)
        outside = [entry for entry in earlier.entries if entry.outside]
        datasets = {entry.data: earlier.datasets[entry.data] for entry in outside} | datasets
        entries += outside
    return Run(out, suite.name, suite.command, datasets, entries)


def states(cells: list[Cell], run: Run) -> list[str]:
    """For each cell: 'cached', or why it has to run."""
    earlier = Run.open(run.folder).entries if (run.folder / "run.json").exists() else []
    by_names = {_names(entry): entry for entry in earlier}
    found = []
    for cell, entry in zip(cells, run.entries, strict=False):
        folder = run.cell(entry)
        status = folder.record()["status"]
        before = run.cell(by_names.get(_names(entry), entry)).record().get("causes", cell.causes)
        changed = [cause for cause, value in cell.causes.items() if before.get(cause) != value]
        if status != "unfinished":
            found.append("cached" if status == "ok" else "failed before")
        elif folder.checkpoint.exists():
            found.append("resumes")
        else:
            found.append(f"{' and '.join(changed)} changed" if changed else "new")
    return found


def stale_folders(run: Run) -> list[Path]:
    current = {run.folder / entry.cell for entry in run.entries}
    found = (run.folder / "cells").glob("*_seed*_*")
    return [folder for folder in found if folder not in current]


def discard(folder: CellFolder) -> None:
    """Delete a cell, unless another run is training it."""
    if folder.path.exists():
        with suppress(Timeout), FileLock(folder.lock, timeout=0):
            folder.reset(keep_checkpoint=False)
            folder.path.rmdir()


def _names(entry: Entry) -> Entry:
    return replace(entry, cell="", data="", recipe="", labels=0)


def _data_key(cell: Cell) -> str:
    return digest(cell.data.fingerprint, cell.data.split_fingerprint, cell.dataset.name)


def _entry(cell: Cell, suite: Suite) -> Entry:
    return Entry(
        dataset=cell.dataset.label,
        model=cell.model.label,
        strategy=cell.strategy.label,
        variant=cell.variant,
        budget=str(cell.budget),
        fold=cell.fold,
        seed=cell.seed,
        split=cell.split,
        cell=f"cells/{cell.name}",
        data=_data_key(cell),
        recipe=cell.recipe,
        labels=len(cell.labelled),
        baseline=suite.registry.find(StrategySpec, cell.strategy.name).spec.baseline,
    )


def _facts(cell: Cell) -> DataFacts:
    data, dataset = cell.data, cell.data.dataset
    return DataFacts(
        name=cell.dataset.name,
        fingerprint=data.labelled_fingerprint,
        split_fingerprint=data.split_fingerprint,
        classes=data.frames.classes,
        folds=data.counts(),
        citation=dataset.citation,
        licence=dataset.licence,
        caveats=list(dataset.caveats),
        synthetic=dataset.synthetic,
        frames_cache=str(data.frames.folder),
    )
