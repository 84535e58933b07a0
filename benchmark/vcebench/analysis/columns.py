"""Which metrics a report shows, when its runs chose different ones."""

from collections.abc import Iterable, Sequence

from vcebench.errors import InputError, suggest
from vcebench.store.records import MetricColumn
from vcebench.suite.metrics import LOWER_IS_BETTER, METRICS


def built_in(name: str) -> MetricColumn:
    return MetricColumn(label=name, higher_is_better=name not in LOWER_IS_BETTER)


DICE = built_in("dice")


def joined(choices: Sequence[Sequence[MetricColumn]]) -> list[MetricColumn]:
    """A column for each distinct metric. A label that means other code in another run is numbered.

    Empty if no run chose any. Beside one that did, a run that did not brings Dice.
    """
    distinct: dict[str, MetricColumn] = {}
    for chosen in choices if any(choices) else []:
        for column in chosen or [DICE]:
            distinct.setdefault(column.key or column.label, column)
    columns, taken = [], {column.label for column in distinct.values()}
    for column in distinct.values():
        keys = sorted(other.key for other in distinct.values() if other.label == column.label)
        if len(keys) > 1:
            label = f"{column.label} (version {keys.index(column.key) + 1})"
            column = column.model_copy(update={"label": label + column.key * (label in taken)})
        columns.append(column)
    return columns


def picked(labels: Iterable[str], offered: Sequence[MetricColumn]) -> list[MetricColumn]:
    known = {column.label: column for column in (*map(built_in, METRICS), *offered)}
    for label in labels:
        if label not in known:
            raise InputError(f"--metrics: these results have no '{label}'. {suggest(label, known)}")
    return [known[label] for label in dict.fromkeys(labels)]
