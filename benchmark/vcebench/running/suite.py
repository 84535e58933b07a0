"""Running a suite: vet it, do the missing work, and keep its leaderboard."""

import pickle
import shlex
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from filelock import Timeout

from vcebench.errors import InputError, RunStopped
from vcebench.files import PathLike, cannot_write, write_file
from vcebench.messages import counted, duration, say
from vcebench.planning.cells import RULES, Cell
from vcebench.planning.plan import Plan
from vcebench.planning.skipping import require_fit, without_published
from vcebench.planning.states import State, explained, refresh_names
from vcebench.published.record import PublishedBoard
from vcebench.reporting.report import write_summaries
from vcebench.running.deleting import prune_folder
from vcebench.running.measuring import measure_outside_rows
from vcebench.running.preflight import expected_seconds, timed_paces, vetted
from vcebench.store.leaderboards import Run
from vcebench.store.results import NAMES, read_results, results_table
from vcebench.suite.load import Suite
from vcebench.workers.local import LocalWorkers, describe_slots, find_slots
from vcebench.workers.process import Worker
from vcebench.workers.slurm import SlurmWorkers
from vcebench.workers.tasks import Pace, Work, Workplace

_FEWEST_STEPS_TO_TIME = 1000


@dataclass
class SuiteRun:
    plan: Plan
    local: LocalWorkers
    """Under Slurm they only vet, which leaves pretrained weights in the shared cache."""
    slurm: SlurmWorkers | None

    @classmethod
    @contextmanager
    def open(
        cls,
        load: Callable[[], Suite],
        out: PathLike | None,
        first: Worker,
        device: str | None = None,
        workers: int | None = None,
        slurm: Mapping[str, str] | None = None,
        checkpoint_seconds: float = 60,
    ) -> Iterator["SuiteRun"]:
        slots = find_slots("cpu", 1) if slurm is not None else find_slots(device, workers)
        loaded = load()
        if slurm is None:
            say(describe_slots(slots, [train for train, _ in loaded.trains]))
        plan = Plan.of(loaded, out)
        workplace = Workplace(
            plan.out.resolve(),
            checkpoint_seconds,
            RULES,
            loaded.plugin_files,
            _pickled(loaded.given_specs) if loaded.given_specs else b"",
            loaded.trackers,
        )
        cluster = None if slurm is None else SlurmWorkers(workplace, slurm, device, workers)
        with LocalWorkers(workplace, slots, first) as local:
            yield cls(plan, local, cluster)

    def join(self, board: PublishedBoard, force: bool) -> None:
        """Refuse a suite whose rows could not be ranked with the board's, and skip what it has."""
        require_fit(self.plan, board)
        before, self.plan = self.plan, self.plan if force else without_published(self.plan, board)
        if skipped := len(before.planned) - len(self.plan.planned):
            say(f"Skipping {counted(skipped, 'cell')} that the board '{board.name}' has.")

    def preview(self, force: bool, prune: bool, timed: bool) -> pd.DataFrame:
        cells, states = self._vetted_cells(force)
        leaderboard = self.plan.leaderboard(cells)
        columns = [*NAMES, "tested_on", "labels", "cell"]
        table = pd.DataFrame(map(dict, leaderboard.entries), columns=columns)
        table["state"] = explained(states, cells, leaderboard.entries, self.plan.out)
        table.attrs["splits"] = {
            label: cell.data.counts() for label, cell in {c.dataset.label: c for c in cells}.items()
        }
        if timed and (work := _work(cells, states)):
            paces = timed_paces(work, self.local)
            table.attrs["seconds"] = expected_seconds(work, paces, len(self.local.slots))
        if prune:
            table.attrs["pruned"] = prune_folder(self.plan.folder, leaderboard, dry_run=True)
        return table

    def carry_out(self, force: bool, prune: bool) -> pd.DataFrame:
        if not self.plan.planned:  # A published board has it all.
            (table := results_table([])).attrs.update(out=self.plan.out, failures=0)
            return table
        cells, states = self._vetted_cells(force)
        plan, finished = self.plan, False
        try:
            with ExitStack() as stack:
                with suppress(Timeout):  # A second run of the same suite may hold it.
                    stack.enter_context(plan.folder.lock(plan.key, timeout=0))
                forced = self._forced_attempt(cells) if force else ""
                self._announce(cells, states)
                self._save(cells)
                try:
                    paces = self._fill(cells, states, forced, None)
                    tried = {cell.name for cell in cells}
                    if winners := [cell for cell in plan.winners() if cell.name not in tried]:
                        self._save(cells + winners)
                        self._fill(winners, plan.states(winners, forced), forced, paces)
                    finished = True
                    if force:
                        self._forced_file.unlink(missing_ok=True)
                finally:
                    run = self._save(plan.planned + plan.winners(), finished)
                    if finished:
                        measure_outside_rows(run, plan.suite.registry)
                    results = read_results(run)
                    write_summaries(plan.folder, results if finished else None)
        except OSError as error:
            raise RunStopped(cannot_write(plan.out, error)) from error
        if prune:
            for name in prune_folder(plan.folder, run.leaderboard):
                say(f"Deleted {plan.out / name}")
        if run.leaderboard.resized and len(plan.folder.leaderboards()) > 1:
            undo = shlex.join(["vcebench", "drop", str(plan.out), run.file.stem])
            say(f"If this was a trial, the earlier leaderboard comes back with: {undo}")
        table = results_table(results)
        worked_on = (
            cell for cell, state in zip(cells, states, strict=True) if state.needs != "nothing"
        )
        failures = sum(cell.evaluation(plan.out).failure() is not None for cell in worked_on)
        table.attrs.update(out=plan.out, leaderboard=run.file, failures=failures)
        return table

    def _vetted_cells(self, force: bool) -> tuple[list[Cell], list[State]]:
        def survey() -> tuple[list[Cell], list[State]]:
            if not force:
                cells = self.plan.planned + self.plan.winners()
                return cells, self.plan.states(cells)
            resumed = self._forced_file.read_text() if self._forced_file.exists() else ""
            return self.plan.planned, self.plan.states(self.plan.planned, resumed or "new attempt")

        cells, states = survey()
        built = ("training", "scoring") if self.slurm else ("training",)  # Its nodes are offline.
        missing = [c for c, state in zip(cells, states, strict=True) if state.needs in built]
        plan = self.plan.knowing(vetted(missing, self.local))
        if plan.key == self.plan.key:
            return cells, states
        self.plan = plan
        return survey()

    @property
    def _forced_file(self) -> Path:
        return self.plan.out / ".locks" / f"{self.plan.key}.forced"

    def _forced_attempt(self, cells: list[Cell]) -> str:
        """It keeps its name until it has ended, so that the same command resumes it."""
        if not self._forced_file.exists():
            for cell in cells:
                with suppress(Timeout), cell.training(self.plan.out).lock():
                    cell.training(self.plan.out).checkpoint.unlink(missing_ok=True)
            write_file(self._forced_file, uuid.uuid4().hex)
        return self._forced_file.read_text()

    def _announce(self, cells: list[Cell], states: list[State]) -> None:
        plan = self.plan
        reasons = Counter(explained(states, cells, plan.leaderboard(cells).entries, plan.out))
        summary = ", ".join(
            f"{count} rerun because {reason}" if reason.endswith("changed") else f"{count} {reason}"
            for reason, count in reasons.items()
        )
        say(f"{plan.suite.name}: {counted(len(cells), 'cell')} ({summary}), in {plan.out}")
        for state in states:
            if state.damaged:
                say(
                    f"{state.damaged}: is damaged or missing, and needs {state.needs} again.",
                    "yellow",
                )

    def _fill(
        self, cells: list[Cell], states: list[State], forced: str, paces: dict[str, Pace] | None
    ) -> dict[str, Pace] | None:
        for cell, state in zip(cells, states, strict=True):
            if state.needs == "nothing":
                refresh_names(cell, self.plan.out)
        work = _work(cells, states, forced)
        if paces is None and not self.slurm and sum(w.steps for w in work) >= _FEWEST_STEPS_TO_TIME:
            paces = timed_paces(work, self.local)
            if seconds := expected_seconds(work, paces, len(self.local.slots)):
                say(f"This will take about {duration(seconds)}.")
        if work:
            (self.slurm or self.local).do(work, paces or {})
        return paces

    def _save(self, cells: list[Cell], finished: bool = False) -> Run:
        leaderboard, folder = self.plan.leaderboard(cells, finished), self.plan.folder
        with folder.lock():
            folder.save(leaderboard)
        return folder.with_outside_rows(leaderboard)


def _pickled(specs: object) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(specs))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"A spec uses something that cannot be sent to a worker ({error}). Make that inside "
            "its builder, or run one cell here with debug=True."
        ) from error


def _work(cells: list[Cell], states: list[State], forced: str = "") -> list[Work]:
    shared: dict[str, dict[str, Cell]] = defaultdict(dict)
    steps: Counter[str] = Counter()
    for cell, state in zip(cells, states, strict=True):
        if state.needs != "nothing":
            shared[cell.training_name][cell.name] = cell
            if state.needs == "training":
                steps[cell.training_name] = cell.train.steps - state.step
    return [Work(list(found.values()), steps[key], forced) for key, found in shared.items()]
