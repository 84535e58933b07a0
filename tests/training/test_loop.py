import copy
import itertools
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from torch import nn

import vcebench
from vcebench.checking.bench import ProbeModel, ProbeStrategy, probe_job
from vcebench.checking.recording import Recordings
from vcebench.data.frames import Frames
from vcebench.suite.settings import TrainSettings
from vcebench.training import feed, step, timing, trainer
from vcebench.training.loop import Controls, Stopped, train
from vcebench.training.modes import Mode, fastest_mode
from vcebench.training.parts import SuiteAugmentation, SuiteLoss
from vcebench.training.trainer import Trainer
from vcebench_plugins.augmentations.elastic import elastic
from vcebench_plugins.losses.tversky import tversky
from vcebench_plugins.models.unet import scse_unet
from vcebench_plugins.strategies.bcp import Bcp
from vcebench_plugins.strategies.mean_teacher import MeanTeacher

SETTINGS = TrainSettings(steps=12, size=16, labelled_batch=2, unlabelled_batch=2)
CPU = Mode("cpu")


@pytest.fixture
def job(tmp_path):
    return probe_job(tmp_path, SETTINGS, strategy=MeanTeacher)


def trained(job, mode=CPU, stop=False, compile_for=0):
    checkpoint = job.data.frames.folder / "checkpoint"
    return train(job, mode, Controls(checkpoint, 999, lambda: stop, lambda *_: None), compile_for)


def weights(result):
    return torch.cat([w.flatten() for w in result.trainer.strategy.state_dict().values()])


def with_forward(job, change):
    class Changed(ProbeModel):
        calls = 0

        def forward(self, images):
            self.calls += 1
            return change(self, super().forward(images))

    return replace(job, build_network=lambda: vcebench.Network(Changed(), 3))


@pytest.fixture
def recorded_graphs(monkeypatch):
    """Stand CPU recordings in for CUDA graphs."""
    replayer = trainer.Replayer
    monkeypatch.setattr(trainer, "CudaGraphs", lambda _: None)
    monkeypatch.setattr(trainer, "Replayer", lambda step, _: replayer(step, Recordings(step.state)))


def test_the_step_is_plain_sgd_with_polynomial_decay(job):
    class Noting(ProbeStrategy):
        def loss(self, batch):
            batches.append((batch, torch.get_rng_state()))
            return super().loss(batch)

    batches, job = [], replace(job, build_strategy=Noting)
    reference, result = job.new_strategy(), trained(job)
    optimiser = torch.optim.SGD(reference.parameters(), 0.01, 0.9, weight_decay=1e-4)
    for number, (batch, random_state) in enumerate(copy.copy(batches)):
        optimiser.param_groups[0]["lr"] = 0.01 * (1 - number / 12) ** 0.9
        torch.set_rng_state(random_state)
        optimiser.zero_grad()
        CPU.place(reference).loss(batch).backward()
        optimiser.step()
    torch.testing.assert_close(result.trainer.strategy.state_dict(), reference.state_dict())


def test_strategies_start_alike_and_see_the_same_labelled_frames(job):
    first, second = Trainer(job, CPU), Trainer(replace(job, build_strategy=ProbeStrategy), CPU)
    torch.testing.assert_close(
        first.strategy.student.state_dict(), second.strategy.network.state_dict()
    )
    batches = []
    for each in (first, second):
        each.feed.fill(7)
        batches.append(step.forward(each.strategy, each.feed.inputs, None, SETTINGS, CPU)[1])
    assert torch.equal(batches[0].images, batches[1].images)
    assert torch.equal(batches[0].masks, batches[1].masks)


def test_hidden_masks_cannot_change_the_weights(job):
    def with_masks_blanked(rows):
        class Blanked(Frames):
            def masks(self, wanted):
                return (
                    super().masks(wanted)
                    * ~torch.isin(torch.tensor(wanted), torch.tensor(rows)).numpy()[:, None, None]
                )

        return weights(
            trained(replace(job, data=replace(job.data, frames=Blanked(job.data.frames.folder))))
        )

    assert torch.equal(with_masks_blanked(job.data.unlabelled), weights(trained(job)))
    assert not torch.equal(with_masks_blanked(job.data.labelled), weights(trained(job)))


def test_streaming_from_disk_gives_the_resident_result(job, monkeypatch):
    job = replace(job, train=SETTINGS.model_copy(update={"steps": 270}))  # Past a block's end.
    resident = weights(trained(job))
    monkeypatch.setattr(feed, "RESIDENT_BYTES", 0)
    assert torch.equal(weights(trained(job)), resident)


