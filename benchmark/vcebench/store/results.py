"""A run as a table with a row per cell."""

from typing import TYPE_CHECKING, Any

from vcebench.files import PathLike
from vcebench.scoring.aggregate import METRICS
from vcebench.sheets import csv_text
from vcebench.store.runs import Entry, Run

if TYPE_CHECKING:
    import pandas as pd

_NAMES = ("dataset", "model", "strategy", "variant", "budget", "fold", "seed", "split")
_COSTS = ("train_seconds", "parameters", "peak_memory_mb", "frames_per_second", "resumed_at")
COLUMNS = (
    *(*_NAMES, "status", "cell", *METRICS, *_COSTS),
    *("labels", "pretrained", "outside", "synthetic", "steps", "size"),
    *("device", "threads", "arithmetic", "data_fingerprint"),
)


def load_results(folder: PathLike) -> "pd.DataFrame":
    """The rows of a run's `results.csv`, with names and budgets as text."""
    import pandas as pd  # Slow to import, and reports do without it.

    table = pd.DataFrame(result_rows(Run.open(folder)), columns=COLUMNS)
    return table.astype(dict.fromkeys((*METRICS, *_COSTS), float))


def results_csv(run: Run) -> str:
    return csv_text(COLUMNS, result_rows(run))


def result_rows(run: Run) -> list[dict[str, Any]]:
    return [_row(run, entry) for entry in run.entries]


def _row(run: Run, entry: Entry) -> dict[str, Any]:
    record, facts = run.cell(entry).record(), run.datasets[entry.data]
    train, how = record.get("settings", {}).get("train", {}), record.get("environment", {})
    return {
        **vars(entry),
        **record.get("scores", {}),
        **record.get("training", {}),
        "status": record["status"],
        "synthetic": facts.synthetic,
        "steps": train.get("steps"),
        "size": train.get("size"),
        "device": how.get("device"),
        "threads": how.get("threads"),
        "arithmetic": how.get("precision"),
        "data_fingerprint": facts.fingerprint,
    }
