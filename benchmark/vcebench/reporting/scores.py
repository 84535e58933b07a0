"""A board's scores as a leaderboard writes them, and what their marks mean."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from vcebench.analysis.boards import Board
from vcebench.analysis.comparisons import Verdicts
from vcebench.analysis.rows import Row
from vcebench.analysis.statistics import FEWEST_SEEDS, LEVEL
from vcebench.messages import span
from vcebench.reporting.document import Value
from vcebench.reporting.numbers import MISSING, Shown
from vcebench.reporting.uncertainty import baseline_name


@dataclass(frozen=True)
class Judged:
    board: Board
    verdicts: dict[str, Verdicts]
    """For Dice, and for each chosen metric that is a mean over frames."""
    reserved: "Judged | None" = None
    """The same for Dice on the reserved groups alone, where folds score them among others."""

    def score(self, row: Row, metric: Shown) -> Value:
        mean, verdicts = row.mean(metric.label), self.verdicts.get(metric.label)
        spread, gain = row.spread(metric.label), verdicts and verdicts.gains.get(row)
        return replace(
            metric.value(mean),
            spread="" if math.isnan(spread) else metric.value(spread).text,
            mark="≈" if verdicts and row in verdicts.tied else "",
            bold=not row.trouble and mean == self._best(row.entry.budget, metric),
            starred=bool(gain and gain.mean > 0 and gain.p < LEVEL),
        )

    def _best(self, budget: str, metric: Shown) -> float:
        """No row is best if all are equal, or if there is only one."""
        if (key := (budget, metric.label)) not in self._tops:
            rows = (row for row in self.board.ranked if row.entry.budget == budget)
            means = {mean for row in rows if not math.isnan(mean := row.mean(metric.label))}
            top = max if metric.column.higher_is_better else min
            self._tops[key] = top(means) if len(means) > 1 else math.nan
        return self._tops[key]

    @functools.cached_property
    def _tops(self) -> dict[tuple[str, str], float]:
        return {}


def legend(judged: Sequence[Judged], metrics: Sequence[Shown], lines: list[list[Value]]) -> str:
    rows = [row for one in judged for row in one.board.rows]
    ranked, values = [row for row in rows if not row.trouble], [v for line in lines for v in line]
    seeds = sorted({len(row.by_seed) for row in ranked})
    verdicts = [one.verdicts["dice"] for one in judged]
    no_winner = {
        f"No winner is claimed{f' on {one.board.test_set}' * (len(judged) > 1)}: {why}.": why
        for one in judged
        for why in [one.verdicts["dice"].no_winner]
    }
    some_untested = not all(no_winner.values()) and min(seeds, default=FEWEST_SEEDS) < FEWEST_SEEDS
    labels = {metric.label for metric in metrics}
    added = [metric for metric in metrics if metric.column.key]
    lower = ", ".join(metric.name for metric in added if not metric.column.higher_is_better)
    baseline = next((baseline_name(one) for one in verdicts if one.baselines), "")
    units = {"voxels" if one.board.facts.unit == "volume" else "pixels" for one in judged}
    applies = {
        "The data is synthetic.": any(one.board.facts.synthetic for one in judged),
        "One seed, so no spread.": seeds == [1],
        f"Mean ± SD over {span(seeds)} seeds.": max(seeds, default=0) > 1,
        "Bold is the best mean at each budget.": True,
        f"Distances are in {' or '.join(sorted(units))}.": labels & {"hd", "hd95", "assd"},
        "Fg IoU is the foreground's, which polyp papers call mIoU.": labels & {"iou"},
        "Fg+bg IoU also counts the background, and is far higher.": labels & {"miou"},
        f"Lower is better for {lower}.": lower,
        **no_winner,
        f"No claim is made for rows with under {FEWEST_SEEDS} seeds.": some_untested,
        f"* Significantly better than {baseline} (Holm's p < {LEVEL}).": any(
            value.starred for value in values
        ),
        "≈ Tied: not significantly worse than the budget's best.": any(
            "≈" in v.mark for v in values
        ),
        "Only Dice is tested.": any(v.starred or "≈" in v.mark for v in values)
        and labels > judged[0].verdicts.keys() == {"dice"},
        f"{MISSING} Not measured, or measured by other code, in some of that row's cells.": any(
            math.isnan(row.mean(metric.label)) for row in ranked for metric in added
        ),
        "§ From a published board.": any("§" in value.mark for value in values),
        "† Pretrained.": any(row.pretrained for row in rows),
        "‡ Outside predictions: the training was not checked.": any(r.entry.outside for r in rows),
    }
    return " ".join(sentence for sentence, shown in applies.items() if shown)
