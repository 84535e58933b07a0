import io
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import vcebench
from support import TINY, attempts, fake_run, noise, save, write_model, write_suite
from vcebench.store.leaderboards import RunFolder


@pytest.fixture
def out(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "run")


@pytest.fixture
def suite(finished_run):
    return finished_run.parent / "suite.yaml"


def board(*folders, **options):
    return pd.read_csv(io.StringIO(vcebench.report(*folders, format="csv", **options)))


def test_a_trial_a_prune_and_a_drop_cost_only_what_is_named(out, suite, tmp_path):
    real, real_board = vcebench.load_results(out), board(out)
    own_copy = shutil.copytree(out / real["cell"][0], out / f"{real['cell'][0]}_best")
    plugin = write_model(tmp_path / "mine.py", "raise ValueError")
    trial = {"plugins": [plugin], "models": ["mine", "colour"], "train.steps": 2, "seeds": [0]}
    tried = vcebench.run(suite, out, overrides=trial, prune=True)
    assert list(tried["status"]) == ["failed"] * 2 + ["ok"] * 2
    assert vcebench.load_results(out).equals(tried)
    (earlier,) = set(out.glob("leaderboards/*")) - {tried.attrs["leaderboard"]}
    assert earlier.stem in vcebench.report(out)
    assert list(board(out, all=True).query("board == 2")["dice"]) == list(real_board["dice"])

    (notes := out / tried["cell"][2] / "notes.txt").write_text("mine")
    name, files = tried.attrs["leaderboard"].stem, sorted(out.rglob("[!.]*"))
    going = vcebench.drop(out, name, dry_run=True)
    assert {f"leaderboards/{name}.json", *tried["cell"]} < set(going)
    assert [file for file in sorted(out.rglob("[!.]*")) if ".locks" not in file.parts] == [
        file for file in files if ".locks" not in file.parts
    ]
    assert vcebench.drop(out, name) == going
    assert vcebench.load_results(out).equals(real)
    assert list(pd.read_csv(out / "results.csv")["cell"]) == list(real["cell"])
    assert set(out.glob("cells/*")) == {own_copy, notes.parent, *(out / c for c in real["cell"])}
    assert (len(list(out.glob("trainings/*"))), list(notes.parent.iterdir())) == (4, [notes])


def test_a_drop_spares_the_results_of_a_copied_leaderboard(out):
    (file,) = out.glob("leaderboards/*")
    copy = shutil.copy(file, file.with_name("for-the-paper.json"))
    with pytest.raises(vcebench.InputError, match=r"for-the-paper\.json: is a copy"):
        vcebench.drop(out, file.stem)
    assert list(vcebench.load_results(copy)["status"]) == ["ok"] * 4
    with pytest.raises(vcebench.InputError, match="is a file, so nothing"):
        vcebench.report(out, out=out / "leaderboard.md/report.md")


def test_prune_takes_only_this_suites_abandoned_work(out, suite):
    folder = RunFolder(out)
    (whole,) = folder.leaderboards()
    for name, entries in {"suite": whole.entries[1:2], "another": whole.entries[3:]}.items():
        changes = {"key": name, "name": name, "entries": entries, "finished": False}
        folder.save(whole.model_copy(update=changes))
    assert len(vcebench.load_results(out)) == 4  # Unfinished ones do not take its place.
    folder.file_of(whole).unlink()
    (out / "run.json").unlink()
    fewer = {"overrides": {"seeds": [0]}, "prune": True}
    going = vcebench.plan(suite, out, **fewer).attrs["pruned"]
    assert going == [
        "leaderboards/suite-suite.json",
        whole.entries[1].cell,
        whole.entries[1].training,
    ]
    assert all((out / name).exists() for name in going)
    vcebench.run(suite, out, **fewer)
    assert not any((out / name).exists() for name in going)
    assert len(list(out.glob("cells/*"))) == 3


def test_damaged_files_are_named_and_mended_with_the_least_work(out, suite, capsys):
    before = vcebench.load_results(out)
    cells, trained = [out / cell for cell in before["cell"]], attempts(out)
    lines = (cells[0] / "frames.csv").read_text().splitlines(True)
    (cells[0] / "frames.csv").write_text("".join(lines[:-2]))
    (cells[1] / "cell.json").write_text('{"format": 2, "sta')
    next(cells[2].glob("masks/*")).unlink()
    for weights in out.glob("*/*mean-teacher*seed1*/weights.safetensors"):
        weights.write_bytes(weights.read_bytes()[:100])
    (out / "run.json").write_text("")
    assert set(board(out)["status"]) == {"2 damaged", "ok"}
    assert f"{cells[0]}/frames.csv: is damaged" in capsys.readouterr().err
    with pytest.raises(vcebench.InputError, match=r"weights.safetensors: is damaged"):
        vcebench.load_model(cells[3])
    after = vcebench.run(suite, out)
    assert list(after["dice"]) == list(before["dice"])
    assert list(attempts(out) == trained) == [True] * 3 + [False]
    assert set(vcebench.plan(suite, out)["state"]) == {"cached"}


