"""Benchmarks of everything around the step."""

import itertools
import statistics
import time

import numpy as np
from medpy.metric import binary
from PIL import Image

import vcebench
from support import TINY, fake_run, save, square, write_suite, write_video
from timing import command, in_own_process, seconds
from vcebench.data.prepare import prepare
from vcebench.planning.crossing import plan_cells
from vcebench.scoring.metrics import binary_scores
from vcebench.suite.load import load_suite

MEDPY = {"dice": "dc", "iou": "jc"} | {
    m: m for m in ("sensitivity", "precision", "hd", "hd95", "assd")
}


def real_data(size, dataset="wcebleedgen"):
    return plan_cells(load_suite("table1", {"datasets": dataset, "train.size": size}))[0].data


def median_wall(*arguments):
    return statistics.median(command(*arguments)[0] for _ in range(5))


def scoring(scratch, options):
    """Each real mask against that of the next frame, which stands in for a prediction."""
    paper, everything = real_data(336, "kvasir-blood"), real_data(336)
    for frames, data, rows in [
        ("table2's test frames", paper, paper.folds[0].test),
        ("all of wcebleedgen", everything, np.arange(len(everything.frames.index))),
    ]:
        masks, own, theirs = data.frames.masks(rows) > 0, 0.0, 0.0
        for pair in itertools.pairwise(masks):  # Taking turns, so that a busy moment slows both.
            started = time.perf_counter()
            scores = binary_scores(*pair)
            between = time.perf_counter()
            expected = {name: getattr(binary, function)(*pair) for name, function in MEDPY.items()}
            own, theirs = own + between - started, theirs + time.perf_counter() - between
            assert {name: scores[name] for name in MEDPY} == expected
        yield (
            f"Scoring a 336 px mask, all metrics, over {frames}",
            f"{1000 * own / (len(masks) - 1):.1f} ms; {theirs / own:.1f}× medpy, identical values",
        )


def loading(scratch, options):
    suite = load_suite("table1", {"datasets": "wcebleedgen"})
    plugin = suite.registry.find(vcebench.DatasetSpec, "wcebleedgen")
    first, second = (seconds(lambda: prepare(plugin, suite.datasets[0], 336)) for _ in range(2))
    yield (
        "Loading wcebleedgen at 336 px, first and second time",
        f"{first:.1f} s, {second:.2f} s; {first / second:.0f}×",
    )


def commands(scratch, options):
    yield "`--help`", f"{median_wall('--help'):.2f} s"
    rng = np.random.default_rng(0)
    names = [
        (f"model {m}", s, b)
        for m in range(10)
        for s in ("supervised", *"abcd")
        for b in ("10", "20", "50", "all")
    ]
    fake_run(scratch / "run", {name: rng.random((5, 57)) for name in names})
    for suffix in ("txt", "html"):
        taken = median_wall("report", scratch / "run", "--out", scratch / f"r.{suffix}")
        yield f"`report` on 1,000 cells, with statistics, as {suffix}", f"{taken:.1f} s"
    yield (
        "`run demo`",
        f"{command('run', 'demo', '--out', scratch / 'demo', '--device', options.device)[0]:.0f} s",
    )


def scale(scratch, options):
    """Distinct 336 px JPEGs cut from the real frames, as a folder of videos' frames."""
    sources, rng = real_data(448).frames, np.random.default_rng(0)
    suite = write_suite(
        scratch,
        datasets={"name": "folder", "root": "data", "near_duplicate": 0.999},
        strategies="mean-teacher",
        train={"steps": 20},
    )
    mask, made = save(scratch / "mask.png", square(336)), 0
    for count in (5_000, 50_000):
        for index in range(made, count):
            top, left = rng.integers(112, size=2)
            frame = sources.images(np.array([index // 39]))[0][top : top + 336, left : left + 336]
            save(scratch / f"data/images/{index // 390}/{index}.jpg", frame)
            if index % 10 == 0:
                (folder := scratch / f"data/masks/{index // 390}").mkdir(
                    parents=True, exist_ok=True
                )
                (folder / f"{index}.png").symlink_to(mask)
        made = count
        wall, memory = command("data", "check", scratch / "data", "--sheet", scratch / "sheet.png")
        yield f"`data check` on {count:,} frames of 336 px", f"{wall:.0f} s; {memory:.0f} MB"
    wall, memory = command("run", suite, "--out", scratch / "run", "--device", options.device)
    yield (
        "… `run` on those 50,000, decoding and 20 streamed steps",
        f"{wall:.0f} s; {memory:.0f} MB",
    )


def predicting(scratch, options):
    def cell(model, size):
        suite = write_suite(scratch, models=model, train=TINY | {"size": size, "steps": 1})
        return (
            scratch / model / vcebench.run(suite, scratch / model, device=options.device)["cell"][0]
        )

    count = 5000 if options.device.startswith("cuda") else 300
    frames = real_data(336, "kvasir-blood").frames.images(np.arange(300))
    video = write_video(scratch / "exam.mp4", (frames[i % 300] for i in range(count)), "libx264")
    line = cell("scse-unet", 336), video, options.device, scratch / "out"
    own, plain, decoding = (
        in_own_process("predict_video.py", side, *line)[0]
        for side in ("vcebench", "plain", "decode")
    )
    yield (
        "A video at 336 px, scse-unet",
        f"{own:.0f} frames/s; {own / plain:.1f}× a frame-at-a-time float32 loop; "
        f"decoding alone {decoding:.0f} frames/s",
    )
    small, tiny_model = (
        [np.asarray(Image.fromarray(f).resize((64, 64))) for f in frames],
        cell("colour", 64),
    )
    for count in (5_000, 50_000):
        video = write_video(scratch / "long.mp4", (small[i % 300] for i in range(count)), "libx264")
        wall, memory = command(
            "predict", tiny_model, video, "--out", scratch / "out", "--device", options.device
        )
        yield f"`predict` on {count:,} frames of 64 px, colour", f"{wall:.0f} s; {memory:.0f} MB"


SECTIONS = {
    section.__name__: section for section in (scoring, loading, commands, scale, predicting)
}
