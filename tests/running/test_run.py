import json
import re
import subprocess
import sys

import pandas as pd
import pytest
import torch

import vcebench
from support import (
    SYNTHETIC,
    TINY,
    VCEBENCH,
    cli,
    noise,
    square,
    write_model,
    write_suite,
)
from vcebench.workers.local import find_slots


def weights(out, results):
    return [(out / cell / "weights.safetensors").read_bytes() for cell in results["cell"]]


def stamps(out):
    return {file: file.stat().st_mtime_ns for file in out.glob("cells/*/cell.json")}


def test_a_run_leaves_whole_cells_and_its_summaries(finished_run):
    results = pd.read_csv(finished_run / "results.csv")
    assert list(results["status"]) == ["ok"] * 4
    assert list(results["dice"]) == pytest.approx(list(vcebench.load_results(finished_run)["dice"]))
    assert "synthetic data" in (finished_run / "leaderboard.md").read_text()
    cells = [finished_run / cell for cell in results["cell"]]
    names = ["cell.json", "curve.csv", "frames.csv", "ids.json", "masks", "weights.safetensors"]
    assert sorted(path.name for path in cells[0].iterdir()) == names
    assert pd.read_csv(cells[0] / "frames.csv")["dice"].mean() == pytest.approx(results["dice"][0])
    ids = [json.loads((cell / "ids.json").read_text()) for cell in cells]
    assert ids[0] == ids[2] != ids[1] == ids[3]  # Paired by seed, across strategies.
    assert not set(ids[0]["test"]) & {*ids[0]["labelled"], *ids[0]["unlabelled"]}


def test_a_cell_gives_the_same_weights_whatever_ran_before_or_beside_it(tmp_path):
    keys = {
        "models": {"name": "scse-unet", "width": 2},
        "strategies": ["cps", "mean-teacher"],
        "seeds": [0, 1],
    }
    together = vcebench.run(write_suite(tmp_path, **keys), tmp_path / "a", workers=2)
    alone = vcebench.run(
        write_suite(tmp_path, **keys | {"strategies": "mean-teacher", "seeds": [1]}), tmp_path / "b"
    )
    assert weights(tmp_path / "a", together)[3:] == weights(tmp_path / "b", alone)
    assert len(set(weights(tmp_path / "a", together))) == 4


def test_a_cell_that_raises_crashes_or_diverges_costs_only_itself(tmp_path):
    bodies = {
        "raises": "raise ValueError('boom')",
        "segfaults": "os.kill(os.getpid(), signal.SIGSEGV)",
        "diverges": "x = x * torch.nan",
        "hungry": "raise torch.OutOfMemoryError()",
        "chatty": "print('hello from a plugin'); breakpoint()",
    }
    plugins = [write_model(tmp_path / f"{name}.py", body, name) for name, body in bodies.items()]
    done = cli("run", write_suite(tmp_path, plugins=plugins, models=list(bodies)), cwd=tmp_path)
    results = pd.read_csv(tmp_path / "runs/suite/results.csv")
    assert (done.returncode, list(results["status"])) == (1, ["failed"] * 4 + ["ok"])
    assert (
        "raise ValueError('boom')"
        in (tmp_path / "runs/suite" / results["cell"][0] / "error.txt").read_text()
    )
    assert all(
        text in done.stderr
        for text in ("Segmentation fault", "loss became nan", "Lower train.size")
    )
    assert "1 failed" in done.stdout
    assert ("hello" in done.stdout, "hello" in done.stderr, "--debug" in done.stderr) == (
        False,
        True,
        True,
    )
    logs = [tmp_path / "runs/suite" / cell / "log.txt" for cell in results["cell"]]
    assert "segfaults.py" in logs[1].read_text()
    assert logs[4].read_text().count("hello from a plugin\n") > TINY["steps"]


def test_what_cannot_work_is_refused_before_training(tmp_path):
    bodies = {
        "plain": ("pass", "encode"),
        "soft": ("return super().forward(x).softmax(dim=1)", "remove the final softmax"),
        "squashed": ("return super().forward(x).sigmoid()", "ends in a sigmoid"),
        "halved": ("x = x[..., ::2, ::2]", r"\(8, 8\)"),
    }
    suite = write_suite(
        tmp_path,
        plugins=[write_model(tmp_path / f"{n}.py", body, n) for n, (body, _) in bodies.items()],
        models=["colour", *bodies],
        strategies=["supervised", "fixmatch", "unimatch"],
    )
    with pytest.raises(vcebench.InputError) as refusal:
        vcebench.run(suite, tmp_path / "run")
    for name, (_, reason) in bodies.items():
        assert re.search(
            rf"suite.yaml:\d+: '{name}' cannot run with .*{reason}", str(refusal.value)
        )
    assert "'colour'" not in str(refusal.value)
    assert not (tmp_path / "run").exists()


