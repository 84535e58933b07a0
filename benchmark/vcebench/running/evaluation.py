"""Scoring a stored training on a cell's held-out frames."""

import glob
import math
import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors.torch import load

from vcebench.digests import content_digest
from vcebench.planning.cells import Cell
from vcebench.running.training import CellTrainer
from vcebench.scoring.held_out import Marked, TimedMasks, score_masks
from vcebench.scoring.probe import answer_of
from vcebench.scoring.segment import Segmenter
from vcebench.store.evaluations import Draft
from vcebench.store.reading import read_stamped, size_of
from vcebench.store.records import Stamp, Training
from vcebench.store.trainings import CURVE, WEIGHTS, curve_csv
from vcebench.training.modes import Mode, scoring_precision
from vcebench.training.seeding import reseed


def evaluate(cell: Cell, training: Training, trainer: CellTrainer, out: Path) -> None:
    """Always from the stored weights, so that scoring later is the same as scoring at once."""
    folder, how, best = cell.training(out), training.environment, cell.scoring.checkpoint == "best"
    weights, stamp = (folder.best, training.best) if best else (folder.weights, training.weights)
    content = read_stamped(weights, stamp, fix="It is trained again.")
    reseed("cpu", "network", cell.selection.seed, 0)
    network = trainer.job(cell).build_network()
    network.model.load_state_dict(load(content))
    answer = answer_of(network, cell.train.size) if cell.model.origin != "vcebench" else []
    precision, replays = scoring_precision(how.precision, trainer.device), trainer.device != "cpu"
    mode = Mode(trainer.device, precision, how.channels_last, captured=how.captured and replays)
    frames, groups, rows = cell.scored_data.frames, cell.scored_data.groups, cell.scored
    segmenter = Segmenter(mode.place(network).eval(), mode, frames.size, cell.scoring.flips)
    masks = TimedMasks(segmenter, frames, rows)
    marked: Iterable[Marked] = masks
    if cell.tested_on:
        indices = np.array(cell.tested_on.classes, np.uint8)
        marked = (Marked(indices[mask], peak) for mask, peak in masks)
    with cell.evaluation(out).drafting() as draft:
        lines = score_masks(frames, rows, groups[rows], marked, draft.write_mask)
        draft.share(weights, WEIGHTS, stamp)
        draft.write(CURVE, curve_csv(training.curve))
        _keep_model_files(cell, draft, out)
        inherited = {
            "attempt": training.attempt,
            "answer": answer if all(map(math.isfinite, answer)) else [],
            "scored_step": training.best_step if best else None,
            "environment": how,
            "training": training.cost.model_copy(
                update={"frames_per_second": masks.frames_per_second}
            ),
            "citations": training.citations,
            "note": training.note,
        }
        draft.finish(cell.description().model_copy(update=inherited), cell.ids(), lines)


def _keep_model_files(cell: Cell, draft: Draft, out: Path) -> None:
    """The builder needs them again whenever the model is loaded. A run holds one copy of each."""
    for written, content in cell.model.files.items():
        if (original := Path(written)).is_file():
            name = draft.final.kept_file(content, original).name
            stamp = Stamp(size=size_of(original), digest=content)
            twins = (path for path in out.glob(f"cells/[!.]*/{glob.escape(name)}"))
            if twin := next((path for path in twins if content_digest(path) == content), None):
                draft.share(twin, name, stamp)
            else:
                shutil.copyfile(original, draft.scratch.path / name)
                draft.stamps[name] = stamp
