"""Benchmarks of the network: training steps, and predicting."""

import os
import sys

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

import vcebench
from support import TINY, save, write_suite
from timing import command, seconds_per_step
from turns import in_turns
from vcebench.planning.crossing import plan_cells
from vcebench.suite.load import load_suite
from vcebench.training.modes import best_precision
from vcebench_plugins.models.unet import scse_unet

MODELS = ("colour", "enet", "linknet", "smp", "unet", "scse-unet", "dinov2", "segnet")


def size_on(device):
    return 336 if device.startswith("cuda") else 224


def exported(scratch, size):
    """The paper's frames as PNG files at the training size, for the other scripts."""
    frames = plan_cells(load_suite("table2", {"train.size": size}))[0].data.frames
    rows = np.arange(len(frames.index))
    for row, image, mask in zip(rows, frames.images(rows), frames.masks(rows), strict=True):
        save(scratch / f"images/{row}.png", image, compress_level=1)
        save(scratch / f"masks/{row}.png", mask)
    return scratch


def ours(model, strategy, device, source="resident"):
    return sys.executable, "step_vcebench.py", model, strategy, device, size_on(device), source


def script(side, model, strategy, device, folder):
    return sys.executable, "step_baseline.py", side, model, strategy, device, folder


def step(scratch, options):
    device, size = options.device, size_on(options.device)
    folder = exported(scratch, size)
    for model in ("scse-unet", "dilated"):  # The second is a third party's.
        job = model, "mean-teacher", device
        sides = {"vcebench": ours(*job)}
        sides |= {side.title(): script(side, *job, folder) for side in ("plain", "tuned")}
        if model == "scse-unet":
            sides["Streamed from disk"] = ours(*job, "streamed")
            if options.pymic:
                sides["PyMIC"] = options.pymic, "step_pymic.py", device, folder
        found = in_turns(sides)
        own, memory = found.pop("vcebench")
        yield (
            f"Mean Teacher step, {model}, {size} px, 8 + 8",
            f"{1000 * own:.0f} ms; {memory:.0f} MB",
        )
        for side, (theirs, _) in found.items():
            yield f"… {side}", f"{1000 * theirs:.0f} ms; vcebench is {theirs / own:.1f}× as fast"
        for name, least in floors(device, size).items() if model == "scse-unet" else ():
            yield (
                f"… floor from {name}",
                f"{1000 * least:.0f} ms; the step takes {own / least:.1f}× that",
            )


def floors(device, size):
    """If only the convolutions touched memory, or did arithmetic, at this device's best rates."""
    model, elements = scse_unet(3, 2), []
    for conv in (module for module in model.modules() if isinstance(module, torch.nn.Conv2d)):
        conv.register_forward_hook(lambda _, x, y: elements.append((x[0].numel(), y.numel())))
    with FlopCounterMode(display=False) as counter:
        model(torch.rand(1, 3, size, size))
    # Forwards, 24 frames read inputs and write outputs. Backwards, 16 read both, and write one.
    inputs, outputs = np.sum(elements, axis=0)
    dtype = getattr(torch, best_precision(device))
    moved = dtype.itemsize * (24 * (inputs + outputs) + 16 * (2 * inputs + outputs))
    operations = counter.get_total_flops() * (24 + 2 * 16)
    source, target = torch.ones(2, 2**27, dtype=dtype, device=device)
    matrix = source[: 2048**2].view(2048, 2048)
    bandwidth = 2 * source.nbytes / seconds_per_step(lambda: target.copy_(source), device)
    arithmetic = 2 * 2048**3 / seconds_per_step(lambda: matrix @ matrix, device)
    return {
        f"memory traffic ({moved / 1e9:.1f} GB at {bandwidth / 1e9:.0f} GB/s)": moved / bandwidth,
        f"arithmetic ({operations / 1e9:.0f} GFLOP at {arithmetic / 1e9:.0f} GFLOP/s)": operations
        / arithmetic,
    }


def models(scratch, options):
    for model in MODELS:
        own, memory = in_turns({model: ours(model, "supervised", options.device)})[model]
        measure = f"Supervised step, {model}, {size_on(options.device)} px, 8 frames"
        yield measure, f"{1000 * own:.0f} ms; {memory:.0f} MB"


def table2(scratch, options):
    if not options.device.startswith("cuda"):
        yield "All of table2 from a cold start", "unmeasured: needs a GPU"
        return
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(scratch / "compiled")
    wall, _ = command("run", "table2", "--out", scratch / "run", "--device", options.device)
    memory = vcebench.load_results(scratch / "run")["peak_memory_mb"].max()
    yield "All of table2 from a cold start", f"{wall / 60:.1f} min; at most {memory:.0f} MB a cell"
    folder = exported(scratch, 336)
    strategies = "supervised", "mean-teacher"
    steps = in_turns(
        {s: script("plain", "scse-unet", s, options.device, folder) for s in strategies}
    )
    plain = sum(12 * 3000 * seconds for seconds, _ in steps.values())
    yield (
        "… Plain, extrapolated from its steps",
        f"{plain / 60:.1f} min; {plain / wall:.1f}× as long",
    )


def segmenting(scratch, options):
    """Both sides load the same cells, which the earlier one has trained."""
    pythons = {"now": sys.executable} | ({"earlier": options.earlier} if options.earlier else {})
    chosen, count = ["scse-unet", "linknet", "enet", "colour"], 8
    suite = write_suite(scratch, models=chosen, train=TINY | {"size": 336, "steps": 1})
    line = "run", suite, "--out", scratch / "run", "--device", options.device
    command(*line, python=options.earlier or sys.executable)
    for row in range(count, len(list((exported(scratch, 336) / "images").iterdir()))):
        (scratch / f"images/{row}.png").unlink()
    for model in chosen:
        given = next(scratch.glob(f"run/cells/{model}_*")), scratch / "images", options.device
        sides = {k: (v, "predict_images.py", *given, scratch / k) for k, v in pythons.items()}
        now, *earlier = (seconds for seconds, _ in in_turns(sides).values())
        ratio = "".join(f"; {theirs / now:.2f}× the earlier one" for theirs in earlier)
        yield f"`predict` on 336 px images, {model}", f"{count / now:.1f} frames/s{ratio}"


SECTIONS = {"step": step, "segmenting": segmenting, "models": models, "table2": table2}
