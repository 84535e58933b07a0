"""The qualitative figure: some frames, each with its true mask and several methods' masks."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vcebench.analysis.boards import Board
from vcebench.analysis.pooling import frames_of
from vcebench.analysis.rows import Row
from vcebench.errors import InputError, suggest
from vcebench.media.classes import IGNORE
from vcebench.media.images import Pixels
from vcebench.media.masks import read_indices
from vcebench.media.overlays import SKY, YELLOW, draw_sheet, outlined
from vcebench.reporting.document import Picture
from vcebench.reporting.plots import render
from vcebench.store.leaderboards import cached_frames_of
from vcebench.store.reading import Damaged
from vcebench.store.results import Result
from vcebench.suite.budget import in_words

_METHODS = 5
_MOST_CHOSEN = 20


@dataclass(frozen=True)
class Examples:
    """What the user chose. Each that is left empty has a default."""

    frames: Sequence[str] = ()
    budget: str | None = None
    columns: Sequence[str] = ()

    def check(self, results: Sequence[Result]) -> None:
        """Each choice must fit some cell, though it need not fit every test set."""
        if max(len(self.frames), len(self.columns)) > _MOST_CHOSEN:
            raise InputError(f"The figure takes at most {_MOST_CHOSEN} frames, and columns.")
        cells = [result for result in results if result.is_ok and result.scores_file]
        if not cells:
            raise InputError("--overlays needs a run's masks. A published board holds none.")
        _require("--budget", filter(None, [self.budget]), {cell.entry.budget for cell in cells})
        cells = [cell for cell in cells if self.budget in (None, cell.entry.budget)]
        rows = (Row([cell], cell.entry.variant) for cell in cells)
        _require("--column", self.columns, {name for row in rows for name in _names(row)})
        if self.frames:
            scored = {(c.entry.data, c.entry.split, c.entry.fold): c for c in cells}.values()
            _require("--frame", self.frames, {i for c in scored for i in c.frame_scores["id"]})


def _require(option: str, given: Iterator[str] | Sequence[str], known: set[str]) -> None:
    for name in given:
        if name not in known:
            advice = suggest(name, known)[:300]
            raise InputError(f"{option}: no stored masks go by '{name}'. {advice}")


def _names(row: Row) -> set[str]:
    return {row.entry.model, row.entry.strategy, row.family, row.method} - {""}


def example_picture(board: Board, chosen: Examples, show_ids: bool) -> Iterator[Picture]:
    """Nothing, if this board has none of what was chosen."""
    if not (rows := _rows(board, chosen)):
        return
    folds = [row.cells_by_seed[min(row.by_seed)] for row in rows]
    scores = [frames_of(cells) for cells in folds]
    ids, present = scores[0]["id"], scores[0]["true"] > 0
    dice = np.array([found["dice"] for found in scores])
    order = np.argsort(-dice.mean(axis=0), kind="stable")[: int(present.sum())]
    lines = list(zip(("Best", "Median", "Worst"), order[[0, len(order) // 2, -1]], strict=True))
    if chosen.frames:  # A line for each class that the frame shows, or one if it shows none.
        found = (
            np.flatnonzero(ids == name)[: len(board.facts.classes) - 1] for name in chosen.frames
        )
        lines = [("Chosen", p) for own in found for p in list(own[present[own]]) or own[:1]]
    frames, tiles, are_original = cached_frames_of(folds[0][0].facts), [], True
    for rank, place in lines:
        name, kind = str(ids[place]), int(scores[0]["class"][place])
        # Of a volume, the slice that shows the most of the class.
        frame_row = max(frames.slices(name), key=lambda row: (frames.truth(row) == kind).sum())
        (frame_id,) = frames.ids(np.array([frame_row]))
        whole, frame = frames.truth(frame_row), frames.original(frame_row)
        if frame is None:
            frame, are_original = frames.enlarged(frame_row), False
        truth = outlined(frame, np.where(whole == IGNORE, whole, whole == kind), YELLOW)
        title = frame_id if show_ids else f"{rank} {board.facts.unit}"
        tiles += [(frame, title), (truth, f"True {board.facts.classes[kind]}")]
        for row, cells, own in zip(rows, folds, dice[:, place], strict=True):
            score = f"Dice {own:.2f}" if present[place] else "no true mask"
            caption = f"{row.entry.model}\n{row.entry.strategy} {row.variant}\n{score}"
            tiles.append((outlined(truth, _mask(cells, name, frame_id, kind), SKY), caption))
    caption = f"With {in_words(rows[0].entry.budget)} and the first seed. "
    caption += "Frames are chosen by their mean Dice over these methods. " * (not chosen.frames)
    if frames.has_volumes:
        caption += "Dice is the volume's, and its slice with the most of the class is drawn. "
    caption += "The truth is yellow and the prediction blue."
    if not are_original:
        caption += f" Frames whose image file is not at hand are drawn from {frames.size} px."
    if tiles:
        title = "Chosen frames" if chosen.frames else "Best, median and worst frames"
        draw = functools.partial(draw_sheet, tiles, 2 + len(rows))
        yield Picture(title, caption, functools.partial(render, draw), "png")


def _rows(board: Board, chosen: Examples) -> list[Row]:
    """At the chosen budget, or else the smallest that has the most of the chosen columns."""
    budgets = []
    for same in board.ranked_by_budget():
        rows = [r for r in same if r.has_frames and chosen.budget in (None, r.entry.budget)]
        in_order = sorted(rows if chosen.columns else rows[:_METHODS], key=lambda row: row.place)
        named = [row for name in chosen.columns for row in in_order if name in _names(row)]
        budgets.append(list(dict.fromkeys(named))[:_MOST_CHOSEN] if chosen.columns else in_order)
    return max(budgets, key=len if chosen.columns else bool)


def _mask(cells: Sequence[Result], name: str, frame_id: str, kind: int) -> Pixels:
    file = next(cell for cell in cells if name in cell.frame_scores["id"]).folder.mask(frame_id)
    try:
        return np.asarray(read_indices(file) == kind, np.uint8)
    except InputError as error:
        raise Damaged(file, "Delete it, and run the suite again.") from error
