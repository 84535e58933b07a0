"""Training one cell, in the fastest mode that works, and storing the weights."""

import functools
import gc
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from vcebench.checking.promises import broken_promise
from vcebench.devices import device_name
from vcebench.digests import content_digest
from vcebench.planning.cells import Cell
from vcebench.plugin.registry import Plugin, Registry
from vcebench.plugin.specs import AugmentationSpec, LossSpec, ModelSpec, Spec, StrategySpec
from vcebench.running.watching import Watcher
from vcebench.store.reading import stamp_of
from vcebench.store.records import Cost, Environment, Training
from vcebench.store.trainings import TrainingFolder
from vcebench.suite.choices import Choice
from vcebench.training.building import build_augmentation, build_loss, build_network, build_strategy
from vcebench.training.checkpoint import as_safetensors
from vcebench.training.feed import TrainingFrames
from vcebench.training.loop import Controls, train
from vcebench.training.machine import peak_memory_mb, reset_peak_memory, versions
from vcebench.training.modes import Mode, fastest_mode
from vcebench.training.trainer import Job


class CellTrainer:
    """Trains cell after cell on one device, and remembers the mode that worked."""

    def __init__(self, registry: Registry, device: str) -> None:
        self.registry, self.device = registry, device
        self._compilation = ""
        self._settled: tuple[Mode, str] | None = None
        """The mode that worked for the current compilation, and why it is not the fastest."""

    def job(self, cell: Cell) -> Job:
        """All that the cell's training needs, if its plugins and their files are as planned."""
        for plugin, choice in self._plugins(cell):
            if plugin.source != choice.source:
                raise RuntimeError("A plugin was edited after this run began. Run the suite again.")
            for path, content in choice.files.items():
                if content_digest(Path(path)) != content:
                    raise RuntimeError(
                        f"{path} was changed after this run began. Run the suite again."
                    )

        def builder(build: Callable[..., Any], kind: type[Spec], choice: Choice, *more: int) -> Any:
            return functools.partial(
                build, self.registry.find(kind, choice.name), choice.options, *more
            )

        loss, augmentations = cell.recipe_plugins.loss, cell.recipe_plugins.augmentations
        frames, chosen = cell.data.frames, cell.selection
        return Job(
            builder(build_network, ModelSpec, cell.model, len(frames.classes)),
            builder(build_strategy, StrategySpec, cell.strategy),
            TrainingFrames(frames, chosen.labelled, chosen.unlabelled),
            cell.train,
            chosen.seed,
            builder(build_loss, LossSpec, loss) if loss else None,
            tuple(builder(build_augmentation, AugmentationSpec, each) for each in augmentations),
        )

    def first_mode(self, cell: Cell) -> tuple[Mode, str]:
        """The mode to try first, and why it has no graph."""
        plugins = self._plugins(cell)
        undeclared = [plugin.spec.name for plugin, _ in plugins if not plugin.spec.capturable]
        mode, note = fastest_mode(self.device, cell.train, undeclared)
        for plugin, choice in plugins:
            if mode.captured and (reason := broken_promise(plugin, choice)):
                return replace(mode, captured=False), f"Ran without a CUDA graph: {reason}"
        return mode, note

    def train(
        self,
        cell: Cell,
        folder: TrainingFolder,
        controls: Controls,
        watcher: Watcher,
        shared_steps: int,
        attempt: str,
    ) -> Training:
        """`shared_steps` counts the steps that this worker will take with the same compilation."""
        if self._settled and self._settled[0].captured:
            gc.collect()  # The last cell's graphs hold GPU memory.
        if cell.compilation != self._compilation:
            if self._settled and self._settled[0].compiled:
                torch.compiler.reset()
            self._compilation, self._settled = cell.compilation, None
        mode, note = self._settled or self.first_mode(cell)
        if not controls.falls_back:
            mode = replace(mode, channels_last=False)  # Not every model can take it.
        undecided = not self._settled and cell.train.compile == "auto" and self.device != "cpu"
        reset_peak_memory(self.device)
        trained = train(self.job(cell), mode, controls, shared_steps if undecided else 0)
        step, note = trained.trainer.step, trained.fallback or note
        if not trained.resumed_at:  # A resumed cell keeps its own precision, and passes none on.
            self._settled = step.mode, note
        network = step.strategy.scored_network()
        weights = as_safetensors(network.model.state_dict())
        validator = watcher.validator
        best = validator.best_weights() if validator.due else None
        record = Training(
            name=folder.path.name,
            attempt=attempt,
            environment=_environment(step.mode),
            cost=Cost(
                train_seconds=round(trained.seconds, 3),
                warm_up_seconds=round(trained.warm_up_seconds, 3),
                resumed_at=trained.resumed_at,
                optimiser=type(step.optimiser).__name__,
                own_optimiser=step.has_own_optimiser,
                parameters=sum(weight.numel() for weight in network.parameters()),
                pretrained=bool(network.pretrained_parameters()),
                peak_memory_mb=peak_memory_mb(trained.trainer),
            ),
            citations=[plugin.spec.citation for plugin, _ in self._plugins(cell)],
            note=note,
            weights=stamp_of(weights),
            best=stamp_of(best) if best else None,
            best_step=validator.best_step if best else None,
            curve=watcher.curve,
        )
        folder.finish(record, weights, best)
        return record

    def _plugins(self, cell: Cell) -> list[tuple[Plugin[Any], Choice]]:
        """Each plugin that takes part in a step."""
        chosen: list[tuple[type[Spec], Choice | None]] = [
            (ModelSpec, cell.model),
            (StrategySpec, cell.strategy),
            (LossSpec, cell.recipe_plugins.loss),
            *((AugmentationSpec, each) for each in cell.recipe_plugins.augmentations),
        ]
        return [(self.registry.find(kind, c.name), c) for kind, c in chosen if c]


def _environment(mode: Mode) -> Environment:
    how = vars(mode) | {"device": device_name(mode.device), "threads": torch.get_num_threads()}
    return Environment.model_validate(how | {"versions": versions()})
