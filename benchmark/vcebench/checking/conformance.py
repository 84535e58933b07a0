"""The checks themselves. Each raises, with the reason, if its plugin falls short."""

import itertools
from collections.abc import Iterable
from dataclasses import replace

import torch
from safetensors.torch import load
from torch import Tensor

from vcebench.checking.bench import CLASSES
from vcebench.checking.findings import NotApplicable
from vcebench.checking.logits import require_logits
from vcebench.checking.recording import Recordings
from vcebench.methods.losses import supervised_loss
from vcebench.training.checkpoint import Position, as_safetensors, load_checkpoint, save_checkpoint
from vcebench.training.modes import Mode
from vcebench.training.replay import Replayer
from vcebench.training.step import forward
from vcebench.training.trainer import Job, Trainer

PLAIN = Mode("cpu", channels_last=False)


def shapes(job: Job) -> None:
    job.build_network()(torch.rand(2, 3, 64, 64))


def logits(job: Job) -> None:
    require_logits(job.build_network(), 64)


def odd_sizes(job: Job) -> None:
    try:
        job.build_network().eval()(torch.rand(1, 3, 45, 71))
    except RuntimeError as error:
        fix = "if its sides must divide by some number, set ModelSpec(multiple=...)"
        raise AssertionError(f"it fails on 45 x 71; {fix}. {error}") from error


def gradients(job: Job) -> None:
    network = job.new_strategy().scored_network()
    supervised_loss(
        network(torch.rand(2, 3, 64, 64)), torch.randint(CLASSES, (2, 64, 64))
    ).backward()
    weights = {name: w for name, w in network.model.named_parameters() if w.requires_grad}
    if faulty := [
        name for name, w in weights.items() if w.grad is None or not w.grad.isfinite().all()
    ]:
        raise AssertionError(f"'{faulty[0]}' gets no finite gradient")


def features(job: Job) -> None:
    network, images = job.build_network().eval(), torch.rand(2, 3, 45, 71)
    if not hasattr(network.model, "encode"):
        raise NotApplicable("without them, strategies that perturb features refuse this model")
    if not torch.allclose(network.decode(*network.encode(images)), network(images), atol=1e-5):
        raise AssertionError("decode(*encode(x)) differs from forward(x)")


def save_and_load(job: Job) -> None:
    trained = _trained(job, range(job.train.steps)).strategy.scored_network().eval()
    fresh = replace(job, seed=job.seed + 1).build_network().eval()
    fresh.model.load_state_dict(load(as_safetensors(trained.model.state_dict())))
    images = torch.rand(2, 3, 64, 64)
    if not torch.equal(fresh(images), trained(images)):
        raise AssertionError(
            "a reloaded copy predicts differently: state is missing from state_dict()"
        )


def trains(job: Job) -> None:
    before, trainer = job.new_strategy().scored_network(), _trained(job, range(job.train.steps))
    if not trainer.step.curve["loss"].isfinite().all():
        raise AssertionError("the loss is not finite")
    if _same(before.parameters(), trainer.strategy.scored_network().parameters()):
        raise AssertionError("the scored network never changes")


def determinism(job: Job) -> None:
    first, second = (_trained(job, range(job.train.steps)) for _ in range(2))
    if not _same_state(first, second):
        raise AssertionError("two runs with one seed differ")


def resume(job: Job) -> None:
    half, path = job.train.steps // 2 + 1, job.data.frames.folder / "checkpoint"
    whole, resumed = _trained(job, range(half)), Trainer(job, PLAIN)
    save_checkpoint(path, whole.step, Position.at(half, 0, PLAIN))
    load_checkpoint(path, resumed.step)
    for trainer, number in itertools.product((whole, resumed), range(half, job.train.steps)):
        trainer.take_step(number)
    if not _same_state(whole, resumed):
        raise AssertionError("a resumed run differs: keep changing state in registered buffers")


def low_precision(job: Job) -> None:
    trainer = Trainer(job, Mode("cpu", "bfloat16"))
    for number in _first_of_each_phase(trainer):
        trainer.take_step(number)


def one_graph(job: Job) -> None:
    """Only traces, so no compiler is needed."""
    trainer = Trainer(job, PLAIN)
    torch.compiler.reset()
    traced = torch.compile(forward, backend="eager", fullgraph=True, dynamic=False)
    for number in _first_of_each_phase(trainer):
        trainer.feed.fill(number)
        traced(
            trainer.strategy, trainer.feed.inputs, trainer.strategy.phase(number), job.train, PLAIN
        )


def replay(job: Job) -> None:
    """Exact on a CPU, so even a slowly drifting Python value shows."""
    replayed = Trainer(job, PLAIN)
    replayed.replayer = Replayer(replayed.step, Recordings(replayed.step.state))
    for number in range(job.train.steps):
        replayed.take_step(number)
    if not _same_state(replayed, _trained(job, range(job.train.steps))):
        raise AssertionError("a replayed run differs: the step uses changing Python state")


def _trained(job: Job, steps: range) -> Trainer:
    trainer = Trainer(job, PLAIN)
    for number in steps:
        trainer.take_step(number)
    return trainer


def _first_of_each_phase(trainer: Trainer) -> list[int]:
    backwards = reversed(range(trainer.job.train.steps))
    return sorted({trainer.strategy.phase(number): number for number in backwards}.values())


def _same_state(first: Trainer, second: Trainer) -> bool:
    return _same(first.strategy.state_dict().values(), second.strategy.state_dict().values())


def _same(first: Iterable[Tensor], second: Iterable[Tensor]) -> bool:
    pairs = zip(first, second, strict=True)
    return all(torch.equal(a, b) if isinstance(a, Tensor) else a == b for a, b in pairs)
