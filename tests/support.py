"""Small builders that many tests share."""

import json
import pickle
import subprocess
import sys
import time

import numpy as np
from PIL import Image

import vcebench
from vcebench.store.evaluations import EvaluationFolder
from vcebench.store.leaderboards import RunFolder
from vcebench.store.records import DataFacts, Entry, Evaluation, Leaderboard, Settings
from vcebench.suite.settings import TrainSettings
from vcebench.workers.process import Worker

TINY = {"steps": 4, "size": 16, "labelled_batch": 4, "unlabelled_batch": 4}
SYNTHETIC = {"name": "synthetic", "clips": 10, "frames": 3, "size": 32}
VCEBENCH = [sys.executable, "-m", "vcebench"]


class WorkerInThisProcess(Worker):
    runner = None

    def start(self):
        pass

    def ask(self, task, workplace, slot, on_progress=lambda _: None, on_print=None):
        from vcebench.running.cell import CellRunner

        task, workplace, self.on_progress = (
            *pickle.loads(pickle.dumps((task, workplace))),
            on_progress,
        )
        self.runner = self.runner or CellRunner(
            workplace, slot, lambda: False, lambda now: self.on_progress(now)
        )
        return self.runner.handle(task)


def write_suite(folder, **keys):
    suite = {
        "datasets": [SYNTHETIC],
        "models": ["colour"],
        "strategies": ["supervised"],
        "budgets": [8],
        "seeds": [0],
        "train": TINY,
    }
    path = folder / "suite.yaml"
    path.write_text(json.dumps(suite | keys, default=str, indent=1))
    return path


def write_model(path, body="pass", name="mine"):
    """A plugin file whose model runs `body` at the start of each forward pass."""
    path.write_text(f"""
import os, random, signal, time, torch, vcebench
from torch import nn

class Mine(nn.Conv2d):
    '''One convolution.'''
    def __init__(self, in_channels, classes, flag: bool = False):
        super().__init__(in_channels, classes, 1)
        self.flag, self.calls = flag, 0

    def forward(self, x):
        {body}
        return super().forward(x)

@vcebench.hookimpl
def vcebench_models():
    return [vcebench.ModelSpec("{name}", Mine, capturable=True)]
""")
    return path


def cli(*arguments, **options):
    command = [*VCEBENCH, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def attempts(run):
    """What tells each row's training from a repeat of it. Two wall times may be equal by chance."""
    cells = vcebench.load_results(run)["cell"]
    return cells.map(lambda cell: EvaluationFolder(run / cell).record().attempt)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def noise(seed, height=32, width=32):
    return np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype=np.uint8)


def square(size=32, top=8, left=8, side=10, value=255):
    mask = np.zeros((size, size), np.uint8)
    mask[top : top + side, left : left + side] = value
    return mask


def write_folder(root, names):
    for seed, name in enumerate(names):
        save(root / "images" / f"{name}.png", noise(seed))
        save(root / "masks" / f"{name}.png", square())
    return root


def write_video(path, frames, codec="libx264rgb", rate=10):
    """Lossless, so that the decoded frames equal those given."""
    import av

    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, {"crf": "0", "preset": "ultrafast"})
        for index, pixels in enumerate(frames):
            if index == 0:
                stream.height, stream.width = pixels.shape[:2]
                stream.pix_fmt = "rgb24" if codec == "libx264rgb" else "yuv420p"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return path


def fake_run(
    folder,
    rows,
    fingerprint="data",
    split="split",
    steps=100,
    failed=(),
    comparisons=(),
    metrics=(),
    measure=lambda dice: 1000 * (1 - dice),
    labelled="",
):
    """`rows` maps (model, strategy, budget) to Dice as seeds x frames. Each frame is a group.

    A fourth name is a further test set's. `measure` gives each plugin's metric among `metrics`.
    """
    frames = len(next(iter(rows.values()))[0])
    home = DataFacts(
        name="set",
        fingerprint=fingerprint,
        split_fingerprint=split,
        classes=["background", "blood"],
        folds=[{side: {"frames": frames, "groups": frames} for side in ("train", "test")}],
        citation="",
        licence="",
        caveats=[],
        synthetic=False,
        frames_cache="",
    )
    others = dict.fromkeys(["iou", "miou", "sensitivity", "precision", "hd", "hd95", "assd"], 0.5)
    others |= {"class": 1, "pixels": 100, "true": 10, "predicted": 10, "overlap": 5}
    entries, datasets = [], {}
    for (model, strategy, budget, *further), dice in rows.items():
        facts = home.model_copy(update={"fingerprint": further[0]}) if further else home
        datasets[facts.key] = facts
        for seed, values in enumerate(dice):
            place = {"budget": budget, "fold": 0, "seed": seed, "split": "test"}
            entry = Entry(
                **{"dataset": "set", "model": model, "strategy": strategy, "variant": ""},
                **place,
                cell=f"cells/{steps}-{len(entries)}",
                data=facts.key,
                row=f"{model} {strategy} {budget} {steps}",
                labels=200 if budget == "all" else int(budget),
                labelled=labelled,
                tested_on="".join(further),
                baseline=strategy == "supervised",
            )
            entries.append(entry)
            plugin = {"name": "fake", "options": {}, "origin": "tests"}
            train = TrainSettings(steps=steps).model_dump(mode="json")
            settings = Settings(dataset={}, model=plugin, strategy=plugin, train=train, **place)
            cell = EvaluationFolder(folder / entry.cell)
            record = Evaluation(name=cell.path.name, settings=settings)
            if (strategy, seed) in failed:
                cell.fail(record, "It broke.")
                continue
            lines = [
                {"id": f"frame-{i}", "group": f"patient-{i}", "dice": float(value), **others}
                for i, value in enumerate(values)
            ]
            with cell.drafting() as draft:
                draft.finish(record, {"test": []}, lines)
            for column in (column for column in metrics if column.key):
                cell.write_metric(cell.record(), column, list(measure(np.array(values))))
    RunFolder(folder).save(
        Leaderboard(
            key=str(steps),
            name="fake",
            command="vcebench run fake",
            saved_at=time.time(),
            finished=True,
            datasets=datasets,
            metrics=metrics,
            entries=entries,
            comparisons=comparisons,
        )
    )
    return folder


def stored(run, cell, name):
    """One of a cell's files: a JSON file's content, or the table of scores."""
    import pandas as pd

    path = run / cell / name
    return json.loads(path.read_text()) if path.suffix == ".json" else pd.read_csv(path)


def stored_mask(run, cell, frame_id):
    return np.asarray(Image.open(EvaluationFolder(run / cell).mask(frame_id)))


def write_spots(root, names, seed=0, value=255):
    """Noisy frames of 32 x 40, each with a red square that a few steps learn to find."""
    rng = np.random.default_rng(seed)
    for name in names:
        mask = np.pad(square(32, *rng.integers(4, 16, 2), 12, value), ((0, 0), (0, 8)))
        frame = rng.integers(160, size=(32, 40, 3), dtype=np.uint8)
        frame[mask > 0, 0] += 95
        frame[mask > 0, 1:] //= 3
        save(root / "images" / f"{name}.png", frame)
        save(root / "masks" / f"{name}.png", mask)
    return {"name": "folder", "root": root}


LEARNS = TINY | {"steps": 60, "lr": 0.1}
