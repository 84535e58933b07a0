"""One cell from start to finish: train, score, store."""

import functools
import gc
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from vcebench.files import write_file
from vcebench.planning.cells import Cell
from vcebench.plugin.registry import Plugin, Registry
from vcebench.plugin.specs import ModelSpec, StrategySpec
from vcebench.running.environment import environment, peak_memory_mb, reset_peak_memory
from vcebench.scoring.held_out import TimedMasks, score_masks
from vcebench.scoring.segment import Segmenter
from vcebench.store.cells import CellFolder
from vcebench.training.building import build_network, build_strategy
from vcebench.training.checkpoint import as_safetensors
from vcebench.training.feed import TrainingFrames
from vcebench.training.loop import Controls, train
from vcebench.training.modes import Mode, fastest_mode
from vcebench.training.trainer import Job


class CellRunner:
    def __init__(self, registry: Registry, device: str) -> None:
        self._registry, self._device = registry, device
        self._compilation = ""
        self._settled: tuple[Mode, str] | None = None
        """The mode that worked for the current compilation, and why it is not the fastest."""

    def job(self, cell: Cell) -> Job:
        model, strategy = self._plugins(cell)
        if (model.source, strategy.source) != (cell.model.source, cell.strategy.source):
            raise RuntimeError("A plugin was edited after this run began. Run the suite again.")
        frames = cell.data.frames
        return Job(
            functools.partial(build_network, model, cell.model.options, len(frames.classes)),
            functools.partial(build_strategy, strategy, cell.strategy.options),
            TrainingFrames(frames, cell.labelled, cell.unlabelled),
            cell.train,
            cell.seed,
        )

    def run(self, cell: Cell, out: Path, controls: Controls, shared_steps: int) -> None:
        """`shared_steps` counts the steps that this worker will take with the same compilation."""
        folder, twin = cell.folder(out), cell.on_val().folder(out)
        if cell.split == "test" and twin.is_done():
            segmenter, record = self._reuse(cell, twin, folder)
        else:
            segmenter, record = self._train(cell, folder, controls, shared_steps)
        write_file(folder.weights, as_safetensors(segmenter.network.model.state_dict()))
        frames, rows = cell.data.frames, cell.scored
        masks = TimedMasks(segmenter, frames, rows)
        lines = score_masks(frames, rows, cell.data.groups[rows], masks, folder.write_mask)
        record["training"]["frames_per_second"] = masks.frames_per_second
        folder.finish(record | cell.record(), cell.ids(), lines)

    def _plugins(self, cell: Cell) -> tuple[Plugin[ModelSpec], Plugin[StrategySpec]]:
        find = self._registry.find
        return find(ModelSpec, cell.model.name), find(StrategySpec, cell.strategy.name)

    def _train(
        self, cell: Cell, folder: CellFolder, controls: Controls, shared_steps: int
    ) -> tuple[Segmenter, dict[str, Any]]:
        if self._settled and self._settled[0].captured:
            gc.collect()  # The last cell's graphs hold GPU memory.
        if cell.compilation != self._compilation:
            if self._settled and self._settled[0].compiled:
                torch.compiler.reset()
            self._compilation, self._settled = cell.compilation, None
        undeclared = [
            plugin.spec.name for plugin in self._plugins(cell) if not plugin.spec.capturable
        ]
        mode, note = self._settled or fastest_mode(
            self._device, cell.train, undeclared, shared_steps
        )
        reset_peak_memory(self._device)
        trained = train(self.job(cell), mode, controls)
        step, note = trained.trainer.step, trained.fallback or note
        if not trained.resumed_at:  # A resumed cell keeps its own precision, and passes none on.
            self._settled = step.mode, note
        folder.write_curve({name: values.cpu().numpy() for name, values in step.curve.items()})
        network = step.strategy.scored_network().eval()
        return Segmenter(network, step.mode), {
            "environment": environment(step.mode),
            "note": note,
            "citations": [plugin.spec.citation for plugin in self._plugins(cell)],
            "training": {
                "train_seconds": round(trained.seconds, 3),
                "warm_up_seconds": round(trained.warm_up_seconds, 3),
                "resumed_at": trained.resumed_at,
                "optimiser": type(step.optimiser).__name__,
                "own_optimiser": step.has_own_optimiser,
                "parameters": sum(weight.numel() for weight in network.parameters()),
                "pretrained": bool(network.pretrained_parameters()),
                "peak_memory_mb": peak_memory_mb(self._device),
            },
        }

    def _reuse(
        self, cell: Cell, twin: CellFolder, folder: CellFolder
    ) -> tuple[Segmenter, dict[str, Any]]:
        """The very weights that were scored on the validation split."""
        record, network = twin.record(), self.job(cell).build_network()
        network.model.load_state_dict(load_file(twin.weights))
        write_file(folder.curve, twin.curve.read_bytes())
        how = record["environment"]
        mode = Mode(self._device, how["precision"], how["channels_last"])
        return Segmenter(mode.place(network).eval(), mode), record
