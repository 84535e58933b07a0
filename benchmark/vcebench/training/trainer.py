"""A strategy, its frames and its step, put together for one seed."""

import itertools
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass

import torch
from torch import nn

from vcebench.methods.network import Network
from vcebench.methods.strategy import Setup, Strategy
from vcebench.suite.settings import TrainSettings
from vcebench.training.feed import Feed, TrainingFrames
from vcebench.training.graphs import CudaGraphs
from vcebench.training.modes import Mode
from vcebench.training.replay import TRIAL_STEPS, Replayer
from vcebench.training.seeding import reseed
from vcebench.training.step import SUITE_LOSS, Step


@dataclass(frozen=True)
class Job:
    """Everything that decides a training's result."""

    build_network: Callable[[], Network]
    build_strategy: Callable[[Setup], Strategy]
    data: TrainingFrames
    train: TrainSettings
    seed: int
    build_loss: Callable[[], nn.Module] | None = None
    """None for the default loss."""
    build_augmentations: tuple[Callable[[], nn.Module], ...] = ()

    def new_strategy(self) -> Strategy:
        """Initialised from the seed, on the CPU."""
        calls = itertools.count()

        def new_network() -> Network:
            reseed("cpu", "network", self.seed, next(calls))
            return self.build_network()

        reseed("cpu", "strategy", self.seed)
        setup = Setup(new_network, self.train, len(self.data.frames.classes), self.seed)
        strategy = self.build_strategy(setup)
        if self.build_loss:
            # As the strategy's own, any weights that it has are trained and checkpointed.
            strategy.add_module(SUITE_LOSS, self.build_loss())
        return strategy

    def new_augmentations(self) -> nn.ModuleList:
        """Built alike under every strategy."""
        reseed("cpu", "augmentations", self.seed)
        return nn.ModuleList(build() for build in self.build_augmentations)


class Trainer:
    """Built anew for each cell, so that nothing of one cell can reach the next."""

    def __init__(self, job: Job, mode: Mode) -> None:
        self.job, self.mode = job, mode
        self.strategy = mode.place(job.new_strategy()).train()
        streams = self.strategy.unlabelled_batches
        self.feed = Feed(job.data, job.train, streams, job.seed, mode.device)
        augmentations = list(job.new_augmentations().to(mode.device))
        self.step = Step(self.strategy, self.feed.inputs, job.train, mode, augmentations)
        self.replayer = Replayer(self.step, CudaGraphs(mode.device)) if mode.captured else None
        self.on_trial = True
        """Whether the latest step was among its phase's first, where a mode shows if it works."""
        self._visits: Counter[Hashable] = Counter()
        self.gpu_bytes: dict[Hashable, int] = {}
        """For each phase, the most that a step holds at once, weights and frames included."""

    def take_step(self, number: int) -> None:
        """Its frames and its draws depend on the seed and `number` alone."""

        def reseed_step() -> None:
            reseed(self.mode.device, "step", self.job.seed, number)

        self.feed.fill(number)
        reseed_step()
        phase = self.strategy.phase(number)
        self._visits[phase] += 1
        self.on_trial = self._visits[phase] <= (TRIAL_STEPS if self.replayer else 1)
        # A phase's second step counts: after cuDNN's trials, and before graphs and their checks.
        measured = self.mode.device_type == "cuda" and self._visits[phase] <= 2
        if measured:
            torch.cuda.reset_peak_memory_stats(self.mode.device)
        if self.replayer:
            self.replayer(phase, self._visits[phase], reseed_step)
        else:
            self.step(phase)
        if measured:
            self.gpu_bytes[phase] = torch.cuda.max_memory_allocated(self.mode.device)