def test_only_a_sweeps_winner_meets_the_test_split(tmp_path):
    train = TINY | {"steps": 40, "lr": {"sweep": [1e-6, 0.1]}}
    results = vcebench.run(write_suite(tmp_path, train=train, seeds=[0, 1]), tmp_path / "run")
    val, test = (results[results["split"] == split] for split in ("val", "test"))
    best = val.groupby("variant")["dice"].mean().idxmax()
    assert (len(val), list(test["variant"])) == (4, [best] * 2)
    assert weights(tmp_path / "run", test) == weights(tmp_path / "run", val[val["variant"] == best])
    assert set(vcebench.plan(tmp_path / "suite.yaml", tmp_path / "run")["state"]) == {"cached"}


def test_a_rows_score_pools_the_frames_of_its_folds(tmp_path):
    suite = write_suite(
        tmp_path, datasets=SYNTHETIC | {"folds": 3}, train=TINY | {"steps": 80, "lr": 0.1}
    )
    results = vcebench.run(suite, tmp_path / "run")
    frames = pd.concat(
        pd.read_csv(tmp_path / "run" / cell / "frames.csv") for cell in results["cell"]
    )
    vcebench.report(tmp_path / "run", out=tmp_path / "board.csv")
    assert len(set(frames["id"])) == len(frames) == 30
    assert pd.read_csv(tmp_path / "board.csv")["dice"][0] == pytest.approx(frames["dice"].mean())
    assert frames["dice"].mean() != pytest.approx(results["dice"].mean())


def test_a_full_disk_is_named_and_keeps_the_finished_cells(tmp_path):
    out = tmp_path / "run"
    suite = write_suite(tmp_path, models=["colour", {"name": "unet", "width": 8}])
    # Past the size limit, writes fail as they do on a full disk. The U-Net's weights pass it.
    limited = [
        "bash",
        "-c",
        'ulimit -f 1000; exec "$@"',
        "-",
        *VCEBENCH,
        "run",
        suite,
        "--out",
        out,
    ]
    done = subprocess.run(limited, capture_output=True, text=True)
    assert (done.returncode, "disk is full" in done.stderr, "Traceback" in done.stderr) == (
        1,
        True,
        False,
    )
    assert list(vcebench.load_results(out)["status"]) == ["ok", "unfinished"]
    kept = stamps(out)
    assert list(vcebench.run(suite, out)["status"]) == ["ok", "ok"]
    assert kept.items() < stamps(out).items()


def test_every_gpu_takes_cells_and_threads_are_shared_out(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 3)
    monkeypatch.setattr("torch.cuda.get_arch_list", lambda: ["sm_90"])
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda _: (9, 0))
    monkeypatch.setattr("torch.get_num_threads", lambda: 12)
    found = [
        [(s.device, s.threads) for s in find_slots(*given)]
        for given in [(None, None), ("cuda:2,0", 3), ("cpu", 2)]
    ]
    assert found == [
        [("cuda:0", 4), ("cuda:1", 4), ("cuda:2", 4)],
        [("cuda:2", 4), ("cuda:0", 4), ("cuda:2", 4)],
        [("cpu", 6)] * 2,
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "tabel2"], "Did you mean 'table2'?"),
        (["run", "demo", "--device", "cuda"], "Use --device cpu"),
        (["run", "demo", "--set", "steps"], "write KEY=VALUE"),
        (["report", "nowhere"], "holds no run.json"),
    ],
)
def test_bad_input_exits_2_without_a_traceback(tmp_path, arguments, message):
    done = cli(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, message in done.stderr, "Traceback" in done.stderr) == (
        2,
        "",
        True,
        False,
    )


