"""Timing a cell's steps and scoring, before anything trains."""

import time
from dataclasses import replace

from vcebench.planning.cells import Cell
from vcebench.running.training import CellTrainer
from vcebench.scoring.held_out import TimedMasks, score_masks
from vcebench.scoring.segment import Segmenter
from vcebench.training.timing import seconds_per_step
from vcebench.training.trainer import Trainer
from vcebench.workers.tasks import Outcome, Pace

_TIMED_FRAMES = 8
_SECONDS_PER_PIXEL = 6e-8
"""For distances, which are not timed: importing medpy would hold up the first step."""


def pace_of(cell: Cell, cell_trainer: CellTrainer) -> Outcome:
    """From a few steps that are thrown away, and a few frames."""
    job, (mode, _) = cell_trainer.job(cell), cell_trainer.first_mode(cell)
    trainer = Trainer(job, replace(mode, compiled=False))
    step_seconds = seconds_per_step(trainer)
    started = time.perf_counter()
    Trainer(job, trainer.mode)
    building = time.perf_counter() - started
    data, rows = cell.scored_data, cell.scored[:_TIMED_FRAMES]
    network, frames = trainer.strategy.scored_network().eval(), data.frames
    segmenter = Segmenter(network, trainer.mode, frames.size, cell.scoring.flips)
    list(TimedMasks(segmenter, frames, rows[:1]))
    started = time.perf_counter()
    score_masks(
        frames, rows, data.groups[rows], TimedMasks(segmenter, frames, rows), distances=False
    )
    pixels = frames.index[["height", "width"]].iloc[rows].prod(axis=1).mean()
    frame_seconds = (time.perf_counter() - started) / len(rows) + pixels * _SECONDS_PER_PIXEL
    return Outcome("ok", pace=Pace(step_seconds, frame_seconds, 2 * building))
