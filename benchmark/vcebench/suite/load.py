"""Finding a suite, and validating all of it."""

import math
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from vcebench.errors import InputError, refuse, suggest
from vcebench.files import PathLike, shipped_folder
from vcebench.plugin.options import option_problems
from vcebench.plugin.registry import Registry
from vcebench.plugin.specs import (
    DatasetSpec,
    MetricSpec,
    ModelSpec,
    Spec,
    StrategySpec,
    TrackerSpec,
)
from vcebench.suite.budget import Budget
from vcebench.suite.choices import Choice, checked, expanded, read_choices
from vcebench.suite.command import command_line, is_within_the_working_folder
from vcebench.suite.from_python import as_written
from vcebench.suite.metrics import METRICS
from vcebench.suite.planned import Comparison
from vcebench.suite.schema import EvaluationSettings, Exclusion, SuiteFile
from vcebench.suite.settings import TrainSettings
from vcebench.suite.sweeps import Variant
from vcebench.suite.yaml_file import IN_PYTHON, YamlFile, read_yaml_file

T = TypeVar("T")
SuiteSource = PathLike | Mapping[str, Any]
MAX_CELLS = 100_000
_KINDS: dict[str, type[Spec]] = {
    "datasets": DatasetSpec,
    "models": ModelSpec,
    "strategies": StrategySpec,
}
NOT_TAKEN = {
    "test_on": {"folds", "val_share", "test_share"},
    "pool_from": {"folds", "val_share", "test_share", "near_duplicate", "crop"},
}


@dataclass(frozen=True)
class Suite:
    name: str
    plugin_files: tuple[Path, ...]
    given_specs: tuple[object, ...]
    """Those that came as objects, in the form that a worker takes."""
    registry: Registry
    datasets: list[Choice]
    test_on: list[Choice]
    pool_from: list[Choice]
    models: list[Choice]
    strategies: list[Choice]
    trains: list[tuple[TrainSettings, Variant]]
    """One per variant of the `train:` section, with that variant."""
    budgets: list[Budget]
    budget_files: dict[Budget, Path]
    """Where each list of labelled frames lies."""
    seeds: list[int]
    exclusions: list[Exclusion]
    comparisons: list[Comparison]
    split: Literal["test", "val"]
    evaluation: EvaluationSettings
    metrics: list[str | Choice]
    """The leaderboard's columns: a name, if every cell has that metric, or else its plugin."""
    trackers: tuple[Choice, ...]
    document: YamlFile
    command: str
    """The command that runs this suite, with no private path in it."""

    def excludes(self, **cell: str | Budget) -> bool:
        return any(
            all(cell[axis] in values for axis, values in exclusion if values)
            for exclusion in self.exclusions
        )


def find_suite(suite: PathLike) -> Path:
    if (path := Path(suite).expanduser()).is_file():
        return path
    shipped = _shipped()
    if str(suite) not in shipped:
        raise InputError(
            f"'{suite}' is neither a file nor a shipped suite. {suggest(path.stem, shipped)}"
        )
    return shipped[str(suite)]


def _shipped() -> dict[str, Path]:
    return {file.stem: file for file in shipped_folder("suites").glob("*.yaml")}


def _as_typed(suite: PathLike) -> str:
    path = Path(suite)
    if path.is_absolute() and path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    if is_within_the_working_folder(path):
        return path.as_posix()
    twin = _shipped().get(path.stem)
    return path.stem if twin and twin.read_bytes() == find_suite(suite).read_bytes() else path.name


