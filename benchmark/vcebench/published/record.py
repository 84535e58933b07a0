"""What `board.json` holds. It may come from a stranger, so all that reports rely on is checked."""
# ruff: noqa: RUF012  (These are pydantic models, which copy their defaults.)

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from vcebench.store.records import (
    Cost,
    DataFacts,
    Entry,
    Environment,
    MetricColumn,
    Part,
    Settings,
    Stamp,
)
from vcebench.store.results import TAKEN_NAMES
from vcebench.suite.crop import Crop
from vcebench.suite.metrics import METRICS
from vcebench.suite.planned import Comparison
from vcebench.suite.settings import TrainSettings

BOARD_FORMAT = 1
PRIVATE = "PATH"
"""Stands for an option that named a file."""
MAX_ROWS, MAX_CELLS, MAX_GROUPS, MAX_METRICS = 1_000, 10_000, 20_000, 30
Share = Annotated[float, Field(ge=1e-9, le=1)]


class PublishedCell(Part):
    key: str
    """The digest in its evaluation's name, which covers the plugins' code and the rules."""
    labels: int = Field(ge=1)
    labelled: str
    scores: dict[str, float | None] = {}
    """Only where a seed has several folds."""
    scored_step: int | None = None
    cost: Cost | None = None
    environment: int | None = Field(default=None, ge=0)
    """A place in `PublishedBoard.environments`."""
    masks: Stamp | None = None
    """Tells outside predictions from others under the same label."""


class PublishedSeed(Part):
    seed: int = Field(ge=0)
    failed: bool = False
    """A failure is published too, since the other seeds alone would flatter the row."""
    scores: dict[str, float | None] = {}
    by_group: dict[str, list[float]] = {}
    cells: list[PublishedCell]
    """One for each fold."""


class PublishedRow(Part):
    entry: Entry
    settings: Settings | None = None
    """Its `train` holds only what differs from the board's."""
    causes: dict[str, str] = {}
    scoring_rules: int
    citations: list[str] = []
    seeds: list[PublishedSeed] = Field(min_length=1)


def shares_key(entry: Entry) -> str:
    return f"{entry.data}-{entry.split}"


class PublishedBoard(Part):
    format: Literal[1]
    name: str
    train: dict[str, Any]
    """The `train:` section that a new model gets, with every default written out."""
    pool_from: list[dict[str, Any]] = []
    metrics: list[MetricColumn] = Field(default=[], max_length=MAX_METRICS)
    comparisons: list[Comparison] = Field(default=[], max_length=100)
    datasets: dict[str, DataFacts] = Field(max_length=100)
    shares: dict[str, Annotated[list[Share], Field(max_length=MAX_GROUPS)]]
    """For each test set, its groups' shares of a mean."""
    environments: list[Environment]
    rows: list[PublishedRow] = Field(min_length=1, max_length=MAX_ROWS)

    def train_of(self, settings: Settings) -> dict[str, Any]:
        """A setting that is newer than the record has its default. One it alone knows is kept."""
        written = self.train | settings.train
        known = {key: written[key] for key in TrainSettings.model_fields if key in written}
        return written | TrainSettings.model_validate(known).model_dump(mode="json")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        cells = sum(len(seed.cells) for row in self.rows for seed in row.seeds)
        _require(cells <= MAX_CELLS, f"at most {MAX_CELLS:,} cells")
        labels = [column.label for column in self.metrics]
        named = (c.label not in TAKEN_NAMES if c.key else c.label in METRICS for c in self.metrics)
        _require(all(named) and len(set(labels)) == len(labels), "a name for each metric")
        _require(all(key == facts.key for key, facts in self.datasets.items()), "its data's keys")
        options = (v for entry in self.pool_from for key, v in entry.items() if key != "name")
        _require(all(isinstance(v, int | float) for v in options), "no text option of a dataset")
        homes = {r.entry.dataset: r.entry.data for r in self.rows if not r.entry.tested_on}
        for row in self.rows:
            self._check(row, self.datasets.get(homes.get(row.entry.dataset, "")))
        return self

    def _check(self, row: PublishedRow, home: DataFacts | None) -> None:
        entry, facts = row.entry, self.datasets.get(row.entry.data)
        if not (home and facts and facts.folds and entry.split in ("test", "val")):
            raise ValueError("a board has each row's data and split")
        side = "test" if entry.tested_on else entry.split
        counts = {f"{facts.unit}s", "groups"}
        sized = [counts <= fold.get(side, {}).keys() for fold in facts.folds]
        sized += ["frames" in fold.get("train", {}) for fold in home.folds]
        _require(all(sized), "its splits' sizes")
        if row.settings:
            self.train_of(row.settings)
            crop = row.settings.dataset.get("crop") or {}
            _require(isinstance(crop, dict) and bool(Crop.model_validate(crop)), "a crop's margins")
        shares = self.shares.get(shares_key(entry), [])
        for seed in row.seeds:
            _require(len(seed.cells) == len(home.folds) > 0, "a cell for each fold")
            places = [cell.environment for cell in seed.cells if cell.environment is not None]
            _require(max(places, default=-1) < len(self.environments), "each cell's environment")
            is_trained = places or any(cell.cost for cell in seed.cells)
            _require(bool(row.settings) or not is_trained, "each training's settings")
            if not seed.failed:
                _require(seed.scores.get("dice") is not None, "a Dice for each seed")
                sizes = {len(seed.by_group.get("dice", [])), *map(len, seed.by_group.values())}
                _require(sizes == {len(shares)}, "a score for each group")
                is_known = set(facts.reserved) <= set(range(len(shares)))
                _require(is_known, "a score for each reserved group")
                _require(abs(sum(shares) - 1) < 1e-3, "shares that add up to 1")


def _require(condition: bool, what: str) -> None:
    if not condition:
        raise ValueError(f"a board has {what}")