def test_a_dry_run_shows_the_plan_and_writes_nothing(tmp_path):
    done = cli("run", write_suite(tmp_path), "--dry-run", "--set", "seeds=[0, 1]", cwd=tmp_path)
    assert (
        "train 21 frames in 7 groups; val 3 frames in 1 group; test 6 frames in 2 groups"
        in done.stdout
    )
    assert re.search(r"2 cells: 2 new\nThis will take about \d+ s", done.stdout)
    assert re.search(r"Device: CPU .* in (float32|bfloat16), 1 worker", done.stderr)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("arguments", [["--help"], ["report"]])
def test_help_and_report_do_without_torch(finished_run, arguments):
    command = [sys.executable, "-X", "importtime", *VCEBENCH[1:], *arguments, finished_run]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "pandas"}


def test_list_shows_origin_summary_and_options(tmp_path):
    listing = cli("list", "--plugin", write_model(tmp_path / "mine.py")).stdout
    assert "mine.py)\n      One convolution.\n      flag=false" in listing
    assert "scse-unet (vcebench)" in listing


def test_a_sweep_of_a_setting_that_has_no_effect_is_refused(tmp_path):
    train = TINY | {"optimiser": "adamw", "lr": {"sweep": [0.1, 0.2]}}
    with pytest.raises(vcebench.InputError, match=r"train.lr would have no effect.*adamw_lr"):
        vcebench.plan(write_suite(tmp_path, train=train))


def test_a_builder_with_a_research_style_signature_gets_its_own_defaults(tmp_path):
    (tmp_path / "lab_net.py").write_text("""
from __future__ import annotations
from typing import Literal
import torch, vcebench

def build(
    channels, classes, norm=torch.nn.BatchNorm2d, act: torch.nn.Module = torch.nn.ReLU(),
    widths=(4, 8), depth: int = None, kind: Literal["a", "b"] = "a", **rest,
) -> OnlyImportedForTypeCheckers:
    assert (widths, depth, kind) == ((4, 8), None, "b")
    return torch.nn.Sequential(norm(channels), act, torch.nn.Conv2d(channels, classes, 1))

@vcebench.hookimpl
def vcebench_models():
    return [vcebench.ModelSpec("lab", build)]
""")
    suite = write_suite(tmp_path, plugins="lab_net.py", models={"name": "lab", "kind": "b"})
    assert list(vcebench.run(suite, tmp_path / "run")["status"]) == ["ok"]


def test_debug_stops_at_a_breakpoint_in_the_users_own_cell(tmp_path):
    plugin = write_model(
        tmp_path / "mine.py", "self.calls += 1; self.calls == 2 and self.training and breakpoint()"
    )
    suite = write_suite(tmp_path, plugins=plugin, models=["colour", "mine"], seeds=[0, 1])
    done = cli("run", suite, "--debug", cwd=tmp_path, input="p tuple(x.shape)\nc\n")
    assert (done.returncode, "(4, 3, 16, 16)" in done.stdout) == (0, True)
    assert list(vcebench.load_results(tmp_path / "runs/suite/debug")["model"]) == ["mine"]
    assert not (tmp_path / "runs/suite/cells").exists()
    write_model(plugin, "raise KeyError('mine')")
    with pytest.raises(KeyError, match="mine") as raised:
        vcebench.run(suite, tmp_path / "run", debug=True)
    assert raised.traceback[-1].locals["x"].shape == (4, 3, 16, 16)


def test_several_classes_get_a_table_and_refuse_a_binary_loss(tmp_path):
    masks = square(side=10) // 255 + square(side=4) // 255
    records = [vcebench.Record(str(n), noise(n), masks) for n in range(8)]
    data = vcebench.DatasetSpec("two", lambda: vcebench.Dataset(records, classes=["rim", "core"]))
    suite = {"datasets": data, "models": "colour", "strategies": "supervised", "train": TINY}
    cell = tmp_path / vcebench.run(suite | {"seeds": [0]}, tmp_path)["cell"][0]
    rim, core = pd.read_csv(cell / "frames.csv").groupby("class")["dice"].mean()
    table = vcebench.report(tmp_path, table="classes", format="md")
    assert re.search(rf"rim \(\d\) \| core.*\| {rim:.3f} \| {core:.3f} \|", table, re.S)
    loss = vcebench.LossSpec("binary", lambda: torch.nn.CrossEntropyLoss(torch.tensor([1.0, 3.0])))
    with pytest.raises(vcebench.InputError, match="takes two classes, and the data has 3"):
        vcebench.plan(suite, overrides={"train.loss": loss})
