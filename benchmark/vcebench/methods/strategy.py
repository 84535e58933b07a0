"""The contract between the harness and a training strategy."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from torch import Tensor, nn
from torch.optim import Optimizer

from vcebench.methods.network import Network
from vcebench.suite.settings import TrainSettings


@dataclass(frozen=True)
class Setup:
    """What a strategy's builder is given."""

    new_network: Callable[[], Network]
    """Each call initialises the suite's model anew. The first is the same for every strategy."""
    train: TrainSettings
    classes: int
    seed: int


@dataclass(frozen=True)
class Batch:
    """One step's frames: on the device, weakly augmented, N x 3 x H x W in [0, 1]."""

    images: Tensor
    masks: Tensor
    """N x H x W class indices or `IGNORE`, for `images` alone."""
    unlabelled: tuple[Tensor, ...]
    """As many independent batches as the strategy asked for."""
    step: Tensor
    """Counts from 0. A tensor, so that schedules still advance when the step is replayed."""
    progress: Tensor
    """step / steps."""
    phase: Hashable
    log: dict[str, Tensor] = field(default_factory=dict)
    """Scalars put here join the training curve."""


class Strategy(nn.Module):
    """Holds every network and counter, so that one state dict saves it."""

    unlabelled_batches = 0

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def scored_network(self) -> Network:
        raise NotImplementedError

    def after_step(self, batch: Batch) -> None:
        """Runs after the optimiser, without gradients."""

    def phase(self, step: int) -> Hashable:
        """Name the code path of this step. `loss` may branch on `batch.phase`, and on no tensor."""
        return None

    def lr_factor(self, progress: Tensor) -> Tensor:
        return (1 - progress).pow(0.9)

    def optimiser(self) -> Optimizer | None:
        """Return an optimiser to use instead of the suite's."""
        return None