@pytest.mark.parametrize("optimiser", ["sgd", "adamw"])
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_stopping_after_every_step_changes_nothing(job, optimiser, precision):
    job, mode = (
        replace(job, train=SETTINGS.model_copy(update={"optimiser": optimiser})),
        Mode("cpu", precision),
    )
    whole = trained(job, mode)
    with pytest.raises(Stopped):
        trained(job, mode, stop=True)
    for _ in range(10):
        with pytest.raises(Stopped):
            trained(job, CPU, stop=True)  # The checkpoint's precision wins.
    resumed = trained(job)
    assert resumed.resumed_at == 11
    assert torch.equal(weights(resumed), weights(whole))
    assert torch.equal(resumed.trainer.step.curve["loss"], whole.trainer.step.curve["loss"])


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_low_precision_follows_float32(tmp_path, precision):
    def network():
        model = scse_unet(3, 3, width=4)
        for module in model.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0  # Its draws follow the memory layout.
        return vcebench.Network(model, 3, 16)

    job = probe_job(tmp_path, SETTINGS.model_copy(update={"size": 32}), network, MeanTeacher)
    modes = Mode("cpu", precision), Mode("cpu", channels_last=False)
    fast, plain = (trained(job, mode).trainer for mode in modes)
    assert fast.mode == modes[0]
    torch.testing.assert_close(fast.step.curve["loss"], plain.step.curve["loss"], rtol=0.01, atol=0)


def test_the_compiled_step_follows_the_eager_one(job):
    def network():
        return vcebench.Network(nn.Sequential(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)), 3)

    # Without noise or dropout, which compiled code draws in its own way.
    job = replace(
        job, build_network=network, build_strategy=lambda setup: MeanTeacher(setup, noise=0)
    )
    torch.compiler.reset()
    compiled = trained(job, replace(CPU, compiled=True))
    assert compiled.fallback == ""
    torch.testing.assert_close(weights(compiled), weights(trained(job)), rtol=1e-3, atol=1e-4)


def test_without_a_compiler_it_still_runs(job):
    torch.compiler.reset()
    with torch._inductor.config.patch(
        {"cpp.cxx": ("no-such-compiler",), "force_disable_caches": True}
    ):
        result = trained(job, replace(CPU, compiled=True))
    assert result.fallback.startswith("Ran without compilation: ")
    assert torch.equal(weights(result), weights(trained(job)))


def test_replays_draw_fresh_frames_and_noise_and_advance_the_schedules(job, recorded_graphs):
    replayed = trained(job, replace(CPU, captured=True))
    assert replayed.fallback == ""
    assert torch.equal(weights(replayed), weights(trained(job)))
    assert len(replayed.trainer.step.curve["consistency"].unique()) == 12


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda model, logits: logits * (1 + model.calls % 3), "a replayed step differed"),
        (lambda model, logits: logits / logits.max().item(), "the step reads a tensor's values"),
    ],
)
def test_a_false_promise_of_being_capturable_falls_back(job, recorded_graphs, change, reason):
    job = with_forward(job, change)
    result = trained(job, replace(CPU, captured=True))
    assert result.fallback.startswith(f"Ran without a CUDA graph: {reason}")
    assert torch.equal(weights(result), weights(trained(job)))


def test_a_model_that_cannot_take_channels_last_still_runs(job):
    result = trained(with_forward(job, flattened))
    assert result.fallback.startswith("Ran without channels-last memory: view size")


def test_a_loss_that_turns_non_finite_fails_at_its_step(job):
    with pytest.raises(FloatingPointError, match="nan at step 4"):
        trained(
            with_forward(job, lambda model, logits: logits * (torch.nan if model.calls > 4 else 1))
        )


def test_a_strategys_own_optimiser_is_used_and_scheduled(job):
    class Own(ProbeStrategy):
        def optimiser(self):
            return torch.optim.RMSprop(self.parameters(), lr=0.5)

    optimiser = trained(replace(job, build_strategy=Own)).trainer.step.optimiser
    assert isinstance(optimiser, torch.optim.RMSprop)
    assert optimiser.param_groups[0]["lr"] == pytest.approx(0.5 * (1 / 12) ** 0.9)


def test_pretrained_weights_get_adamw_at_their_own_rate(job):
    class Pretrained(ProbeModel):
        def pretrained_parameters(self):
            return self.body.parameters()

    optimiser = Trainer(
        replace(job, build_network=lambda: vcebench.Network(Pretrained(), 3)), CPU
    ).step.optimiser
    assert isinstance(optimiser, torch.optim.AdamW)
    groups = [(len(group["params"]), float(group["lr"])) for group in optimiser.param_groups]
    assert groups == [(2, pytest.approx(1e-3)), (4, pytest.approx(2e-5))]


