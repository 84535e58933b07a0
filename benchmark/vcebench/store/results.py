"""A run's evaluations, read back and checked, and as a table with a row per cell."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from vcebench.files import PathLike
from vcebench.messages import say
from vcebench.scoring.aggregate import METRICS
from vcebench.sheets import csv_text, read_columns
from vcebench.store.evaluations import SCORES, EvaluationFolder
from vcebench.store.leaderboards import Run
from vcebench.store.reading import Damaged
from vcebench.store.records import DataFacts, Entry, Evaluation

if TYPE_CHECKING:
    import pandas as pd

NAMES = ("dataset", "model", "strategy", "variant", "budget", "fold", "seed", "split")
_COSTS = ("train_seconds", "parameters", "peak_memory_mb", "frames_per_second", "resumed_at")
_COLUMNS = (
    *(*NAMES, "status", "cell", *METRICS, *_COSTS),
    *("labels", "pretrained", "outside", "synthetic", "steps", "size"),
    *("device", "threads", "arithmetic", "data_fingerprint"),
)


@dataclass(frozen=True, eq=False)
class Result:
    """One cell of a leaderboard."""

    entry: Entry
    facts: DataFacts
    folder: EvaluationFolder
    record: Evaluation
    scores_file: bytes = b""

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
        return cls(entry, run.facts(entry), folder, record, scores)

    @property
    def is_ok(self) -> bool:
        return self.record.status == "ok"

    @functools.cached_property
    def frame_scores(self) -> dict[str, NDArray[Any]]:
        return read_columns(self.scores_file, text=("id", "group"))


def read_results(run: Run) -> list[Result]:
    return [Result.read(run, entry) for entry in run.entries]


def load_results(folder: PathLike) -> "pd.DataFrame":
    """The rows of a run's `results.csv`, with names and budgets as text.

    A file in the run's `leaderboards` folder gives that leaderboard instead of the latest.
    """
    return results_table(read_results(Run.open(folder)))


def results_table(results: list[Result]) -> "pd.DataFrame":
    import pandas as pd  # Slow to import, and reports do without it.

    table = pd.DataFrame(map(_line, results), columns=_COLUMNS)
    return table.astype(dict.fromkeys((*METRICS, *_COSTS), float))


def results_csv(results: list[Result]) -> str:
    return csv_text(_COLUMNS, map(_line, results))


def _line(result: Result) -> dict[str, Any]:
    record = result.record
    train, how = record.settings.train if record.settings else {}, record.environment
    return {
        **dict(result.entry),
        **record.scores,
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
