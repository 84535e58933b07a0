"""The prose of a report: each board's settings, and a methods paragraph."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from vcebench.analysis.boards import Board
from vcebench.messages import counted, span
from vcebench.store.records import Cost, Evaluation, MetricColumn
from vcebench.suite.sweeps import describe

_WEIGHTS = {
    frozenset({"final"}): "The final weights",
    frozenset({"best"}): "The weights that did best on the validation split",
    frozenset({"final", "best"}): "The final weights or, where stated, the best on validation",
}


def lead(boards: list[Board], overridden: bool) -> str:
    """The split, the length and the size: what a reader needs before any number."""
    scored = "; ".join(f"{b.test_set}, " * (len(boards) > 1) + _scored(b) for b in boards)
    training = span(fold["train"]["frames"] for fold in boards[0].trained_on.folds)
    text = f"Scored on {scored}; {training} training frames."
    if trains := [row.train for board in boards for row in board.rows if row.record.environment]:
        steps, size = (_either(train[key] for train in trains) for key in ("steps", "size"))
        text += f" Trained for {steps} steps at {size} px"
        text += ", in place of the suite's own settings." if overridden else "."
    if kept := [r.scored_step for r in _records(boards) if r.scored_step is not None]:
        text += f" Each cell's best checkpoint on validation was scored, from step {span(kept)}."
    return text


def _scored(board: Board) -> str:
    folds, side = (
        board.facts.folds,
        "test" if board.rows[0].entry.tested_on else board.basis.split[1],
    )
    unit = board.facts.unit
    units, groups = (sum(fold[side][key] for fold in folds) for key in (f"{unit}s", "groups"))
    pooled = f", pooled over {len(folds)} folds" if len(folds) > 1 else ""
    return f"{counted(units, unit)} in {counted(groups, 'group')}{pooled}"


def notes(boards: list[Board]) -> list[str]:
    found, fingerprints = [], []
    for board in boards:
        facts, name = board.facts, f"{board.test_set}: " * (len(boards) > 1)
        synthetic = ["The data is synthetic: these scores say nothing about real frames."]
        found += [name + note for note in synthetic * facts.synthetic + facts.caveats]
        crops = {str(r.settings.crop or "") for r in _records([board]) if r.settings}
        if used := sorted(filter(None, crops)):
            start = "Some rows were cropped" if "" in crops else "Cropped"
            found.append(
                f"{name}{start} by {' or '.join(used)}. Scores are of whole frames, with "
                "background in the margins."
            )
        licence = f" Licence: {facts.licence}" if facts.licence else ""
        fingerprints.append(f"{name}Data fingerprint {facts.fingerprint}.{licence}")
    return [*found, *_settings(boards[0]), *fingerprints]


def _settings(board: Board) -> list[str]:
    models = defaultdict(set)
    for row in board.rows:
        if row.record.training:
            frozen = bool(row.record.settings and row.record.settings.model.options.get("freeze"))
            models[_recipe(row.train, row.record.training, frozen)].add(row.entry.model)
    if len(models) > 6:
        return ["Settings vary by row. Each cell's are stored with it."]
    if len(models) == 1:
        return [f"Settings: {recipe}." for recipe in models]
    return [
        f"Settings of {', '.join(sorted(names))}: {recipe}." for recipe, names in models.items()
    ]


def methods_paragraph(boards: list[Board], metrics: list[MetricColumn]) -> str:
    records = _records(boards)
    if not records:
        return ""
    how = [record.environment for record in records if record.environment]
    versions = ", ".join(
        f"{package} {_either(found.versions.get(package, '?') for found in how)}"
        for package in ("vcebench", "torch", "medpy", "python")
    )
    hardware = _either(found.hardware for found in how)
    cited = [board.facts.citation for board in boards]
    cited += [citation for record in records for citation in record.citations]
    cited += [metric.citation for metric in metrics]
    checkpoints = frozenset(board.basis.scoring[1].checkpoint for board in boards)
    sources = "; ".join(dict.fromkeys(filter(None, cited)))
    sentences = [
        "Within a dataset, fold and seed, every method had the same split and the same labelled "
        "frames. No duplicate frame, and no group as far as groups were known, was both held out "
        f"and trained on. {_WEIGHTS[checkpoints]} were scored, per frame at the mask's resolution, "
        "and averaged over the frames that show foreground. An empty prediction scored 0 Dice, and "
        "the frame's diagonal as its distance. HD95 pools both directions."
    ]
    if volumes := [board.test_set for board in boards if board.facts.unit == "volume"]:
        sentences.append(
            f"In {_either(volumes)}, slices were segmented one by one and then stacked, so each "
            "of those scores is a whole volume's, with its empty slices, and in voxels."
        )
    scorings = {board.basis.scoring[1] for board in boards}
    where = "Where stated, p" if len(scorings) > 1 else "P"
    if any(scoring.flips for scoring in scorings):
        sentences.append(f"{where}robabilities were averaged over each frame and its three flips.")
    if sizes := [scoring.size for scoring in scorings if scoring.size]:
        sentences.append(f"{where}redictions were made at {_either(sizes)} px.")
    if any(len(row.by_seed) > 1 for board in boards for row in board.ranked):
        sentences.append(
            "Intervals are t intervals that add the variance over seeds to a bootstrap variance "
            "over groups, and count the seed-by-group noise that lies in both once."
        )
    sentences.append(f"Software: {versions}. Hardware: {hardware}.")
    if sources:
        sentences.append(f"Sources: {sources}.")
    return " ".join(sentences)


def _recipe(train: dict[str, Any], cost: Cost, frozen: bool) -> str:
    rates = {"SGD": f" at {train['lr']:g}", "AdamW": f" at {train['adamw_lr']:g}"}
    rate = "" if cost.own_optimiser else rates.get(cost.optimiser, "")
    if frozen:
        rate += " (encoder frozen)"
    elif rate and cost.optimiser == "AdamW" and cost.pretrained:
        rate += f" ({train['pretrained_lr']:g} for pretrained weights)"
    used = {
        "flips and quarter turns": train["flips"],
        f"rotation up to {train['rotation']:g}°": train["rotation"],
        f"zoom up to {train['zoom']:g}×": train["zoom"] > 1,
        f"colour jitter {train['colour']:g}": train["colour"],
    }
    changes = [change for change, on in used.items() if on]
    changes += map(_plugin, train.get("augmentations", []))
    if (schedule := train.get("schedule", "auto")) != "auto":
        rate += f", {schedule} schedule"
    if warm_up := train.get("warm_up"):
        rate += f", warm-up over {100 * warm_up:g}% of the steps"
    loss = f"loss {_plugin(train['loss'])}; " if train.get("loss") else ""
    batch = (
        f"{train['labelled_batch']} labelled and, if used, {train['unlabelled_batch']} unlabelled"
    )
    return (
        f"{batch} frames a step; {loss}{cost.optimiser}{rate}; "
        f"{', '.join(changes) or 'no augmentation'}"
    )


def _plugin(entry: dict[str, Any]) -> str:
    options = describe({key: value for key, value in entry.items() if key != "name"})
    return f"{entry['name']} ({options})" if options else str(entry["name"])


def _records(boards: list[Board]) -> list[Evaluation]:
    cells = (cell for board in boards for row in board.rows for cell in row.cells)
    return [cell.record for cell in cells if cell.record.environment]


def _either(values: Iterable[Any]) -> str:
    return " or ".join(map(str, sorted(set(values))))
