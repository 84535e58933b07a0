"""Scoring the validation split during a training, and keeping the best weights so far."""

import copy
import json

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file

from vcebench.files import write_file
from vcebench.planning.cells import Cell
from vcebench.scoring.aggregate import aggregate, as_columns
from vcebench.scoring.held_out import TimedMasks, score_masks
from vcebench.scoring.segment import Segmenter
from vcebench.store.trainings import TrainingFolder
from vcebench.training.checkpoint import as_safetensors
from vcebench.training.modes import Mode
from vcebench.training.trainer import Trainer


def segmenter_of(trainer: Trainer) -> Segmenter:
    """On a copy of the network, so that the training cannot tell."""
    mode = Mode(trainer.mode.device, trainer.mode.precision, trainer.mode.channels_last)
    network = copy.deepcopy(trainer.strategy.scored_network()).eval()
    return Segmenter(network, mode, trainer.job.train.size)


class Validator:
    def __init__(self, cell: Cell, folder: TrainingFolder) -> None:
        self._cell, self._file = cell, folder.best_so_far
        steps, count = cell.train.steps, cell.train.validations
        self.due = {-(-steps * number // count) for number in range(1, count + 1)}
        self.scores: dict[int, float] = {}
        """Dice, by step."""
        if self.due and folder.checkpoint.exists():
            self._resume(folder)

    @property
    def best_step(self) -> int:
        """The latest, among equals."""
        return max(self.scores, key=lambda step: (self.scores[step], step))

    def validate(self, trainer: Trainer, step: int) -> None:
        if step in self.scores:  # It was scored after the checkpoint from which this resumed.
            return
        data, rows = self._cell.data, self._cell.selection.held_out("val")
        masks = TimedMasks(segmenter_of(trainer), data.frames, rows)
        lines = score_masks(data.frames, rows, data.groups[rows], masks, distances=False)
        self.scores[step] = aggregate(as_columns(lines))["dice"]
        model = trainer.strategy.scored_network().model
        best = model.state_dict() if self.best_step == step else load_file(self._file)
        header = {"key": self._cell.validation, "scores": list(self.scores.items())}
        write_file(self._file, as_safetensors(best, header))

    def best_weights(self) -> bytes:
        return as_safetensors(load_file(self._file))

    def _resume(self, folder: TrainingFolder) -> None:
        try:
            with safe_open(self._file, "pt") as file:
                header = json.loads(file.metadata()["header"])
            self.scores = dict(header["scores"]) if header["key"] == self._cell.validation else {}
        except (FileNotFoundError, SafetensorError):
            pass
        reached = folder.resumes_at()
        if any(step <= reached for step in self.due - self.scores.keys()):
            self.scores = {}
            folder.checkpoint.unlink()  # The weights at those steps are gone.
