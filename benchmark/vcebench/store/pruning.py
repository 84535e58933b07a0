"""Deleting what vcebench wrote and no leaderboard needs."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from filelock import Timeout

from vcebench.errors import InputError
from vcebench.store.evaluations import EvaluationFolder
from vcebench.store.leaderboards import RunFolder
from vcebench.store.reading import Damaged
from vcebench.store.records import Leaderboard
from vcebench.store.trainings import TrainingFolder


@dataclass(frozen=True)
class Deletion:
    folder: RunFolder
    leaderboards: list[Leaderboard]
    results: list[TrainingFolder | EvaluationFolder]

    @property
    def names(self) -> list[str]:
        paths = [*map(self.folder.file_of, self.leaderboards), *(r.path for r in self.results)]
        return [path.relative_to(self.folder.path).as_posix() for path in paths]

    def carry_out(self) -> None:
        """Hold the folder's `lock()` from finding these to deleting them."""
        self.folder.save()
        for leaderboard in self.leaderboards:
            self.folder.file_of(leaderboard).unlink(missing_ok=True)
            (self.folder.path / "run.json").unlink(missing_ok=True)
        self.folder.save()
        for result in self.results:
            result.delete()


def unneeded(folder: RunFolder, current: Leaderboard, jobs_are_queued: bool) -> Deletion:
    """What only this suite's abandoned runs need, or nothing does."""
    others = [one for one in _whole(folder) if one.key != current.key]
    abandoned = [
        one
        for one in others
        if one.name == current.name
        and not (one.finished or jobs_are_queued or is_running(folder, one))
    ]
    kept = [current, *(one for one in others if one not in abandoned)]
    found = [*folder.path.glob("cells/*"), *folder.path.glob("trainings/*")]
    places = {path.relative_to(folder.path).as_posix() for path in found if not path.is_symlink()}
    return Deletion(folder, abandoned, _ours(folder, places - _needs(kept)))


def only_for(folder: RunFolder, dropped: Leaderboard) -> Deletion:
    """A leaderboard, and what no other one needs."""
    if is_running(folder, dropped):
        raise InputError(f"{folder.file_of(dropped)}: a run is filling it. Stop that first.")
    kept = [one for one in _whole(folder) if one.key != dropped.key]
    for path in set(folder.path.glob("leaderboards/[!.]*.json")) - {folder.file_of(dropped)}:
        if f'"key": "{dropped.key}"'.encode() in path.read_bytes():
            raise InputError(f"{path}: is a copy of it, and needs its results. Move it away first.")
    return Deletion(folder, [dropped], _ours(folder, _needs([dropped]) - _needs(kept)))


def is_running(folder: RunFolder, leaderboard: Leaderboard) -> bool:
    if not (folder.path / ".locks").exists():
        return False
    with suppress(Timeout), folder.lock(leaderboard.key, timeout=0):
        return False
    return True


def _whole(folder: RunFolder) -> list[Leaderboard]:
    damaged: list[Damaged] = []
    found = folder.leaderboards(damaged)
    if damaged:
        raise InputError(f"{damaged[0]} Until then nothing is deleted, as it may be needed there.")
    return found


def _needs(leaderboards: Iterable[Leaderboard]) -> set[str]:
    entries = [entry for leaderboard in leaderboards for entry in leaderboard.entries]
    return {entry.cell for entry in entries} | {entry.training for entry in entries}


def _ours(folder: RunFolder, places: set[str]) -> list[TrainingFolder | EvaluationFolder]:
    results: list[TrainingFolder | EvaluationFolder] = []
    for path in (folder.path / place for place in sorted(places)):
        if path.parent == folder.path / "cells":
            results.append(EvaluationFolder(path))
        elif path.parent == folder.path / "trainings":
            results.append(TrainingFolder(path))
    return [result for result in results if result.is_ours()]
