"""One cell from start to finish: train, score, store."""

import functools
import gc
import math
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from vcebench.data.masks import mask_png
from vcebench.errors import InputError
from vcebench.files import write_file
from vcebench.registry import Plugin, Registry
from vcebench.running.cells import Cell
from vcebench.running.environment import environment, peak_memory_mb, reset_peak_memory
from vcebench.scoring.metrics import frame_scores
from vcebench.scoring.segment import Segmenter, as_mask, at_size
from vcebench.sheets import csv_text
from vcebench.specs import ModelSpec, StrategySpec
from vcebench.store.cells import CellFolder
from vcebench.training.building import build_network, build_strategy
from vcebench.training.checkpoint import as_safetensors
from vcebench.training.feed import TrainingFrames
from vcebench.training.loop import Supervision, train
from vcebench.training.modes import Mode, best_precision
from vcebench.training.trainer import Job

_CURVE_POINTS = 100
# An estimate of the steps after which compiling for a GPU has paid for itself.
_STEPS_TO_REPAY_COMPILING = 6000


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

    def objection(self, cell: Cell) -> str:
        """Why the plugins refuse this cell. Building them also fetches any pretrained weights."""
        try:
            self.job(cell).new_strategy()
        except InputError as error:
            return str(error)
        except (Exception, SystemExit):
            pass  # A fault, not a refusal: the cell will fail and keep the traceback.
        return ""

    def run(self, cell: Cell, out: Path, supervision: Supervision, shared_steps: int) -> None:
        """`shared_steps` counts the steps that this worker will take with the same compilation."""
        folder, twin = cell.folder(out), replace(cell, split="val").folder(out)
        if cell.split == "test" and twin.is_done():
            segmenter, record = self._reuse(cell, twin, folder)
        else:
            segmenter, record = self._train(cell, folder, supervision, shared_steps)
        write_file(folder.weights, as_safetensors(segmenter.network.model.state_dict()))
        rows, record["training"]["frames_per_second"] = _score(cell, segmenter, folder)
        folder.finish(record | cell.record(), cell.ids(), rows)

    def _plugins(self, cell: Cell) -> tuple[Plugin[ModelSpec], Plugin[StrategySpec]]:
        find = self._registry.find
        return find(ModelSpec, cell.model.name), find(StrategySpec, cell.strategy.name)

    def _train(
        self, cell: Cell, folder: CellFolder, supervision: Supervision, shared_steps: int
    ) -> tuple[Segmenter, dict[str, Any]]:
        if self._settled and self._settled[0].captured:
            gc.collect()  # The last cell's graphs hold GPU memory.
        if cell.compilation != self._compilation:
            if self._settled and self._settled[0].compiled:
                torch.compiler.reset()
            self._compilation, self._settled = cell.compilation, None
        mode, note = self._settled or self.fastest_mode(cell, shared_steps)
        reset_peak_memory(self._device)
        trained = train(self.job(cell), mode, supervision)
        mode, note = trained.trainer.mode, trained.fallback or note
        if not trained.resumed_at:  # A resumed cell keeps its own precision, and passes none on.
            self._settled = mode, note
        write_file(folder.curve, _curve_csv(trained.trainer.step.curve))
        network = trained.trainer.strategy.scored_network().eval()
        return Segmenter(network, mode), {
            "environment": environment(mode),
            "note": note,
            "citations": [plugin.spec.citation for plugin in self._plugins(cell)],
            "training": {
                "train_seconds": round(trained.seconds, 3),
                "resumed_at": trained.resumed_at,
                "optimiser": type(trained.trainer.step.optimiser).__name__,
                "own_optimiser": trained.trainer.strategy.optimiser() is not None,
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

    def fastest_mode(self, cell: Cell, shared_steps: int) -> tuple[Mode, str]:
        settings, on_gpu = cell.train, self._device.startswith("cuda")
        undeclared = [f"'{p.spec.name}'" for p in self._plugins(cell) if not p.spec.capturable]
        worth_compiling = on_gpu and shared_steps >= _STEPS_TO_REPAY_COMPILING
        mode = Mode(
            self._device,
            best_precision(self._device) if settings.precision == "auto" else settings.precision,
            compiled=worth_compiling if settings.compile == "auto" else settings.compile,
            captured=on_gpu and settings.capture and not undeclared,
        )
        why = f"Ran without a CUDA graph: capturable=True is not set on {' or '.join(undeclared)}."
        return mode, why if on_gpu and settings.capture and undeclared else ""


def _score(
    cell: Cell, segmenter: Segmenter, folder: CellFolder
) -> tuple[list[dict[str, Any]], float]:
    """The rows of `frames.csv`, and the frames segmented per second."""
    frames, rows, seconds = cell.data.frames, [], []
    for start in range(0, len(cell.scored), segmenter.batch):
        batch = cell.scored[start : start + segmenter.batch]
        images, truths = frames.images(batch), [frames.truth(row) for row in batch]
        started = time.perf_counter()
        outputs = zip(segmenter.probabilities(images), truths, strict=True)
        masks = [as_mask(at_size(probabilities, *truth.shape)) for probabilities, truth in outputs]
        seconds.append(time.perf_counter() - started)
        for row, name, mask, truth in zip(batch, frames.ids(batch), masks, truths, strict=True):
            write_file(folder.mask(name), mask_png(mask))
            names = {"id": name, "group": cell.data.groups[row]}
            rows += [names | found for found in frame_scores(mask, truth, len(frames.classes))]
    # The median leaves out the first batch's warm-up.
    return rows, round(segmenter.batch / sorted(seconds)[(len(seconds) - 1) // 2], 1)


def _curve_csv(curve: dict[str, torch.Tensor]) -> str:
    """Each value's mean over the steps since the row before."""
    values = {name: logged.cpu() for name, logged in curve.items()}
    window = math.ceil(len(values["loss"]) / _CURVE_POINTS)
    rows = [
        {"step": min(start + window, len(values["loss"]))}
        | {k: float(f"{v[start : start + window].nanmean():.6g}") for k, v in values.items()}
        for start in range(0, len(values["loss"]), window)
    ]
    return csv_text(list(rows[0]), rows)
