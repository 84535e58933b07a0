"""Scoring the validation split during a training, and keeping the best weights so far."""

import json
from contextlib import suppress

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file

from vcebench.files import write_file
from vcebench.messages import say
from vcebench.methods.network import Network
from vcebench.planning.cells import Cell
from vcebench.scoring.aggregate import aggregate, as_columns
from vcebench.scoring.held_out import TimedMasks, score_masks
from vcebench.scoring.segment import Segmenter
from vcebench.store.trainings import TrainingFolder
from vcebench.training.checkpoint import as_safetensors
from vcebench.training.modes import Mode
from vcebench.training.trainer import Trainer


class Validator:
    def __init__(self, cell: Cell, folder: TrainingFolder) -> None:
        self._cell, self._folder, self._file = cell, folder, folder.best_so_far
        steps, count = cell.train.steps, cell.train.validations
        self.due = {-(-steps * number // count) for number in range(1, count + 1)}
        self.scores: dict[int, float] = {}
        """Dice, by step."""
        self._twin: Network | None = None
        if self.due and folder.checkpoint.exists():
            self._resume()

    def segmenter(self, trainer: Trainer) -> Segmenter:
        """On a network of its own, so that the training cannot tell."""
        mode = Mode(trainer.mode.device, trainer.mode.precision, trainer.mode.channels_last)
        self._twin = self._twin or trainer.job.build_network()
        self._twin.load_state_dict(trainer.strategy.scored_network().state_dict())
        return Segmenter(mode.place(self._twin).eval(), mode, trainer.job.train.size)

    def start_again(self) -> None:
        """The training has gone back to its checkpoint, or to its start, in another mode."""
        if not self._folder.checkpoint.exists():
            self.scores = {}

    @property
    def best_step(self) -> int:
        """The latest, among equals."""
        return max(self.scores, key=lambda step: (self.scores[step], step))

    def validate(self, trainer: Trainer, step: int) -> None:
        if step in self.scores:  # It was scored after the checkpoint from which this resumed.
            return
        data, rows = self._cell.data, self._cell.selection.held_out("val")
        masks = TimedMasks(self.segmenter(trainer), data.frames, rows)
        lines = score_masks(data.frames, rows, data.groups[rows], masks, distances=False)
        self.scores[step] = aggregate(as_columns(lines))["dice"]
        model = trainer.strategy.scored_network().model
        best = model.state_dict() if self.best_step == step else load_file(self._file)
        write_file(self._file, as_safetensors(best, list(self.scores.items())))

    def best_weights(self) -> bytes:
        return as_safetensors(load_file(self._file))

    def _resume(self) -> None:
        with suppress(FileNotFoundError, SafetensorError), safe_open(self._file, "pt") as file:
            self.scores = dict(json.loads(file.metadata()["header"]))
        reached = self._folder.resumes_at()
        if any(step <= reached for step in self.due - self.scores.keys()):
            say(f"{self._file}: is damaged or missing, so this training starts again.", "yellow")
            self._folder.checkpoint.unlink()
            self.scores = {}
