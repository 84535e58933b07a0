"""Frame-level detection, for test sets that have negatives."""

import math
from collections.abc import Iterator, Sequence

from vcebench.analysis.columns import built_in
from vcebench.reporting.document import Table
from vcebench.reporting.numbers import Shown
from vcebench.reporting.scores import Judged
from vcebench.reporting.tables import named_table
from vcebench.suite.metrics import DETECTION


def detection_table(judged: Judged, shown: Sequence[Shown], percent: bool) -> Iterator[Table]:
    """Nothing, if the leaderboard already has these columns."""
    rows = [row for row in judged.board.ranked if not math.isnan(row.mean("roc_auc"))]
    if rows and not set(DETECTION) <= {metric.label for metric in shown}:
        metrics = [Shown.of(built_in(name), rows, percent) for name in DETECTION]
        yield named_table(
            "Detection",
            rows,
            [metric.heading for metric in metrics],
            lambda row: [judged.score(row, metric) for metric in metrics],
            f"Whether a {judged.board.facts.unit} shows any foreground, by its highest probability "
            "of that. Sensitivity is read off this test set's own ROC curve.",
            "detection",
        )
