"""What is stored about a training, an evaluation and a leaderboard."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from vcebench.messages import counted
from vcebench.suite.crop import Crop
from vcebench.suite.planned import Comparison

FORMAT = 2
Status = Literal["ok", "failed", "unfinished", "damaged"]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, protected_namespaces=(), defer_build=True)


class Stored(Part):
    """A whole JSON file."""

    format: int = FORMAT


class Stamp(Part):
    """Enough to tell whether a file still holds what was written."""

    size: int
    digest: str = ""


class PluginUse(Part):
    name: str
    options: dict[str, Any]
    origin: str
    files: dict[str, str] = {}
    """For each path among the options, a digest of what it held."""


class Scoring(Part):
    """How a training was scored. Rows that differ in this are never ranked together."""

    checkpoint: Literal["final", "best"] = "final"
    flips: bool = False
    size: int | None = None
    """None for the training size."""


class Settings(Part):
    dataset: dict[str, Any]
    model: PluginUse
    strategy: PluginUse
    train: dict[str, Any]
    budget: str
    fold: int
    seed: int
    split: str
    scoring: Scoring = Scoring()
    crop: Crop | None = None
    """Of the scored frames."""


class Environment(Part):
    device: str
    precision: Literal["float32", "bfloat16", "float16"]
    channels_last: bool
    compiled: bool
    captured: bool
    threads: int
    versions: dict[str, str]

    @property
    def hardware(self) -> str:
        text = f"{self.device} in {self.precision}"
        return f"{text} with {counted(self.threads, 'thread')}" if text.startswith("CPU") else text


class Cost(Part):
    train_seconds: float
    warm_up_seconds: float = 0
    resumed_at: int
    optimiser: str
    own_optimiser: bool
    parameters: int
    pretrained: bool
    peak_memory_mb: int | None
    frames_per_second: float | None = None
    """In inference, so only an evaluation knows it."""


class Training(Stored):
    """`training.json`."""

    name: str
    """Of its folder. A folder that has another name is somebody's copy."""
    attempt: str
    """Tells these weights from others that were trained under the same name."""
    environment: Environment
    cost: Cost
    citations: list[str]
    note: str
    weights: Stamp
    best: Stamp | None = None
    """Of the weights that did best on validation, at `best_step`."""
    best_step: int | None = None
    curve: dict[str, list[float | None]]


class Evaluation(Stored):
    """`cell.json`. It repeats what its training recorded, so that a copied folder is whole."""

    name: str = ""
    status: Status = "unfinished"
    error: str = ""
    settings: Settings | None = None
    """None for outside predictions."""
    classes: list[str] = []
    data_fingerprint: str = ""
    ids_fingerprint: str = ""
    causes: dict[str, str] = {}
    """A digest of each thing that decides the training, to say why it has to be done again."""
    scoring_rules: int | None = None
    attempt: str = ""
    answer: list[float] = []
    """Of a third party's model to one fixed picture, to notice an edit that changes it."""
    scored_step: int | None = None
    """Set if the best weights on validation were scored, and not the final ones."""
    environment: Environment | None = None
    training: Cost | None = None
    citations: list[str] = []
    note: str = ""
    scores: dict[str, float | int | None] = {}
    files: dict[str, Stamp] = {}


class MetricColumn(Part):
    """A metric that a leaderboard shows. One that every cell has needs only its label."""

    label: str
    higher_is_better: bool
    key: str = ""
    """A digest of its plugin's code and options."""
    name: str = ""
    options: dict[str, Any] = {}
    source: str = ""
    citation: str = ""


class MetricValues(Stored):
    """`metrics/KEY.json`: a plugin's metric for each line of `frames.csv`."""

    masks: str
    """A digest of the evaluation's stamps, which change with its masks."""
    values: list[float | None]


class DataFacts(Part):
    """A dataset, split in one way."""

    name: str
    fingerprint: str
    """Of the frames that have masks."""
    split_fingerprint: str
    classes: list[str]
    folds: list[dict[str, dict[str, int]]]
    """For each fold and split, its numbers of frames, of groups and of any volumes."""
    citation: str
    licence: str
    caveats: list[str]
    synthetic: bool
    frames_cache: str
    """Where the decoded frames were, for overlays and for scoring outside predictions."""
    options: dict[str, bool | int | float] = {}
    """Its text options are left out, since they may name a patient."""
    reserved: list[int] = []
    """Under folds, the groups of the dataset's own test split, as places in `Pooled.shares`."""

    @property
    def unit(self) -> str:
        """What is scored as one."""
        return "volume" if any("volumes" in side for side in self.folds[0].values()) else "frame"

    @property
    def key(self) -> str:
        return f"{self.fingerprint}-{self.split_fingerprint}"


class Entry(Part):
    """An evaluation's place in a leaderboard. Labels live here, so renaming retrains nothing."""

    dataset: str
    model: str
    strategy: str
    variant: str
    budget: str
    fold: int
    seed: int
    split: str
    cell: str
    """The evaluation's folder, relative to the run's, as is `training`."""
    training: str = ""
    data: str
    """A key of `Leaderboard.datasets`."""
    row: str
    """Shared by the cells that differ only in fold and seed."""
    labels: int
    labelled: str = ""
    """A digest of the labelled frames and their masks."""
    tested_on: str = ""
    """The label of a further test set. Empty for the training dataset's own split."""
    scoring: Scoring = Scoring()
    baseline: bool = False
    outside: bool = False


class OutsideRow(Stored):
    """`row.json`, beside outside predictions. They join each leaderboard on the same data."""

    entry: Entry
    trained_on: str = ""
    """For a row on a further test set, the key of the data that it trained on."""


class Leaderboard(Stored):
    """One invocation of a suite."""

    key: str
    name: str
    command: str
    resized: bool = False
    """Whether the command overrode the suite's steps or size."""
    saved_at: float
    finished: bool
    """Whether a run of it has come to its end, if only with failed cells."""
    train: dict[str, Any] = {}
    """The suite's `train:` section, with every default written out."""
    pool_from: list[dict[str, Any]] = []
    """The suite's entries there, without their text options."""
    metrics: list[MetricColumn] = []
    """Empty if the suite chose none."""
    datasets: dict[str, DataFacts]
    entries: list[Entry]
    comparisons: list[Comparison] = []
    """Those that the suite planned."""
