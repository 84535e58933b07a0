"""The shared suite that every built-in passes, and proof that each check can fail."""

from dataclasses import replace

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.utils._pytree import tree_leaves

import vcebench
from support import cli, write_model
from vcebench.checking.bench import probe_job
from vcebench.plugin.registry import Registry
from vcebench.suite.settings import TrainSettings
from vcebench.training.modes import Mode
from vcebench.training.parts import SuiteAugmentation, SuiteLoss
from vcebench.training.step import forward
from vcebench.training.trainer import Trainer

BUILT_IN = {
    key: plugin for key, plugin in Registry().plugins.items() if plugin.origin == "vcebench"
}
STRATEGIES = [name for kind, name in BUILT_IN if kind == "strategy"]
IN_A_STEP = [
    name for kind, name in BUILT_IN if kind in ("model", "strategy", "loss", "augmentation")
]


@pytest.mark.parametrize("name", [*IN_A_STEP, "synthetic"])
def test_built_ins_conform_and_take_the_fast_path(name):
    options = {"pretrained": False} if name in ("smp", "dinov2") else {}
    options = {"encoder": "test_vit", "pretrained": False} if name == "vit" else options
    findings = vcebench.check_plugin(name, options=options)
    assert len(findings) >= 3
    assert [finding for finding in findings if finding.status != "passed"] == []


@pytest.mark.parametrize("name", STRATEGIES)
def test_strategies_make_no_tensor_on_the_wrong_device(tmp_path, name):
    """The meta device refuses to mix with the CPU, as a GPU does."""
    train = TrainSettings(
        steps=8, size=16, labelled_batch=2, unlabelled_batch=2, zoom=2, colour=0.2
    )
    trainer = Trainer(
        probe_job(tmp_path, train, strategy=BUILT_IN["strategy", name].spec.build), Mode("cpu")
    )
    inputs = replace(
        trainer.feed.inputs, **{k: v.to("meta") for k, v in vars(trainer.feed.inputs).items()}
    )
    strategy = trainer.strategy.to("meta")
    for phase in {strategy.phase(step) for step in range(8)}:
        loss, batch = forward(strategy, inputs, phase, train, Mode("cpu"))
        loss.backward()
        with torch.no_grad():
            strategy.after_step(batch)
        assert loss.is_meta
    trainer = Trainer(trainer.job, Mode("cpu"))
    trainer.take_step(7)
    assert ("pseudo_foreground" in trainer.step.curve) == bool(strategy.unlabelled_batches)


@pytest.mark.parametrize(
    ("kind", "name"), [k for k in BUILT_IN if k[0] in ("loss", "augmentation")]
)
def test_losses_and_augmentations_make_no_tensor_on_the_wrong_device(kind, name):
    built = BUILT_IN[kind, name].spec.build()
    part = SuiteLoss(built, False) if kind == "loss" else SuiteAugmentation(built)
    with FakeTensorMode():
        maps = torch.empty(2, 3, 8, 8, device="cuda")
        found = part(maps, torch.empty(2, 8, 8, dtype=torch.long, device="cuda"))
    assert all(tensor.is_cuda for tensor in tree_leaves(found))


@pytest.mark.parametrize(
    ("body", "check", "status"),
    [
        ("x = x[..., ::2, ::2]", "shapes", "failed"),
        ("x = x[..., : x.shape[2] // 2 * 2, :]", "odd sizes", "failed"),
        ("return nn.functional.conv2d(x, self.weight)", "gradients", "failed"),
        ("self.calls += 1; x = x + self.calls", "save and load", "failed"),
        ("return super().forward(x).softmax(1)", "logits", "failed"),
        ("x = x + os.urandom(1)[0]", "determinism", "failed"),
        ("x = x.view(len(x), -1).view_as(x)", "fast path, bfloat16", "slow"),
        ("x = x * 2 if x.sum() > 0 else x", "fast path, compiles", "slow"),
        ("x = x + self.training * 1e-3 * random.random()", "fast path, replays", "failed"),
        ("pass", "encode and decode", "absent"),
    ],
)
def test_a_faulty_model_is_caught(tmp_path, body, check, status):
    findings = vcebench.check_plugin(write_model(tmp_path / "mine.py", body))
    assert [f.status for f in findings if f.check.startswith(check)] == [status]


def test_a_binary_only_model_is_accepted(tmp_path, monkeypatch):
    monkeypatch.setattr("vcebench.checking.plugins._SPEED_CHECKS", {})
    path = write_model(tmp_path / "mine.py", "return {'out': super().forward(x)[:, :1]}")
    short = {f.check: f.status for f in vcebench.check_plugin(path) if f.status != "passed"}
    assert short == {"more than two classes": "absent", "encode and decode": "absent"}


def test_a_strategy_with_a_python_counter_is_caught(tmp_path):
    (tmp_path / "counting.py").write_text("""
import vcebench
from vcebench_plugins.strategies.supervised import Supervised

class Counting(Supervised):
    steps = 0

    def loss(self, batch):
        self.steps += 1
        return super().loss(batch) / self.steps

@vcebench.hookimpl
def vcebench_strategies():
    return [vcebench.StrategySpec("counting", Counting)]
""")
    done = cli("check-plugin", tmp_path / "counting.py")
    assert done.returncode == 1
    assert "failed strategy counting: exact resume" in done.stdout
    assert "slow   strategy counting: fast path, replays" in done.stdout