@pytest.mark.parametrize(
    "kind", ["weights", "averaged weights", "buffers", "momentum", "learning rates"]
)
def test_a_graph_that_leaves_out_any_kind_of_state_is_caught(job, kind):
    class Faulty(Recordings):
        def record(self, action):
            replay = super().record(action)

            def without_one_kind():
                before = [tensor.clone() for tensor in faulty.step.state()[kind]]
                replay()
                torch._foreach_copy_(faulty.step.state()[kind], before)

            return without_one_kind

    faulty = Trainer(job, CPU)
    faulty.replayer = trainer.Replayer(faulty.step, Faulty(faulty.step.state))
    for number in range(3):
        faulty.take_step(number)
    with pytest.raises(RuntimeError, match=f"in its {kind}"):
        faulty.take_step(3)


def flattened(_, logits):
    return logits.view(len(logits), -1).view_as(logits)


def in_float32(_, logits):
    return logits @ torch.eye(16) if logits.dtype == torch.float32 else logits.numpy()


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        (flattened, {"channels_last": False}),
        (in_float32, {"precision": "float32"}),
        (lambda _, logits: logits, {"compiled": False}),
        (lambda _, logits: logits / logits.max().item(), {"captured": False}),
    ],
)
def test_a_failure_gives_up_only_what_caused_it(job, recorded_graphs, monkeypatch, change, lost):
    monkeypatch.setattr(torch, "compile", lambda f, **_: None if "compiled" in lost else f)
    job = replace(job, build_strategy=ProbeStrategy, train=SETTINGS.model_copy(update={"steps": 4}))
    fastest = Mode("cpu", "bfloat16", compiled=True, captured=True)
    assert trained(with_forward(job, change), fastest).trainer.mode == replace(fastest, **lost)


def test_a_plugins_own_bug_is_raised_from_the_plainest_step(job, recorded_graphs):
    def faulty(_, logits):
        seen.append(logits.dtype)
        return {}["typo"]

    seen = []
    with pytest.raises(KeyError, match="typo") as raised:
        trained(with_forward(job, faulty), Mode("cpu", "bfloat16", captured=True))
    assert seen == [torch.bfloat16, torch.float32]
    assert (raised.traceback[-1].name, raised.value.__context__) == ("faulty", None)


def test_a_precision_that_the_suite_asked_for_is_never_given_up(job):
    job = replace(job, train=SETTINGS.model_copy(update={"precision": "bfloat16"}))
    with pytest.raises(TypeError, match="BFloat16"):
        trained(with_forward(job, lambda _, x: x.detach().numpy()), Mode("cpu", "bfloat16"))


def test_successive_cells_compile_each_phase_once(job, counted):
    job, mode = replace(job, build_strategy=Bcp), replace(CPU, compiled=True)
    recipe = SETTINGS.model_copy(update={"lr": 0.1, "optimiser": "adamw"})
    fewer = replace(job.data, labelled=job.data.labelled[:3])
    for cell in (job, replace(job, seed=1), replace(job, data=fewer), replace(job, train=recipe)):
        assert trained(cell, mode).fallback == ""
    assert counted.frame_count == 2


def test_a_loss_and_an_augmentation_are_not_compiled_again_for_each_cell(job, counted):
    job = replace(
        job,
        build_strategy=ProbeStrategy,
        build_loss=lambda: SuiteLoss(tversky(), True),
        build_augmentations=(lambda: SuiteAugmentation(elastic()),),
    )
    for seed in range(3):
        Trainer(replace(job, seed=seed), replace(CPU, compiled=True)).take_step(0)
    assert counted.frame_count == 2  # Before the augmentation, and after it.


@pytest.mark.parametrize(
    ("seconds", "steps", "compiled"),
    [(0.012, 6000, False), (0.012, 90_000, True), (0.2, 3000, True)],
)
def test_compiling_is_decided_by_the_time_that_it_would_save(
    job, counted, monkeypatch, seconds, steps, compiled
):
    clock = SimpleNamespace(perf_counter=itertools.count(step=seconds).__next__)
    monkeypatch.setattr(timing, "time", clock)
    job = replace(job, build_strategy=ProbeStrategy)
    result = trained(job, compile_for=steps)
    assert (result.trainer.mode.compiled, result.fallback) == (compiled, "")
    assert torch.equal(weights(result), weights(trained(job)))


def test_a_gpu_captures_only_declared_plugins(monkeypatch):
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda _: (7, 0))
    assert fastest_mode("cuda:0", SETTINGS, []) == (Mode("cuda:0", "float16", captured=True), "")
    mode, why = fastest_mode("cuda:0", SETTINGS, ["mine"])
    assert (mode.captured, "not set on mine" in why) == (False, True)
