"""A run's evaluations, read back and checked, and as a table with a row per cell."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from vcebench.files import PathLike
from vcebench.messages import say
from vcebench.sheets import csv_text
from vcebench.store.evaluations import SCORES, EvaluationFolder, added_means
from vcebench.store.leaderboards import Run
from vcebench.store.reading import Damaged
from vcebench.store.records import DataFacts, Entry, Evaluation, MetricColumn
from vcebench.suite.metrics import METRICS

if TYPE_CHECKING:
    import pandas as pd

NAMES = ("dataset", "model", "strategy", "variant", "budget", "fold", "seed", "split")
_COSTS = ("train_seconds", "parameters", "peak_memory_mb", "frames_per_second", "resumed_at")
_COUNTS = "id", "group", "class", "pixels", "true", "predicted", "overlap", "peak"
_FACTS = (
    *("tested_on", "labels", "pretrained", "outside", "synthetic", "steps", "size", "checkpoint"),
    *("scored_flips", "scored_size", "device", "threads", "arithmetic", "data_fingerprint"),
)
TAKEN_NAMES = {*NAMES, "status", "cell", *METRICS, *_COSTS, *_FACTS, *_COUNTS}
"""No plugin's metric may be labelled with one of these."""


@dataclass(frozen=True, eq=False)
class Result:
    """One cell of a leaderboard."""

    entry: Entry
    facts: DataFacts
    folder: EvaluationFolder
    record: Evaluation
    scores_file: bytes = b""
    columns: Sequence[MetricColumn] = ()
    """The metrics that its leaderboard shows."""

    @classmethod
    def read(cls, run: Run, entry: Entry) -> "Result":
        """A damaged file is named, and costs only its own cell."""
        folder = run.evaluation(entry)
        try:
            record = folder.record()
            scores = folder.read(SCORES, record) if record.status == "ok" else b""
        except Damaged as fault:
            advice = Damaged(fault.path, "Add that row's masks again.") if entry.outside else fault
            say(str(advice), style="red")
            record, scores = Evaluation(status="damaged"), b""
        return cls(entry, run.facts(entry), folder, record, scores, run.leaderboard.metrics)

    @property
    def is_ok(self) -> bool:
        return self.record.status == "ok"

    @functools.cached_property
    def frame_scores(self) -> dict[str, NDArray[Any]]:
        return self.folder.frame_scores(self.record, self.columns, self.scores_file)

    @property
    def scores(self) -> dict[str, float | int | None]:
        has_added = self.is_ok and _added([self])
        return self.record.scores | (
            added_means(self.frame_scores, self.columns) if has_added else {}
        )


def read_results(run: Run) -> list[Result]:
    return [Result.read(run, entry) for entry in run.entries]


def load_results(folder: PathLike) -> "pd.DataFrame":
    """The rows of a run's `results.csv`, with names and budgets as text.

    A file in the run's `leaderboards` folder gives that leaderboard instead of the latest.
    """
    return results_table(read_results(Run.open(folder)))


def results_table(results: list[Result]) -> "pd.DataFrame":
    import pandas as pd  # Slow to import, and reports do without it.

    table = pd.DataFrame(map(_line, results), columns=_columns(results))
    return table.astype(dict.fromkeys((*METRICS, *_added(results), *_COSTS), float))


def results_csv(results: list[Result]) -> str:
    return csv_text(_columns(results), map(_line, results))


def _added(results: list[Result]) -> list[str]:
    return [column.label for result in results[:1] for column in result.columns if column.key]


def _columns(results: list[Result]) -> list[str]:
    return [*NAMES, "status", "cell", *METRICS, *_added(results), *_COSTS, *_FACTS]


def _line(result: Result) -> dict[str, Any]:
    record = result.record
    train, how = record.settings.train if record.settings else {}, record.environment
    return {
        **dict(result.entry),
        "checkpoint": result.entry.scoring.checkpoint,
        "scored_flips": result.entry.scoring.flips,
        "scored_size": result.entry.scoring.size or train.get("size"),
        **result.scores,
        **dict(record.training or {}),
        "status": record.status,
        "synthetic": result.facts.synthetic,
        "steps": train.get("steps"),
        "size": train.get("size"),
        "device": how and how.device,
        "threads": how and how.threads,
        "arithmetic": how and how.precision,
        "data_fingerprint": result.facts.fingerprint,
    }
