"""`--prune` and `drop`."""

from contextlib import nullcontext
from pathlib import Path

from vcebench.errors import InputError, suggest
from vcebench.files import PathLike
from vcebench.messages import say
from vcebench.reporting.report import write_summaries
from vcebench.store.leaderboards import RunFolder
from vcebench.store.pruning import only_for, unneeded
from vcebench.store.records import Leaderboard


def prune_folder(folder: RunFolder, current: Leaderboard, dry_run: bool = False) -> list[str]:
    with nullcontext() if dry_run else folder.lock():
        deletion = unneeded(folder, current, _has_queued_jobs(folder))
        if not dry_run:
            deletion.carry_out()
    return deletion.names


def drop(folder: PathLike, leaderboard: str, *, dry_run: bool = False) -> list[str]:
    """Delete one of a run's leaderboards, and the results that no other needs. Returns what goes.

    `leaderboard` is its name as `report` gives it. Outside predictions are kept.
    """
    store = RunFolder(Path(folder).expanduser())
    known = {run.file.stem: run.leaderboard for run in store.runs()}
    if (name := Path(leaderboard).name.removesuffix(".json")) not in known:
        raise InputError(f"{folder}: has no leaderboard '{name}'. {suggest(name, known)}")
    if not known[name].finished and _has_queued_jobs(store):
        raise InputError(f"{folder}: Slurm jobs may still be filling '{name}'. Cancel them first.")
    if dry_run:
        return only_for(store, known[name]).names
    with store.lock():
        deletion = only_for(store, known[name])
        deletion.carry_out()
    write_summaries(store)
    for latest in store.leaderboards()[:1]:
        say(f"The latest leaderboard is now {store.file_of(latest).stem}, from {latest.command}")
    return deletion.names


def _has_queued_jobs(folder: RunFolder) -> bool:
    if not (folder.path / "slurm").exists():
        return False
    from vcebench.workers.slurm import queued_jobs  # It brings torch.

    return bool(queued_jobs(folder.path))