def load_suite(suite: SuiteSource | YamlFile, overrides: Mapping[str, object]) -> Suite:
    specs: list[Spec] = []
    if isinstance(suite, YamlFile):
        document = suite
    elif isinstance(suite, Mapping):
        document = YamlFile(IN_PYTHON, as_written(suite, specs), {})
    else:
        document = read_yaml_file(find_suite(suite))
    overrides = as_written(overrides, specs)
    for dotted, value in overrides.items():
        document.override(dotted, value)
    written, problems = _top_level(document)
    files = tuple(document.resolve(f, "plugins", i) for i, f in enumerate(written.plugins))
    registry = Registry()
    given = tuple(registry.add_spec(spec).portable for spec in specs)
    for index, file in enumerate(files):
        try:
            registry.add_file(file)
        except InputError as error:
            raise InputError(f"{document.place('plugins', index)}: {error}") from error

    def gather(read: Callable[..., list[T]], *arguments: object) -> list[T]:
        try:
            return read(*arguments)
        except InputError as error:
            problems.append(str(error))
            return []

    datasets, models, strategies = (
        gather(read_choices, kind, getattr(written, key), document, registry)
        for key, kind in _KINDS.items()
    )
    test_on, pool_from = (
        gather(_other_datasets, key, written, document, registry) for key in NOT_TAKEN
    )
    problems += [
        f"{other.place}: '{other.label}' is a dataset's label too. Give this a 'label:'."
        for other in test_on
        if other.label in {dataset.label for dataset in datasets}
    ]
    trains = gather(_trains, written, document)
    metrics = gather(_metrics, written, document, registry)
    trackers = gather(read_choices, TrackerSpec, written.trackers, document, registry)
    evaluation = gather(
        lambda: [checked(EvaluationSettings, written.evaluate or {}, document, ("evaluate",))]
    )
    refuse(problems)
    refuse(
        [
            f"{model.place}: '{model.label}' sets train.{keys[0]} itself, so the sweep of it at "
            f"{document.place('train', keys[0])} would not reach this model. Remove one of them."
            for model in models
            for keys in trains[0][1].swept
            if keys[0] in model.harness_options
        ]
    )
    axes: tuple[Sized, ...] = (datasets, models, strategies, trains, written.budgets, written.seeds)
    folds = max(dataset.harness_options["folds"] or 1 for dataset in datasets)
    if math.prod(map(len, axes)) * folds * (1 + len(test_on)) > MAX_CELLS:
        raise InputError(f"{document.path}: a suite may have at most {MAX_CELLS:,} cells.")
    labels = {"dataset": datasets, "model": models, "strategy": strategies}
    known = {axis: {choice.label for choice in choices} for axis, choices in labels.items()}
    return Suite(
        name=written.name or document.path.stem,
        plugin_files=files,
        given_specs=given,
        registry=registry,
        datasets=datasets,
        test_on=test_on,
        pool_from=pool_from,
        models=models,
        strategies=strategies,
        trains=trains,
        budgets=written.budgets,
        budget_files={
            budget: document.resolve(Path(budget.name), "budgets", index, private=True)
            for index, budget in enumerate(written.budgets)
            if budget.unit == "file"
        },
        seeds=written.seeds,
        exclusions=_exclusions(written, document, known),
        comparisons=[
            checked(Comparison, given, document, ("comparisons", index))
            for index, given in enumerate(written.comparisons)
        ],
        split=written.split,
        evaluation=evaluation[0],
        metrics=metrics,
        trackers=tuple(trackers),
        document=document,
        command="vcebench.run({...})"
        if isinstance(suite, Mapping | YamlFile)
        else command_line(_as_typed(suite), overrides, document.private),
    )


def _top_level(document: YamlFile) -> tuple[SuiteFile, list[str]]:
    """The keys that are sound, so that their contents can be checked in the same pass."""
    found = list(option_problems(SuiteFile, document.data))
    problems = [f"{document.place(*keys)}: {problem}" for keys, problem in found]
    problems += [
        f"{document.place()}: '{key}' is missing. Add it."
        for key in _KINDS
        if key not in document.data
    ]
    faulty = {keys[0] for keys, _ in found}
    if "plugins" in faulty:
        refuse(problems)  # Without its plugins, the suite's names would all look unknown.
    return SuiteFile.model_validate(
        {k: v for k, v in document.data.items() if k not in faulty}
    ), problems


def _other_datasets(
    key: str, written: SuiteFile, document: YamlFile, registry: Registry
) -> list[Choice]:
    choices = read_choices(DatasetSpec, getattr(written, key), document, registry, key=key)
    refuse(
        [
            f"{document.place(*choice.keys)}: an entry under '{key}' takes no {name}. Remove that."
            for choice, entry in ((c, getattr(written, key)[c.keys[1]]) for c in choices)
            for name in (*NOT_TAKEN[key] & entry.keys(), *["sweep"] * bool(choice.variant))
        ]
    )
    return choices


def _trains(written: SuiteFile, document: YamlFile) -> list[tuple[TrainSettings, Variant]]:
    return [
        (checked(TrainSettings, variant.options, document, ("train",)), variant)
        for variant in expanded(written.train or {}, document.place("train"))
    ]


def _metrics(written: SuiteFile, document: YamlFile, registry: Registry) -> list[str | Choice]:
    """A swept option gives a column for each of its values."""
    plugins = read_choices(MetricSpec, written.metrics, document, registry, built_in=METRICS)
    columns: list[str | Choice] = []
    for index, entry in enumerate(written.metrics):
        own = [choice for choice in plugins if choice.keys == ("metrics", index)]
        columns += [replace(c, label=f"{c.label} ({c.variant})") if c.variant else c for c in own]
        columns += [] if own else [entry["name"]]
    return columns


def _exclusions(written: SuiteFile, doc: YamlFile, known: dict[str, set[str]]) -> list[Exclusion]:
    exclusions = [
        checked(Exclusion, given, doc, ("exclude", index))
        for index, given in enumerate(written.exclude)
    ]
    # An override may well have removed the entry that an exclusion names.
    narrowed = {keys[0] for keys in doc.overridden}
    refuse(
        [
            f"{doc.place('exclude', index)}: no {axis} is called '{label}'. "
            f"{suggest(label, known[axis])}"
            for index, exclusion in enumerate(exclusions)
            for axis, key in zip(known, _KINDS, strict=True)
            for label in getattr(exclusion, axis)
            if label not in known[axis] and key not in narrowed
        ]
    )
    return exclusions
