"""What a plugin hands to the harness: a name and a builder.

A builder's parameters, after those that the harness fills, are its suite options. The first line
of its docstring is its summary. Each kind of spec comes through the hook `vcebench_<plural>`.
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, get_args

if TYPE_CHECKING:
    from torch import Tensor, nn

    from vcebench.data.records import Dataset
    from vcebench.methods.strategy import Strategy
    from vcebench.plugin.tracker import Tracker


@dataclass(frozen=True)
class DatasetSpec:
    """`build(**options)` returns a `Dataset`."""

    kind: ClassVar[str] = "dataset"
    plural: ClassVar[str] = "datasets"
    harness_arguments: ClassVar[int] = 0

    name: str
    build: Callable[..., "Dataset"]
    _: KW_ONLY
    recognises: Callable[[Path], bool] | None = None
    """Whether `build(root=path)` reads that path. Lets `data check PATH` find its reader."""


@dataclass(frozen=True)
class ModelSpec:
    """`build(in_channels, classes, **options)` returns a module from images to logits."""

    kind: ClassVar[str] = "model"
    plural: ClassVar[str] = "models"
    harness_arguments: ClassVar[int] = 2

    name: str
    build: Callable[..., "nn.Module"]
    _: KW_ONLY
    multiple: int = 1
    """The harness pads each side of the input to a multiple of this, and crops the logits back."""
    capturable: bool = False
    """True promises that a forward pass uses no changing Python state, so it may be replayed."""
    perturb: Sequence[str] = ()
    """Layers whose outputs are the model's features, in place of `encode` and `decode`."""
    citation: str = ""


@dataclass(frozen=True)
class StrategySpec:
    """`build(setup, **options)` returns a `Strategy`."""

    kind: ClassVar[str] = "strategy"
    plural: ClassVar[str] = "strategies"
    harness_arguments: ClassVar[int] = 1

    name: str
    build: Callable[..., "Strategy"]
    _: KW_ONLY
    capturable: bool = False
    """True promises that a step depends on no changing Python state other than its phase."""
    baseline: bool = False
    """Reports compare other strategies with this one unless told otherwise."""
    citation: str = ""


@dataclass(frozen=True)
class LossSpec:
    """`build(**options)` returns `loss(logits, masks)`, a scalar, for use as `train.loss`."""

    kind: ClassVar[str] = "loss"
    plural: ClassVar[str] = "losses"
    harness_arguments: ClassVar[int] = 0

    name: str
    build: Callable[..., Callable[["Tensor", "Tensor"], "Tensor"]]
    _: KW_ONLY
    handles_ignore: bool = False
    """True lets `IGNORE` through in masks. Otherwise such pixels come as perfect background."""
    capturable: bool = False
    """True promises that it uses no changing Python state, and reads no tensor's values."""
    citation: str = ""


@dataclass(frozen=True)
class AugmentationSpec:
    """`build(**options)` returns `augment(images, masks)`, which returns both, in those shapes."""

    kind: ClassVar[str] = "augmentation"
    plural: ClassVar[str] = "augmentations"
    harness_arguments: ClassVar[int] = 0

    name: str
    build: Callable[..., Callable[["Tensor", "Tensor"], tuple["Tensor", "Tensor"]]]
    _: KW_ONLY
    capturable: bool = False
    """True promises that it draws with torch on the images' device, and never leaves it."""
    citation: str = ""


@dataclass(frozen=True)
class MetricSpec:
    """`build(**options)` returns `metric(prediction, truth)`, on one class's boolean arrays.

    It is asked only where the truth shows that class. The prediction may be empty.
    """

    kind: ClassVar[str] = "metric"
    plural: ClassVar[str] = "metrics"
    harness_arguments: ClassVar[int] = 0

    name: str
    build: Callable[..., Callable[[Any, Any], float]]
    _: KW_ONLY
    higher_is_better: bool = True
    citation: str = ""


@dataclass(frozen=True)
class TrackerSpec:
    """`build(**options)` returns a `Tracker`. It is called for each cell."""

    kind: ClassVar[str] = "tracker"
    plural: ClassVar[str] = "trackers"
    harness_arguments: ClassVar[int] = 0

    name: str
    build: Callable[..., "Tracker"]


Spec = (
    DatasetSpec | ModelSpec | StrategySpec | LossSpec | AugmentationSpec | MetricSpec | TrackerSpec
)
KINDS: tuple[type[Spec], ...] = get_args(Spec)
