"""Letting another tool train on the same frames, and enter the same leaderboard."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from vcebench.digests import digest
from vcebench.errors import InputError, suggest
from vcebench.files import PathLike
from vcebench.planning.crossing import plan_cells
from vcebench.reporting.report import write_summaries
from vcebench.scoring.aggregate import SCORING_RULES
from vcebench.scoring.folders import predictions_for, read_prediction
from vcebench.scoring.held_out import score_masks
from vcebench.store.runs import Entry, Run
from vcebench.suite.load import load_suite


def split_ids(suite: PathLike, *, overrides: Mapping[str, object] | None = None) -> pd.DataFrame:
    """A row per dataset, budget, fold, seed and frame, with its role in that cell."""
    cells = plan_cells(load_suite(suite, overrides or {}))
    distinct = {(c.dataset.label, str(c.budget), c.fold, c.seed): c for c in cells}
    lines = []
    for key, cell in distinct.items():
        split, labelled = cell.data.folds[cell.fold], cell.labelled
        hidden = cell.unlabelled[~pd.Index(cell.unlabelled).isin(labelled)]
        roles = {"labelled": labelled, "unlabelled": hidden, "val": split.val, "test": split.test}
        for role, rows in roles.items():
            frames = zip(cell.data.frames.ids(rows), cell.data.groups[rows], strict=True)
            lines += [(*key, role, name, group) for name, group in frames]
    return pd.DataFrame(lines, columns=["dataset", "budget", "fold", "seed", "role", "id", "group"])


def add_predictions(
    folder: PathLike,
    masks: PathLike,
    *,
    label: str,
    budget: str | int | None = None,
    seed: int | None = None,
    fold: int | None = None,
    dataset: str | None = None,
) -> None:
    """Score a folder of masks as one cell of a run. Name each axis on which the run has a choice.

    With several classes, the masks must hold class indices.
    """
    run = Run.open(folder)
    like = _matching_entry(run, {"dataset": dataset, "budget": budget, "seed": seed, "fold": fold})
    facts, theirs = run.datasets[like.data], run.cell(like).frame_scores()
    frames, groups = facts.open_frames(), dict(zip(theirs["id"], theirs["group"], strict=True))
    files = predictions_for(groups, Path(masks))
    recipe = digest("outside", label, facts.fingerprint, facts.split_fingerprint, like.budget)
    place = f"outside/{digest(recipe, like.split, like.fold, like.seed)}"
    entry = replace(like, model=label, strategy="", variant="", baseline=False)
    entry = replace(entry, cell=place, recipe=recipe, outside=True)
    indices = (
        {str(i): [i] for i in range(1, len(facts.classes))} if len(facts.classes) > 2 else None
    )
    rows = frames.rows(list(groups))
    # All are read first, so that a bad file leaves an earlier entry as it was.
    predicted = [
        read_prediction(files[name], frames.truth(row), indices)
        for name, row in zip(groups, rows, strict=True)
    ]
    cell = run.cell(entry)
    cell.reset(keep_checkpoint=False)
    lines = score_masks(frames, rows, groups.values(), predicted, cell.write_mask)
    cell.finish({"scoring_rules": SCORING_RULES}, {"test": list(groups)}, lines)
    run = replace(run, entries=[*(e for e in run.entries if e.cell != place), entry])
    run.save()
    write_summaries(run)


def _matching_entry(run: Run, wanted: Mapping[str, object]) -> Entry:
    entries = [e for e in run.entries if not e.outside and run.cell(e).is_done()]
    entries = [entry for entry in entries if entry.split == "test"] or entries
    if not entries:
        raise InputError(f"{run.folder}: no cell has finished. Run the suite first.")
    for axis, value in wanted.items():
        known = {str(getattr(entry, axis)) for entry in entries}
        if value is None and len(known) > 1:
            raise InputError(f"Say which --{axis} the masks belong to: {', '.join(sorted(known))}.")
        if value is not None and str(value) not in known:
            raise InputError(f"--{axis} {value}: the run has no such cell. {suggest(value, known)}")
        entries = [e for e in entries if value is None or str(getattr(e, axis)) == str(value)]
    return entries[0]
