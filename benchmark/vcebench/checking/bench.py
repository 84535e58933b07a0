"""A small training set-up on which any model or strategy can be tried."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from vcebench.data.decode import decode_into
from vcebench.data.frames import Frames
from vcebench.data.records import Dataset, Record
from vcebench.methods.network import Network
from vcebench.methods.strategy import Batch, Setup, Strategy
from vcebench.methods.supervision import supervised_loss
from vcebench.suite.settings import TrainSettings
from vcebench.training.feed import TrainingFrames
from vcebench.training.trainer import Job

CLASSES = 3
_FRAMES = 8


class ProbeModel(nn.Module):
    """Has what strategies lean on: batch statistics, dropout, and features."""

    def __init__(self, classes: int = CLASSES) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.Dropout(0.1))
        self.head = nn.Conv2d(8, classes, 1)
        nn.init.normal_(self.head.weight, std=2)  # Confident, so that thresholds keep some pixels.

    def encode(self, images: Tensor) -> tuple[list[Tensor], None]:
        return [self.body(images)], None

    def decode(self, features: list[Tensor], context: None) -> Tensor:
        logits: Tensor = self.head(features[0])
        return logits

    def forward(self, images: Tensor) -> Tensor:
        return self.decode(*self.encode(images))


class ProbeStrategy(Strategy):
    """The strategy under which models are tried."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.network = setup.new_network()

    def loss(self, batch: Batch) -> Tensor:
        return supervised_loss(self.network(batch.images), batch.masks)

    def scored_network(self) -> Network:
        return self.network


def probe_network(classes: int = CLASSES) -> Network:
    """The model on which strategies are tried."""
    return Network(ProbeModel(classes), classes)


def probe_job(
    folder: Path,
    train: TrainSettings,
    network: Callable[[], Network] = probe_network,
    strategy: Callable[[Setup], Strategy] = ProbeStrategy,
    classes: int = CLASSES,
) -> Job:
    """Random frames, whose class is the brightest of each pixel's first `classes` channels."""
    images = np.random.default_rng(0).integers(
        256, size=(_FRAMES, train.size, train.size, 3), dtype=np.uint8
    )
    records = [
        Record(str(i), image, image[..., :classes].argmax(axis=2)) for i, image in enumerate(images)
    ]
    decode_into(folder, Dataset(records, classes=["green", "blue"][: classes - 1]), train.size)
    labelled, unlabelled = np.split(np.arange(_FRAMES), 2)
    return Job(network, strategy, TrainingFrames(Frames(folder), labelled, unlabelled), train, 0)
