"""A suite and a results folder: what is missing from it, and filling that in."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from vcebench.errors import InputError, RunStopped
from vcebench.files import PathLike
from vcebench.messages import counted, say
from vcebench.planning.cells import Cell
from vcebench.planning.crossing import plan_cells
from vcebench.planning.winners import winners_on_test
from vcebench.plugin.sources import harness_digest
from vcebench.reporting.report import write_summaries
from vcebench.running.listing import describe_run, discard, stale_folders, states
from vcebench.running.tasks import cannot_write
from vcebench.store.cells import CellFolder
from vcebench.store.runs import Run
from vcebench.suite.load import Suite, load_suite
from vcebench.workers.messages import Workplace
from vcebench.workers.pool import Pool
from vcebench.workers.slots import find_slots
from vcebench.workers.slurm import Cluster


@dataclass(frozen=True)
class Plan:
    suite: Suite
    out: Path
    planned: list[Cell]

    @classmethod
    def of(
        cls, suite: PathLike, out: PathLike | None, overrides: Mapping[str, object] | None
    ) -> "Plan":
        loaded = load_suite(suite, overrides or {})
        default = Path("runs", re.sub(r"[^\w. -]|^\.", "_", loaded.name))
        folder = Path(out).expanduser() if out else default
        if folder.exists() and not folder.is_dir():
            raise InputError(f"--out {folder}: that is a file. Name a folder.")
        return cls(loaded, folder, plan_cells(loaded))

    def cells(self) -> list[Cell]:
        """The planned cells, and the winners of the sweeps that have finished."""
        tested = self.suite.split == "test"
        return self.planned + (winners_on_test(self.planned, self.out) if tested else [])

    def listing(self, cells: list[Cell]) -> Run:
        return describe_run(self.suite, cells, self.out)

    def missing(self, cells: list[Cell]) -> list[Cell]:
        return list({c.name: c for c in cells if not c.folder(self.out).is_done()}.values())

    def workplace(self, checkpoint_seconds: float = 0) -> Workplace:
        files = self.suite.plugin_files
        return Workplace(self.out.resolve(), files, checkpoint_seconds, harness_digest())

    def table(self) -> pd.DataFrame:
        cells = self.cells()
        with Pool(self.workplace(), find_slots("cpu", 1)) as pool:
            pool.vet(self.missing(cells))
        listing = self.listing(cells)
        table = pd.DataFrame(map(vars, listing.entries[: len(cells)]))
        names = ["dataset", "model", "strategy", "variant", "budget", "fold", "seed", "split"]
        table = table[[*names, "labels", "cell"]].assign(state=states(cells, listing))
        table.attrs["splits"] = {e.dataset: listing.datasets[e.data].folds for e in listing.entries}
        return table

    def carry_out(self, trainer: Pool | Cluster, force: bool, prune: bool) -> None:
        cells = self.cells()
        trainer.vet(cells if force else self.missing(cells))
        try:
            if force:
                for cell in cells:
                    discard(cell.folder(self.out))
                    discard(cell.on_val().folder(self.out))  # Or its weights would be reused.
                cells = self.cells()
            self._announce(cells)
            try:
                trainer.train(self.missing(cells))
                tried = {cell.name for cell in cells}
                if winners := self.missing([c for c in self.cells() if c.name not in tried]):
                    trainer.train(winners)
            finally:
                listing = self.listing(self.cells())
                listing.save()
                write_summaries(listing)
        except OSError as error:
            raise RunStopped(cannot_write(self.out, error)) from error
        stale = stale_folders(listing)
        if prune:
            for folder in stale:
                discard(CellFolder(folder))
        elif stale:
            say(f"{len(stale)} stored cells are no longer in the suite. --prune deletes them.")

    def _announce(self, cells: list[Cell]) -> None:
        listing = self.listing(cells)
        counts = Counter(states(cells, listing))
        listing.save()
        summary = ", ".join(
            f"{count} rerun because {state}" if state.endswith("changed") else f"{count} {state}"
            for state, count in counts.items()
        )
        say(f"{self.suite.name}: {counted(len(cells), 'cell')} ({summary}), in {self.out}")
