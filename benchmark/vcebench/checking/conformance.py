"""The checks themselves. Each raises, with the reason, if its plugin falls short."""

import itertools
from collections.abc import Iterable
from dataclasses import replace

import torch
from safetensors.torch import load
from torch import Tensor

from vcebench.checking.findings import NotApplicable
from vcebench.checking.logits import require_logits
from vcebench.checking.recording import Recordings
from vcebench.errors import InputError
from vcebench.methods.supervision import Supervision, supervised_loss
from vcebench.training.checkpoint import Position, as_safetensors, load_checkpoint, save_checkpoint
from vcebench.training.modes import Mode
from vcebench.training.replay import Replayer
from vcebench.training.step import forward
from vcebench.training.timing import steps_by_phase
from vcebench.training.trainer import Job, Trainer

PLAIN = Mode("cpu", channels_last=False)


def shapes(job: Job) -> None:
    """The model gives logits of its input's size."""
    job.build_network()(torch.rand(2, 3, 64, 64))


def many_classes(job: Job) -> None:
    """The job has two classes only if the model cannot take more."""
    if len(job.data.frames.classes) == 2:
        raise NotApplicable("it is binary-only, so it suits datasets with one foreground class")


def logits(job: Job) -> None:
    """It ends in neither a softmax nor a sigmoid."""
    require_logits(job.build_network(), 64)


def odd_sizes(job: Job) -> None:
    """It takes frames whose sides divide by nothing."""
    try:
        job.build_network().eval()(torch.rand(1, 3, 45, 71))
    except RuntimeError as error:
        fix = "if its sides must divide by some number, set ModelSpec(multiple=...)"
        raise AssertionError(f"it fails on 45 x 71; {fix}. {error}") from error


def gradients(job: Job) -> None:
    """Every weight that is not frozen learns."""
    network = job.new_strategy().scored_network()
    with Supervision().current():
        masks = torch.randint(network.classes, (2, 64, 64))
        supervised_loss(network(torch.rand(2, 3, 64, 64)), masks).backward()
    weights = {name: w for name, w in network.model.named_parameters() if w.requires_grad}
    if faulty := [
        name for name, w in weights.items() if w.grad is None or not w.grad.isfinite().all()
    ]:
        raise AssertionError(f"'{faulty[0]}' gets no finite gradient")


def features(job: Job) -> None:
    """Its two halves make up the whole."""
    network, images = job.build_network().eval(), torch.rand(2, 3, 45, 71)
    try:
        network.require_features()
    except InputError:
        raise NotApplicable(
            "without them or ModelSpec(perturb=...), strategies that perturb features refuse it"
        ) from None
    if not torch.allclose(network.decode(*network.encode(images)), network(images), atol=1e-5):
        raise AssertionError("decode(*encode(x)) differs from forward(x)")


def save_and_load(job: Job) -> None:
    """Its state dict is all that a prediction depends on."""
    trained = _trained(job, range(job.train.steps)).strategy.scored_network().eval()
    fresh = replace(job, seed=job.seed + 1).build_network().eval()
    fresh.model.load_state_dict(load(as_safetensors(trained.model.state_dict())))
    images = torch.rand(2, 3, 64, 64)
    if not torch.equal(fresh(images), trained(images)):
        raise AssertionError(
            "a reloaded copy predicts differently: state is missing from state_dict()"
        )


def trains(job: Job) -> None:
    """The loss is finite, and the scored network changes."""
    before, trainer = job.new_strategy().scored_network(), _trained(job, range(job.train.steps))
    if not trainer.step.curve["loss"].isfinite().all():
        raise AssertionError("the loss is not finite")
    if _same(before.parameters(), trainer.strategy.scored_network().parameters()):
        raise AssertionError("the scored network never changes")


def determinism(job: Job) -> None:
    """One seed gives one result."""
    first, second = (_trained(job, range(job.train.steps)) for _ in range(2))
    if not _same_state(first, second):
        raise AssertionError("two runs with one seed differ")


def resume(job: Job) -> None:
    """A checkpoint is all that the next steps depend on."""
    half, path = job.train.steps // 2 + 1, job.data.frames.folder / "checkpoint"
    whole, resumed = _trained(job, range(half)), Trainer(job, PLAIN)
    save_checkpoint(path, whole.step, Position.at(half, 0, PLAIN))
    load_checkpoint(path, resumed.step)
    for trainer, number in itertools.product((whole, resumed), range(half, job.train.steps)):
        trainer.take_step(number)
    if not _same_state(whole, resumed):
        raise AssertionError("a resumed run differs: keep changing state in registered buffers")


def takes_the_suites_loss(job: Job) -> None:
    """It calls `supervised_loss` in some phase."""
    trainer = Trainer(job, PLAIN)
    for number in _first_of_each_phase(trainer):
        trainer.take_step(number)
    if not trainer.step.supervision.was_used:
        raise NotApplicable("it never calls supervised_loss, so suites that set it are refused")


def low_precision(job: Job) -> None:
    """Each phase runs in bfloat16 and channels-last."""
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
        phase = trainer.strategy.phase(number)
        with trainer.step.supervision.current():
            traced(trainer.strategy, trainer.feed.inputs, phase, job.train, PLAIN)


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
    return sorted(steps[0] for steps in steps_by_phase(trainer))


def _same_state(first: Trainer, second: Trainer) -> bool:
    return _same(first.strategy.state_dict().values(), second.strategy.state_dict().values())


def _same(first: Iterable[Tensor], second: Iterable[Tensor]) -> bool:
    pairs = zip(first, second, strict=True)
    return all(torch.equal(a, b) if isinstance(a, Tensor) else a == b for a, b in pairs)
