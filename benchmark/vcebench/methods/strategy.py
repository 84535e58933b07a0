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
    """The suite's `train:` section, such as `train.steps`."""
    classes: int
    """Background included."""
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
    """What `Strategy.phase` returned for this step."""
    log: dict[str, Tensor] = field(default_factory=dict)
    """Scalars put here join the training curve."""


class Strategy(nn.Module):
    """A way to train: subclass it, and define `loss` and `scored_network`.

    It holds every network and counter as a module or buffer, so that one state dict saves it.
    """

    unlabelled_batches = 0
    """How many independent batches `Batch.unlabelled` holds."""

    def loss(self, batch: Batch) -> Tensor:
        """The scalar to minimise. It runs under autocast, and should read no tensor's values."""
        raise NotImplementedError

    def scored_network(self) -> Network:
        """The network that is stored and scored: one from `Setup.new_network`, or a teacher's."""
        raise NotImplementedError

    def after_step(self, batch: Batch) -> None:
        """Runs after the optimiser, without gradients."""

    def phase(self, step: int) -> Hashable:
        """Name the code path of this step. `loss` may branch on `batch.phase`, and on no tensor."""
        return None

    def lr_factor(self, progress: Tensor) -> Tensor:
        """The share of the learning rate to use, unless the suite sets `train.schedule`."""
        return (1 - progress).pow(0.9)

    def optimiser(self) -> Optimizer | None:
        """Return an optimiser to use instead of the suite's."""
        return None
