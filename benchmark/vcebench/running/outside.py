"""Letting another tool train on the same frames, and enter the same leaderboard."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from vcebench.digests import digest
from vcebench.errors import InputError, suggest
from vcebench.files import PathLike
from vcebench.media.mask_questions import as_flag
from vcebench.media.masks import MaskRule
from vcebench.planning.crossing import plan_cells
from vcebench.plugin.registry import Registry
from vcebench.reporting.report import write_summaries
from vcebench.running.measuring import measure_outside_rows
from vcebench.scoring.aggregate import SCORING_RULES
from vcebench.scoring.held_out import Marked, score_masks
from vcebench.scoring.predictions import Predictions
from vcebench.store.leaderboards import Run, RunFolder, cached_frames_of
from vcebench.store.records import Evaluation
from vcebench.store.results import Result, read_results
from vcebench.suite.load import SuiteSource, load_suite


def split_ids(suite: SuiteSource, *, overrides: Mapping[str, object] | None = None) -> pd.DataFrame:
    """A row per dataset, budget, fold, seed and frame, with its role in that cell."""
    cells = plan_cells(load_suite(suite, overrides or {}))
    distinct = {
        (c.dataset.label, str(c.selection.budget), c.selection.fold, c.selection.seed): c
        for c in cells
    }
    lines = []
    for key, cell in distinct.items():
        chosen = cell.selection
        split, labelled = chosen.data.folds[chosen.fold], chosen.labelled
        hidden = chosen.unlabelled[~pd.Index(chosen.unlabelled).isin(labelled)]
        roles = {"labelled": labelled, "unlabelled": hidden, "val": split.val, "test": split.test}
        named = {role: chosen.data.names(rows) for role, rows in roles.items()}
        named |= {f"test on {f.choice.label}": f.data.names(f.rows) for f in cell.further_sets}
        for role, names in named.items():
            lines += [(*key, role, *frame) for frame in zip(*names, strict=True)]
    columns = ["dataset", "budget", "fold", "seed", "role", "id", "group", "volume"]
    return pd.DataFrame(lines, columns=columns[: max(map(len, lines))])


def add_predictions(
    folder: PathLike,
    masks: PathLike,
    *,
    label: str,
    budget: str | int | None = None,
    seed: int | None = None,
    fold: int | None = None,
    dataset: str | None = None,
    tested_on: str = "",
    threshold: float | None = None,
) -> None:
    """Score a folder of masks as one cell of a run. Name each axis on which the run has a choice.

    With several classes, the masks must hold class indices. `threshold` is as in `score`.
    `tested_on` names a further test set.
    """
    run = Run.open(folder)
    wanted = {"dataset": dataset, "budget": budget, "seed": seed, "fold": fold}
    like = _matching(run, tested_on, wanted)
    own = (e for e in run.entries if e.dataset == like.entry.dataset and not e.tested_on)
    home = run.facts(next(own, like.entry))
    facts, theirs, frames = like.facts, like.frame_scores, cached_frames_of(like.facts)
    rows = frames.rows(ids := like.folder.scored_ids(like.record))
    group_of = dict(zip(theirs["id"], theirs["group"], strict=True))
    groups = {row: group_of[unit] for unit, slices in frames.units(rows).items() for row in slices}
    row = digest("outside", label, home.fingerprint, home.split_fingerprint, like.entry.budget)
    further = [facts.key] if tested_on else []
    place = f"outside/{digest(row, like.entry.split, like.entry.fold, like.entry.seed, *further)}"
    names = {"model": label, "strategy": "", "variant": "", "baseline": False, "outside": True}
    entry = like.entry.model_copy(update=names | {"cell": place, "training": "", "row": row})
    indices = (
        {str(i): [i] for i in range(1, len(facts.classes))} if len(facts.classes) > 2 else None
    )
    files = Predictions(Path(masks), dict.fromkeys(ids), MaskRule(indices, threshold, as_flag))
    predicted = map(Marked, map(files.read, ids, map(frames.truth, rows)))
    store = RunFolder(run.folder)
    with store.lock(Path(place).name), run.evaluation(entry).drafting() as draft:
        lines = score_masks(
            frames, rows, map(groups.__getitem__, rows), predicted, draft.write_mask
        )
        files.finish()
        with store.lock():
            store.save()
        draft.finish(Evaluation(scoring_rules=SCORING_RULES), {"test": ids}, lines)
        store.add_outside_row(entry, home.key if tested_on else "")
    if any(column.key for column in run.leaderboard.metrics):
        measure_outside_rows(replace(run, entries=[entry]), Registry())
    write_summaries(store)


def _matching(run: Run, tested_on: str, wanted: Mapping[str, object]) -> Result:
    results = {r.entry: r for r in read_results(run) if r.is_ok and not r.entry.outside}
    entries = [entry for entry in results if entry.split == "test"] or list(results)
    if not entries:
        raise InputError(f"{run.folder}: no cell has finished. Run the suite first.")
    if tested_on not in (sets := {entry.tested_on for entry in entries}):
        advice = suggest(tested_on, sets - {""})
        raise InputError(f"--tested-on {tested_on}: the run has no such test set. {advice}")
    entries = [entry for entry in entries if entry.tested_on == tested_on]
    for axis, value in wanted.items():
        known = {str(getattr(entry, axis)) for entry in entries}
        if value is None and len(known) > 1:
            raise InputError(f"Say which --{axis} the masks belong to: {', '.join(sorted(known))}.")
        if value is not None and str(value) not in known:
            raise InputError(f"--{axis} {value}: the run has no such cell. {suggest(value, known)}")
        entries = [e for e in entries if value is None or str(getattr(e, axis)) == str(value)]
    return results[entries[0]]
