"""The best, median and worst frames, compared across methods."""

import functools

import numpy as np

from vcebench.analysis.boards import Board
from vcebench.errors import InputError
from vcebench.media.classes import IGNORE
from vcebench.media.masks import read_indices
from vcebench.media.overlays import SKY, YELLOW, draw_sheet, outlined
from vcebench.reporting.document import Picture
from vcebench.reporting.plots import render
from vcebench.store.leaderboards import cached_frames_of
from vcebench.store.reading import Damaged

_MOST_METHODS = 5


def example_picture(board: Board, show_ids: bool) -> Picture:
    frames = cached_frames_of(board.facts)
    rows = board.ranked_by_budget()[0][:_MOST_METHODS]
    seeds = [min(row.by_seed) for row in rows]
    scores = [row.by_seed[seed] for row, seed in zip(rows, seeds, strict=True)]
    dice = np.array([found["dice"] for found in scores])
    order = np.argsort(-dice.mean(axis=0), kind="stable")[: int((scores[0]["true"] > 0).sum())]
    tiles = []
    for rank, place in {
        "Best": order[0],
        "Median": order[len(order) // 2],
        "Worst": order[-1],
    }.items():
        name, kind = str(scores[0]["id"][place]), scores[0]["class"][place]
        (frame_row,) = frames.rows([name])
        whole = frames.truth(frame_row)
        truth = np.where(whole == IGNORE, whole, whole == kind)
        picture = outlined(frames.images(np.array([frame_row]))[0], truth, YELLOW)
        tiles.append((picture, f"{rank} frame\n{name if show_ids else 'true mask'}"))
        for row, seed, own in zip(rows, seeds, dice[:, place], strict=True):
            cells = (c for c in row.cells if c.entry.seed == seed and name in c.frame_scores["id"])
            file = next(cells).folder.mask(name)
            try:
                mask = read_indices(file) == kind
            except InputError as error:
                raise Damaged(file, "Delete it, and run the suite again.") from error
            caption = f"{row.entry.model}\n{row.entry.strategy} {row.variant}\nDice {own:.2f}"
            tiles.append((outlined(picture, mask.astype(np.uint8), SKY), caption))
    caption = (
        f"With {rows[0].entry.budget} labels and the first seed. Frames are chosen by their mean "
        "Dice over these methods. The truth is yellow and the prediction blue."
    )
    draw = functools.partial(draw_sheet, tiles, 1 + len(rows))
    return Picture("Best, median and worst frames", caption, functools.partial(render, draw), "png")
