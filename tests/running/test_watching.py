"""Validations, trackers and the warning of a collapse."""

import json

import numpy as np
import pandas as pd
import pytest

import vcebench
from support import SYNTHETIC, TINY, WorkerInThisProcess, attempts, write_model, write_suite
from vcebench.running.cell import CellRunner
from vcebench.running.watching import collapse_in

TRAIN = TINY | {"steps": 40, "lr": 0.1}
RECORDER = """
import json, vcebench

class Recorder(vcebench.Tracker):
    def __init__(self, file: str, breaks_in: str = ""):
        self.file, self.breaks_in = file, breaks_in

    def note(self, *event):
        assert event[0] != self.breaks_in
        print(json.dumps(event), file=open(self.file, "a"))

    def start(self, cell): self.note("start", cell.settings)
    def scalars(self, step, values): self.note("scalars", step, values)
    def pictures(self, step, pictures): self.note("pictures", step, pictures["frame 1"].shape)
    def end(self, status, scores): self.note("end", status, scores)

@vcebench.hookimpl
def vcebench_trackers():
    return [vcebench.TrackerSpec("recorder", Recorder)]
"""


def cell_of(results):
    return results.attrs["out"] / results["cell"][0]


def weights(results):
    return (cell_of(results) / "weights.safetensors").read_bytes()


def test_validating_changes_no_bit_and_can_choose_the_checkpoint(tmp_path):
    # It goes blind near the end, and keeps an activation, which a deep copy would choke on.
    body = (
        "self.calls += 1; self.kept = super().forward(x); "
        "self.bias.data[1] = self.bias[1] if not self.training else 9 if self.calls < 35 else -9"
    )
    keys = {"plugins": write_model(tmp_path / "mine.py", body), "models": "mine"}
    plain = vcebench.run(write_suite(tmp_path, **keys, train=TRAIN), tmp_path / "plain")
    keys["train"] = TRAIN | {"validations": 4}
    watched = vcebench.run(write_suite(tmp_path, **keys), out := tmp_path / "run")
    assert weights(watched) == weights(plain)
    curve = pd.read_csv(cell_of(watched) / "curve.csv").dropna(subset="val_dice")
    assert list(curve["step"]) == [10, 20, 30, 40]

    trained = attempts(out)
    best = vcebench.run(write_suite(tmp_path, **keys, evaluate={"checkpoint": "best"}), out)
    step = json.loads((cell_of(best) / "cell.json").read_text())["scored_step"]
    assert step == curve.set_index("step")["val_dice"][::-1].idxmax() < 40
    assert weights(best) != weights(plain)
    assert attempts(out).equals(trained)
    text = vcebench.report(out, tmp_path / "plain")
    assert "best checkpoint on validation" in text
    assert "they differ in scoring" in " ".join(text.split())
    unwatched = write_suite(tmp_path, **keys | {"train": TRAIN})
    assert list(vcebench.plan(unwatched, out)["state"]) == ["cached"]
    vcebench.run(unwatched, out, overrides={"train.validations": 2})
    assert len(pd.read_csv(cell_of(watched) / "curve.csv").dropna(subset="val_dice")) == 4


def test_a_resumed_training_keeps_its_validations(tmp_path, monkeypatch):
    suite = write_suite(tmp_path, train=TRAIN | {"validations": 4}, evaluate={"checkpoint": "best"})
    whole, asked = vcebench.run(suite, tmp_path / "whole"), iter(range(10**6))

    def stopping(self, task, workplace, slot, *_):
        return CellRunner(workplace, slot, lambda: next(asked) == 25, lambda _: None).handle(task)

    monkeypatch.setattr(WorkerInThisProcess, "ask", stopping)
    resumed = vcebench.run(suite, tmp_path / "resumed")
    assert (20 < resumed["resumed_at"][0] < 30, weights(resumed)) == (True, weights(whole))
    assert len({(cell_of(one) / "curve.csv").read_text() for one in (whole, resumed)}) == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"datasets": SYNTHETIC | {"folds": 2}}, "no validation frames"),
        ({"evaluate": {"checkpoint": "best"}, "train": TINY}, "Set train.validations"),
        (
            {"evaluate": {"checkpoint": "best"}, "split": "val"},
            "chosen on the frames that score it",
        ),
    ],
)
def test_nothing_is_chosen_on_the_scored_frames(tmp_path, keys, message):
    with pytest.raises(vcebench.InputError, match=message):
        vcebench.plan(write_suite(tmp_path, **{"train": TINY | {"validations": 2}} | keys))


def test_trackers_hear_of_a_cell_get_frames_only_if_asked_and_cost_nothing(tmp_path, capsys):
    (tmp_path / "recorder.py").write_text(RECORDER)
    options = {"plain": {}, "shown": {"frames": True}, "broken": {"breaks_in": "scalars"}}
    trackers = [
        {"name": "recorder", "label": name, "file": tmp_path / name, **own}
        for name, own in options.items()
    ]
    suite = write_suite(
        tmp_path,
        plugins="recorder.py",
        trackers=[*trackers, {"name": "tensorboard", "frames": True}],
        train=TINY | {"validations": 2},
    )
    results = vcebench.run(suite, tmp_path / "run")
    plain, shown, broken = (
        [json.loads(line) for line in (tmp_path / name).read_text().splitlines()]
        for name in options
    )
    curve = pd.read_csv(cell_of(results) / "curve.csv")
    assert [event[0] for event in plain] == ["start", *["scalars"] * 4, "end"]
    assert [event[2]["loss"] for event in plain[1:-1]] == list(curve["loss"])
    assert (plain[0][1]["train.steps"], plain[-1][1], plain[-1][2]["dice"]) == (
        4,
        "ok",
        *results["dice"],
    )
    assert [event[1:] for event in shown if event[0] == "pictures"] == [
        [2, [16, 16, 3]],
        [4, [16, 16, 3]],
    ]
    assert (len(broken), capsys.readouterr().err.count("goes on without 'broken'")) == (1, 1)
    (events,) = tmp_path.glob("run/tensorboard/*/events*")
    assert all(tag in events.read_bytes() for tag in (b"val_dice", b"scores/dice", b"frame/1"))


@pytest.mark.parametrize(("late_share", "step"), [(0.0, 128), (0.25, None), (1.0, 128)])
def test_a_collapse_is_told_from_a_slow_start(late_share, step):
    shares = np.r_[np.zeros(30), np.full(70, 0.3), np.full(200, late_share)]
    said = collapse_in(shares, foreground=0.3, steps=300)
    assert said.partition(":")[0] == (f"The pseudo-labels collapsed by step {step}" if step else "")


def test_a_run_says_when_pseudo_labels_collapse(tmp_path, capsys):
    plugin = write_model(tmp_path / "mine.py", "self.bias.data[1] = -50")
    keys = {"plugins": plugin, "models": "mine", "strategies": "cps", "train": TINY | {"steps": 70}}
    vcebench.run(write_suite(tmp_path, **keys), tmp_path / "run")
    assert capsys.readouterr().err.count("collapsed by step 60: they mark 0.0%") == 1
