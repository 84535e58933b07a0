"""Models as people write them: dicts, several outputs, one logit, and no `encode`."""

from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.nn import functional

import vcebench
from vcebench.checking.bench import ProbeStrategy, probe_job
from vcebench.checking.logits import require_logits
from vcebench.checking.parts import require_sound_parts
from vcebench.methods.supervision import Supervision
from vcebench.plugin.registry import Registry
from vcebench.suite.settings import TrainSettings
from vcebench.training.modes import Mode
from vcebench.training.trainer import Trainer
from vcebench_plugins.models.unet import unet
from vcebench_plugins.strategies.unimatch import UniMatch

STRATEGIES = [p.spec for (kind, _), p in Registry().plugins.items() if kind == "strategy"]
SETTINGS = TrainSettings(steps=4, size=10, labelled_batch=2, unlabelled_batch=2, weight_decay=0)


class Deep(nn.Module):
    """One logit from each of two heads, the second at half the scale."""

    def __init__(self, pack=lambda main, coarse, features: {"aux": coarse, "out": main}):
        super().__init__()
        self.body, self.pack = nn.Conv2d(3, 4, 3, padding=1), pack
        self.main, self.coarse = nn.Conv2d(4, 1, 1), nn.Conv2d(4, 1, 2, 2)

    def forward(self, images):
        features = self.body(images).relu_()
        return self.pack(self.main(features), self.coarse(features), features)


def deep(*pack):
    return vcebench.Network(Deep(*pack), 2, multiple=4, perturb=["body"])


@pytest.mark.parametrize(
    "pack",
    [
        lambda main, coarse, features: {"features": features, "logits": main, "aux": [coarse]},
        lambda main, coarse, features: (main, None, features.mean(dim=(2, 3)), coarse),
    ],
)
def test_further_outputs_join_the_loss_for_the_same_frames(pack):
    network, images, masks = deep(pack), torch.rand(5, 3, 8, 8), torch.randint(2, (2, 8, 8))
    features = network.model.body(images[2:4]).relu()
    main, coarse = network.model.main(features), network.model.coarse(features)
    coarse = functional.interpolate(coarse, (8, 8), mode="bilinear")
    each = [vcebench.supervised_loss(torch.cat([0 * z, z], dim=1), masks) for z in (main, coarse)]
    with Supervision().current():
        _, logits, _ = network(images), network(images), network(images.flip(0))
        found = vcebench.supervised_loss(logits.split(2)[1], masks)
    torch.testing.assert_close(found, each[0] + each[1] / 2)
    torch.testing.assert_close(logits.softmax(dim=1)[2:4, 1:], main.sigmoid())


@pytest.mark.parametrize("spec", STRATEGIES, ids=lambda spec: spec.name)
def test_every_head_learns_in_every_phase_of_every_strategy(tmp_path, spec):
    for number in (0, 3):
        (folder := tmp_path / str(number)).mkdir()
        trainer = Trainer(probe_job(folder, SETTINGS, deep, spec.build, classes=2), Mode("cpu"))
        before = {w: w.clone() for w in trainer.strategy.parameters() if w.requires_grad}
        trainer.take_step(number)
        assert not any(torch.equal(now, then) for now, then in before.items())


def test_compiling_keeps_the_further_outputs(tmp_path):
    class Second(ProbeStrategy):
        def loss(self, batch):
            logits = self.network(torch.cat([1 - batch.images, batch.images]))
            return vcebench.supervised_loss(logits[2:], batch.masks)

    job = probe_job(tmp_path, SETTINGS, deep, Second, classes=2)
    eager, compiled = (Trainer(job, Mode("cpu", compiled=on)) for on in (False, True))
    torch.compiler.reset()
    with torch.compiler.set_stance(force_backend="aot_eager"):
        for number in range(3):
            eager.take_step(number), compiled.take_step(number)
    torch.compiler.reset()
    torch.testing.assert_close(compiled.strategy.state_dict(), eager.strategy.state_dict())


def test_a_strategy_that_would_drop_further_outputs_is_refused(tmp_path):
    class Cooled(ProbeStrategy):
        def loss(self, batch):
            return vcebench.supervised_loss(self.network(batch.images) / 2, batch.masks)

    job = probe_job(tmp_path, SETTINGS, deep, classes=2)
    assert require_logits(vcebench.Teacher(deep()).network, 10) == 2
    require_sound_parts(job, True, "cpu")
    with pytest.raises(vcebench.InputError, match="would never be trained"):
        require_sound_parts(replace(job, build_strategy=Cooled), True, "cpu")


@pytest.mark.parametrize(
    ("pack", "message"),
    [
        (lambda main, *_: {"seg": main}, r"keys \['seg'\]"),
        (lambda main, *_: main[:, 0], "N x C x H x W"),
        (lambda main, coarse, features: features, "returns 4 channels"),
        (lambda main, *_: main.sigmoid(), "sigmoid"),
        (lambda main, *_: (main, main.sigmoid()), "sigmoid"),
    ],
)
def test_what_is_not_logits_is_refused(pack, message):
    with pytest.raises(vcebench.InputError, match=message):
        require_logits(deep(pack), 8)


def test_named_layers_act_as_encode_and_decode_would():
    model, images = unet(3, 2, width=2).eval(), torch.rand(2, 3, 32, 32)
    results = []
    for perturb in ([], [f"down.{level}" for level in range(5)]):
        network = vcebench.Network(model, 2, 16, perturb)
        features, context = network.encode(images)
        logits = network.decode([f * (2 + level) for level, f in enumerate(features)], context)
        results.append((logits, torch.autograd.grad(logits.sum(), list(model.parameters()))))
    torch.testing.assert_close(*results)
    with pytest.raises(vcebench.InputError, match=r"no layer 'dwon.0'. Did you mean 'down.0'"):
        vcebench.Network(model, 2, 16, ["dwon.0"])


def test_a_torchvision_model_trains_under_unimatch(tmp_path):
    from torchvision.models.segmentation import lraspp_mobilenet_v3_large as lraspp

    def network():
        return vcebench.Network(lraspp(num_classes=3, weights_backbone=None), 3, 1, ["backbone.4"])

    trainer = Trainer(probe_job(tmp_path, SETTINGS, network, UniMatch), Mode("cpu"))
    trainer.take_step(0)
    assert trainer.step.curve["loss"][0].isfinite()
