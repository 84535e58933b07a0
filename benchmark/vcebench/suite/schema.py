"""The keys of a suite file."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, PlainValidator

from vcebench.plugin.options import STRICT
from vcebench.suite.budget import Budget
from vcebench.suite.crop import Crop

T = TypeVar("T")


def _as_list(value: object) -> object:
    if isinstance(value, str) and "," in value:
        raise ValueError(f"Put a list in brackets: [{value}]")
    return [] if value is None else value if isinstance(value, list | tuple) else [value]


def _as_entry(value: object) -> object:
    entry = {"name": value} if isinstance(value, str) else value
    if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
        raise ValueError("Write a name, or {name: NAME, OPTION: VALUE}")
    return entry


def _not_a_count(value: object) -> object:
    if isinstance(value, int) and value:
        raise ValueError(
            f"List the seeds: [0, 1, 2] for three runs, or [{value}] for that one seed"
        )
    return value


def _distinct(values: list[T]) -> list[T]:
    if len(set(values)) < len(values):
        raise ValueError("Remove the repeated value")
    return values


Many = Annotated[list[T], BeforeValidator(_as_list)]
Axis = Annotated[Many[T], Field(min_length=1)]
WrittenChoice = Annotated[dict[Any, Any], BeforeValidator(_as_entry)]
WrittenBudget = Annotated[Budget, PlainValidator(Budget.parse)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Exclusion(BaseModel):
    """Leaves out the cells that match every key given."""

    model_config = STRICT

    dataset: Many[str] = []
    model: Many[str] = []
    strategy: Many[str] = []
    budget: Many[WrittenBudget] = []


class EvaluationSettings(BaseModel):
    """How a training is scored."""

    model_config = STRICT

    checkpoint: Literal["final", "best"] = "final"
    flips: bool = False
    size: Annotated[int, Field(ge=8, le=2048)] | None = None


class TrackerSettings(BaseModel):
    """Keys that the harness reads from any tracker's entry."""

    model_config = STRICT

    frames: bool = False


class SuiteFile(BaseModel):
    model_config = STRICT

    name: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    plugins: Many[Path] = []
    datasets: Axis[WrittenChoice] = []
    test_on: Many[WrittenChoice] = []
    pool_from: Many[WrittenChoice] = []
    models: Axis[WrittenChoice] = []
    strategies: Axis[WrittenChoice] = []
    budgets: Annotated[Axis[WrittenBudget], AfterValidator(_distinct)] = [Budget(0, "all")]
    seeds: Annotated[Axis[Seed], AfterValidator(_distinct), BeforeValidator(_not_a_count)] = [
        0,
        1,
        2,
    ]
    exclude: Many[dict[Any, Any]] = []
    comparisons: Many[dict[Any, Any]] = []
    split: Literal["test", "val"] = "test"
    train: dict[Any, Any] | None = None
    evaluate: dict[Any, Any] | None = None
    metrics: Many[WrittenChoice] = []
    trackers: Many[WrittenChoice] = []


class SplitSettings(BaseModel):
    """How a dataset is split."""

    model_config = STRICT

    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    lists: dict[Literal["train", "val", "test"], str] | None = None
    val_share: float = Field(default=0.1, ge=0, le=0.4)
    test_share: float = Field(default=0.2, gt=0, le=0.5)
    near_duplicate: float = Field(default=0.95, ge=0.5, le=1)


class DatasetSettings(SplitSettings):
    """Keys that the harness reads from any dataset's entry."""

    crop: Crop | None = None
    volume: re.Pattern[str] | None = None
    """Its first bracket finds a slice's volume in the slice's id."""


class OtherDatasetSettings(DatasetSettings):
    """Those of an entry under `test_on` or `pool_from`."""

    distinct_groups: bool = False
    """Whether its groups are other patients than the suite's own groups of the same names."""