def test_outside_rows_survive_each_other_and_the_loss_of_run_json(out, suite):
    own = vcebench.load_results(out).iloc[0]
    masks = out / own["cell"] / "masks"
    with pytest.raises(vcebench.InputError, match="which --seed"):
        vcebench.add_predictions(out, masks, label="a")
    with ThreadPoolExecutor(3) as threads:
        list(
            threads.map(
                lambda name: vcebench.add_predictions(out, masks, label=name, seed=0), "abc"
            )
        )
    assert all(f"{name} ‡" in (out / "leaderboard.md").read_text() for name in "abc")
    (out / "run.json").unlink()
    added = vcebench.run(suite, out).query("outside")
    assert added[["model", "dice", "hd95"]].to_numpy().tolist() == [
        [name, own["dice"], own["hd95"]] for name in "abc"
    ]
    ids = vcebench.split_ids(suite).query("seed == 0 and role == 'labelled'")
    assert list(ids["id"]) == json.loads((out / own["cell"] / "ids.json").read_text())["labelled"]


def test_different_outside_masks_under_one_label_stay_two_rows_in_either_order(out, tmp_path):
    other, cells = shutil.copytree(out, tmp_path / "other"), vcebench.load_results(out)
    for folder, cell in zip((out, other), cells["cell"], strict=False):
        vcebench.add_predictions(folder, folder / cell / "masks", label="tool", seed=0)
    pd.testing.assert_frame_equal(board(out, other), board(other, out))
    found = board(out, other).query("outside")["dice"]
    assert sorted(found) == pytest.approx(sorted(cells["dice"][:2]))


def test_a_report_replaces_only_its_own_unchanged_files(tmp_path):
    run = fake_run(tmp_path / "run", {("unet", "supervised", "10"): np.full((1, 3), 0.5)})
    (paper := tmp_path / "paper.tex").write_text("My paper")
    with pytest.raises(vcebench.InputError, match=r"paper.tex: .*--overwrite"):
        vcebench.report(run, out=paper)
    with pytest.raises(vcebench.InputError, match="the run's own files"):
        vcebench.report(run, out=run / "run.json", format="md", overwrite=True)
    assert (paper.read_text(), list(tmp_path.glob("*.pdf"))) == ("My paper", [])
    table = tmp_path / "table.txt"
    vcebench.report(run, out=table)
    assert vcebench.report(run, out=table, format="csv") == table.read_text()
    table.write_text("Edited")
    with pytest.raises(vcebench.InputError, match="changed"):
        vcebench.report(run, out=table)
    assert vcebench.report(run, out=table, overwrite=True) == table.read_text()


def test_a_corrected_mask_an_export_and_an_edited_summary_are_kept(out, tmp_path):
    cell = out / vcebench.load_results(out)["cell"][0]
    model, frame = vcebench.load_model(cell), save(tmp_path / "a.png", noise(0))
    vcebench.predict(model, frame, tmp_path / "out")
    corrected = save(tmp_path / "out/masks/a.png", noise(1)[..., 0]).read_bytes()
    with pytest.raises(vcebench.InputError, match=r"a.png: .*--overwrite"):
        vcebench.predict(model, frame, tmp_path / "out")
    assert (tmp_path / "out/masks/a.png").read_bytes() == corrected
    (tmp_path / "model.onnx").write_text("Mine")
    with pytest.raises(vcebench.InputError, match="--overwrite"):
        vcebench.export(cell, tmp_path / "model.onnx")
    (out / "leaderboard.md").write_text("My notes")
    vcebench.add_predictions(out, cell / "masks", label="tool", seed=0)
    assert next(out.glob("leaderboard-kept-*.md")).read_text() == "My notes"


def test_a_model_loads_after_the_files_that_it_was_built_from_have_gone(tmp_path):
    (tmp_path / "scaled.py").write_text("""
from pathlib import Path
import torch, vcebench

class Scaled(torch.nn.Conv2d):
    def __init__(self, in_channels, classes, scale: Path):
        super().__init__(in_channels, classes, 1)
        self.scale = float(scale.read_text())

    def forward(self, x):
        return super().forward(self.scale * x)

@vcebench.hookimpl
def vcebench_models():
    return [vcebench.ModelSpec("scaled", Scaled)]
""")
    for scale in (1, 2):
        (tmp_path / f"r{scale}").mkdir()
        (tmp_path / f"r{scale}/best.pt").write_text(str(scale))
    model = {"name": "scaled", "scale": {"sweep": ["r1/best.pt", "r2/best.pt"]}}
    suite = write_suite(tmp_path, plugins="scaled.py", models=model, train=TINY, split="val")
    results = vcebench.run(suite, tmp_path / "run")
    assert list(results["variant"]) == ["scale=best.pt #1", "scale=best.pt #2"]
    shutil.rmtree(tmp_path / "r2")
    cell = shutil.copytree(tmp_path / "run" / results["cell"][1], tmp_path / "winner")
    loaded = vcebench.load_model(cell, plugins=[tmp_path / "scaled.py"])
    assert loaded.members[0].network.model.scale == 2
