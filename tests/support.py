"""Small builders that many tests share."""

import json
import subprocess
import sys
import time

import numpy as np
from PIL import Image

from vcebench.store.runs import DataFacts, Entry, Run

TINY = {"steps": 4, "size": 16, "labelled_batch": 4, "unlabelled_batch": 4}
SYNTHETIC = {"name": "synthetic", "clips": 10, "frames": 3, "size": 32}
VCEBENCH = [sys.executable, "-m", "vcebench"]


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


def fake_run(folder, rows, fingerprint="data", split="split", steps=100, failed=()):
    """`rows` maps (model, strategy, budget) to Dice as seeds x frames. Each frame is a group."""
    entries = []
    for (model, strategy, budget), dice in rows.items():
        for seed in range(len(dice)):
            names = "set", model, strategy, "", budget, 0, seed, "test", f"cells/{len(entries)}"
            labels = 200 if budget == "all" else int(budget)
            recipe = f"{model} {strategy} {budget} {steps}"
            entries.append(Entry(*names, "key", recipe, labels, baseline=strategy == "supervised"))
    frames = len(next(iter(rows.values()))[0])
    counts = [{side: {"frames": frames, "groups": frames} for side in ("train", "test")}]
    facts = DataFacts(
        "set", fingerprint, split, ["background", "blood"], counts, "", "", [], False, ""
    )
    run = Run(folder, "fake", "vcebench run fake", {"key": facts}, entries)
    run.save()
    for entry in entries:
        record = {"settings": {"train": {"steps": steps}}}
        if (entry.strategy, entry.seed) in failed:
            run.cell(entry).fail(record, "It broke.", "It broke.")
            continue
        others = dict.fromkeys(
            ["iou", "miou", "sensitivity", "precision", "hd", "hd95", "assd"], 0.5
        )
        counted = {"class": 1, "pixels": 100, "true": 10, "predicted": 10, "overlap": 5}
        scores = [
            {"id": f"frame-{i}", "group": f"patient-{i}", "dice": float(value), **others, **counted}
            for i, value in enumerate(rows[entry.model, entry.strategy, entry.budget][entry.seed])
        ]
        run.cell(entry).finish(record, {}, scores)
    return folder
