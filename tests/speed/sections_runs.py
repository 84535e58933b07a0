"""Benchmarks of a whole run: its start, its bookkeeping, its estimate, and scoring it again."""

import statistics
import sys
import time

import vcebench
from support import TINY, write_model, write_suite
from timing import command, seconds


def sides(options):
    return {"now": sys.executable} | ({"earlier": options.earlier} if options.earlier else {})


def compared(times, digits=1):
    now, *earlier = map(statistics.median, times.values())
    return f"{now:.{digits}f} s" + "".join(f"; {now / e:.2f} of the earlier one's" for e in earlier)


def start(scratch, options):
    """The model notes the time of each step. The last of them are those that train."""
    note = f"self.training and print(time.time(), file=open('{scratch}/steps', 'a'))"
    train = TINY | {"steps": 1000}
    suite = write_suite(
        scratch, plugins=write_model(scratch / "mine.py", note), models="mine", train=train
    )
    times = {side: [] for side in sides(options)}
    for repeat in range(6):
        for side, python in sides(options).items():
            out = scratch / f"{side}{repeat}"
            wall, _ = command("run", suite, "--out", out, "--device", options.device, python=python)
            started = time.time() - wall
            first_step = float((scratch / "steps").read_text().split()[-1000])
            times[side] += [first_step - started] if repeat else []  # The first fills the caches.
    yield "From the command to the first training step, data cached", compared(times)


def cells(scratch, options):
    suite = write_suite(scratch, seeds=list(range(1000)), train=TINY | {"steps": 1})
    for measure in ("1,000 tiny cells, start-up included", "Finding that all are cached"):
        runs = {
            side: command(
                "run", suite, "--out", scratch / side, "--device", options.device, python=python
            )
            for side, python in sides(options).items()
        }
        times = {side: [wall] for side, (wall, _) in runs.items()}
        yield measure, f"{compared(times)}; {runs['now'][1]:.0f} MB"


def estimates(scratch, options):
    short = {"seeds": [0], "budgets": [50], "train.steps": 100, "train.size": 48}
    for name, overrides in {"demo": {}, "table2": short}.items():
        given = {"overrides": overrides, "device": options.device}
        said = vcebench.plan(name, scratch / name, timed=True, **given).attrs["seconds"]
        taken = seconds(lambda: vcebench.run(name, scratch / name, **given))  # noqa: B023
        yield (
            f"`--dry-run`'s estimate for `{name}` {overrides or ''}",
            f"{said:.0f} s, against {taken:.0f} s",
        )


def rescoring(scratch, options):
    """A few steps at the paper's size give the time of all 3,000."""
    given = {"seeds": [0], "budgets": [50], "strategies": ["supervised"], "train.steps": 5}
    trained = vcebench.run("table2", scratch, overrides=given, device=options.device)
    (scratch / trained["cell"][0] / "cell.json").unlink()
    taken = seconds(lambda: vcebench.run("table2", scratch, overrides=given, device=options.device))
    share = taken / (trained["train_seconds"][0] * 3000 / 5)
    yield (
        "Scoring a `table2` cell again, start-up included",
        f"{taken:.0f} s; {share:.2%} of its training",
    )


SECTIONS = {section.__name__: section for section in (start, cells, estimates, rescoring)}
