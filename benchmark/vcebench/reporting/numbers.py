"""How each metric is headed and written."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from vcebench.analysis.rows import Row
from vcebench.reporting.document import Value
from vcebench.store.records import MetricColumn
from vcebench.suite.metrics import FALSE_ALARMS

MISSING = "–"
# No heading says "mIoU", which papers use for both of these.
_SHARES = {
    "dice": "Dice",
    "iou": "Fg IoU",
    "miou": "Fg+bg IoU",
    "sensitivity": "Sens.",
    "precision": "Prec.",
    "false_alarm_rate": "False alarms",
    "pooled_dice": "Pooled Dice",
    "roc_auc": "ROC AUC",
    "average_precision": "Avg. precision",
    "frame_sensitivity": f"Sens. at {FALSE_ALARMS:.0%} false alarms",
}
_AMOUNTS = {"hd": "HD", "hd95": "HD95", "assd": "ASSD", "missed": "Missed"}


def number(value: float, style: str) -> Value:
    return Value(MISSING if math.isnan(value) else format(value, style).replace("-", "−"), value)


@dataclass(frozen=True)
class Shown:
    """A metric as a report shows it."""

    column: MetricColumn
    name: str
    decimals: int
    percent: bool = False
    limits: tuple[float, float] = (-math.inf, math.inf)
    """Intervals are cut to these."""

    @classmethod
    def of(cls, column: MetricColumn, rows: Iterable[Row], percent: bool) -> "Shown":
        """A plugin's metric counts as a share if all of its means are between 0 and 1."""
        if column.label in _SHARES:
            return cls(column, _SHARES[column.label], 3 - 2 * percent, percent, (0, 1))
        if column.label in _AMOUNTS:
            return cls(column, _AMOUNTS[column.label], 1, limits=(0, math.inf))
        means = [mean for row in rows if not math.isnan(mean := row.mean(column.label))]
        percent = percent and all(0 <= mean <= 1 for mean in means)
        largest = (max(map(abs, means), default=0) or 1) * (100 if percent else 1)
        decimals = min(max(2 - math.floor(math.log10(largest * 0.9999)), 0), 12)
        return cls(column, column.label, decimals, percent)

    @property
    def label(self) -> str:
        return self.column.label

    @property
    def heading(self) -> str:
        return self.name + " (%)" * self.percent

    def value(self, score: float, sign: str = "") -> Value:
        return number(score * (100 if self.percent else 1), f"{sign}.{self.decimals}f")
