"""The leaderboard: wide, with a line per method as papers print it, and long, with one per row."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from vcebench.analysis.boards import budget_order
from vcebench.analysis.rows import Row
from vcebench.reporting.document import Table, Value
from vcebench.reporting.numbers import Shown
from vcebench.reporting.scores import Judged, legend
from vcebench.reporting.tables import named_table, names_of
from vcebench.suite.budget import in_words

_MOST_SPANS = 40


def is_wide(judged: Sequence[Judged]) -> bool:
    return 1 < len(_spans(judged)) <= _MOST_SPANS


def long_table(judged: Judged, metrics: Sequence[Shown], as_leaderboard: bool) -> Table:
    """As the leaderboard it keeps the suite's order. Otherwise the best comes first."""
    rows = judged.board.rows
    if as_leaderboard:
        rows = sorted(rows, key=lambda row: (budget_order(row), row.place))
    status = ["Status"] * any(row.trouble for row in rows)

    def values(row: Row) -> list[Value]:
        state = [Value(f"{row.trouble}; unranked" if row.trouble else "ok") for _ in status]
        return state + [judged.score(row, metric) for metric in metrics]

    title, kind = ("Leaderboard", "leaderboard") if as_leaderboard else ("Ranking", "long")
    table = named_table(title, rows, status + [m.heading for m in metrics], values, kind=kind)
    return replace(
        table, names=table.names + len(status), note=legend([judged], metrics, table.rows)
    )


def wide_table(judged: Sequence[Judged], metrics: Sequence[Shown]) -> Table:
    """A group of columns for each test set and budget."""
    spans, methods = _spans(judged), _methods(judged)
    names = ["Model", "Strategy", "Variant"][: 2 + any(r.variant for m in methods for r in m)]
    lines, mixed = [], not all(row.published for rows in methods for row in rows)
    for rows in methods:
        own = {(row.entry.data, row.entry.budget): row for row in rows}
        variants = " / ".join(dict.fromkeys(r.variant for r in sorted(rows, key=budget_order)))
        line = [*names_of(rows[0], mixed and all(r.published for r in rows))[1:3], Value(variants)][
            : len(names)
        ]
        for key, one in spans.items():
            row = own.get(key)
            scores = [one.score(row, metric) if row else Value("") for metric in metrics]
            if row and row.trouble:
                scores[0] = replace(scores[0], spread="", mark=f"({row.trouble})")
            line += scores
        lines.append(line)
    note = legend(judged, metrics, lines)
    budgets = {budget for _, budget in spans}
    if len(budgets) == 1:
        note = f"With {in_words(*budgets)}. {note}"
    if any(row.trouble for rows in methods for row in rows):
        note += " A score that lacks cells is unranked."
    titles = [
        ", ".join(
            [one.board.test_set] * (len(judged) > 1) + [in_words(budget)] * (len(budgets) > 1)
        )
        for (_, budget), one in spans.items()
    ]
    header = names + [metric.heading for metric in metrics] * len(spans)
    return Table("Leaderboard", header, lines, len(names), note, "leaderboard", titles)


def _spans(judged: Sequence[Judged]) -> dict[tuple[str, str], Judged]:
    return {(row.entry.data, row.entry.budget): one for one in judged for row in one.board.rows}


def _methods(judged: Sequence[Judged]) -> list[list[Row]]:
    """In the suite's order. A sweep's winners share a line, unless a budget has several."""
    rows = sorted((row for one in judged for row in one.board.rows), key=lambda row: row.place)
    uses = Counter((row.family, row.entry.data, row.entry.budget) for row in rows)
    crowded = {family for (family, _, _), count in uses.items() if count > 1}
    found = defaultdict(list)
    for row in rows:
        found[row.family, row.variant * (row.family in crowded)].append(row)
    return list(found.values())
