"""From a suite's cells to the leaderboard that shows them."""

import time

from vcebench.analysis.columns import built_in
from vcebench.data.prepare import PreparedData
from vcebench.digests import digest
from vcebench.errors import InputError
from vcebench.planning.cells import Cell
from vcebench.plugin.specs import MetricSpec, StrategySpec
from vcebench.store.records import DataFacts, Entry, Leaderboard, MetricColumn
from vcebench.store.results import TAKEN_NAMES
from vcebench.suite.choices import Choice
from vcebench.suite.load import NOT_TAKEN, Suite
from vcebench.suite.sweeps import as_sweeps


def leaderboard_key(suite: Suite, planned: list[Cell]) -> str:
    """A sweep's winners are left out, since they are known only later."""
    comparisons = (comparison.model_dump() for comparison in suite.comparisons)
    names = sorted(cell.name for cell in planned)
    metrics = [column.key or column.label for column in metric_columns(suite)]
    return digest(suite.name, suite.split, names, metrics, *comparisons)


def leaderboard_of(suite: Suite, key: str, cells: list[Cell], finished: bool) -> Leaderboard:
    sources = {id(data): (choice, data) for choice, data in map(_tested, cells)}
    facts = {key: _facts(*source) for key, source in sources.items()}
    datasets: dict[str, DataFacts] = {}
    for one in facts.values():  # A test set may have a caveat for each dataset that trains.
        caveats = dict.fromkeys([*datasets.get(one.key, one).caveats, *one.caveats])
        datasets[one.key] = one.model_copy(update={"caveats": list(caveats)})
    return Leaderboard(
        key=key,
        name=suite.name,
        command=suite.command,
        resized=bool({("train", "steps"), ("train", "size")} & suite.document.overridden),
        saved_at=time.time(),
        finished=finished,
        train=as_sweeps([train.model_dump(mode="json") for train, _ in suite.trains]),
        pool_from=[_public_options(one) | {"name": one.name} for one in suite.pool_from],
        metrics=metric_columns(suite),
        datasets=datasets,
        entries=[_entry(cell, suite, facts[id(_tested(cell)[1])]) for cell in cells],
        comparisons=suite.comparisons,
    )


def metric_columns(suite: Suite) -> list[MetricColumn]:
    columns = []
    for metric in suite.metrics:
        if isinstance(metric, str):
            columns.append(built_in(metric))
            continue
        if metric.label in TAKEN_NAMES:
            raise InputError(
                f"{metric.place}: '{metric.label}' is another column. Give a 'label:'."
            )
        spec = suite.registry.find(MetricSpec, metric.name).spec
        columns.append(
            MetricColumn(
                label=metric.label,
                higher_is_better=spec.higher_is_better,
                key=digest(metric.identity, metric.source),
                name=metric.name,
                options=metric.options,
                source=metric.source,
                citation=spec.citation,
            )
        )
    return columns


def _entry(cell: Cell, suite: Suite, facts: DataFacts) -> Entry:
    return Entry(
        dataset=cell.dataset.label,
        model=cell.model.label,
        strategy=cell.strategy.label,
        variant=cell.variant,
        budget=str(cell.selection.budget),
        fold=cell.selection.fold,
        seed=cell.selection.seed,
        split=cell.split,
        cell=f"cells/{cell.name}",
        training=f"trainings/{cell.training_name}",
        data=facts.key,
        row=cell.row,
        labels=cell.selection.drawn,
        labelled=cell.selection.labelled_frames,
        tested_on=cell.tested_on.choice.label if cell.tested_on else "",
        scoring=cell.scoring,
        baseline=suite.registry.find(StrategySpec, cell.strategy.name).spec.baseline,
    )


def _tested(cell: Cell) -> tuple[Choice, PreparedData]:
    further = cell.tested_on
    return (further.choice, further.data) if further else (cell.dataset, cell.data)


def _facts(choice: Choice, data: PreparedData) -> DataFacts:
    dataset = data.dataset
    return DataFacts(
        name=choice.name,
        fingerprint=data.labelled_fingerprint,
        split_fingerprint=data.split_fingerprint,
        classes=data.frames.classes,
        folds=data.counts(),
        citation=dataset.citation,
        licence=dataset.licence,
        caveats=list(dataset.caveats),
        synthetic=dataset.synthetic,
        frames_cache=str(data.frames.folder),
        options=_public_options(choice),
        reserved=data.reserved_groups(),
    )


def _public_options(dataset: Choice) -> dict[str, bool | int | float]:
    options = dataset.options | dataset.harness_options
    taken = options.keys() - NOT_TAKEN.get(str(dataset.keys[0]), set())
    return {k: v for k, v in options.items() if k in taken and isinstance(v, int | float)}
