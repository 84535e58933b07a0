"""Checks that a device's fast modes give what eager float32 gives. Each raises if they do not."""

import contextlib
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from vcebench.checking.findings import Slow
from vcebench.methods.network import Network
from vcebench.scoring.segment import Segmenter
from vcebench.training.augment import as_images
from vcebench.training.loop import Controls, Stopped, Trained, train
from vcebench.training.modes import Mode
from vcebench.training.trainer import Job

_LOSS_TOLERANCE = 0.03
_CHANGE_TOLERANCE = 0.5
_PROBABILITY_TOLERANCE = 0.02


def plainest(device: str) -> Mode:
    """Eager float32, against which every other mode is compared."""
    return Mode(device, channels_last=False)


def without_dropout(job: Job) -> Job:
    """Dropout's draws follow the memory layout, so two modes would drop different units."""

    def build() -> Network:
        network = job.build_network()
        for module in network.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0
        return network

    return replace(job, build_network=build)


def trained(job: Job, mode: Mode, stop_at: int | None = None) -> Trained:
    """Trained as a cell is, in exactly this mode. It may be stopped and resumed on the way."""
    checkpoint, asked = job.data.frames.folder / "checkpoint", iter(range(1, job.train.steps + 1))
    controls = Controls(checkpoint, np.inf, lambda: next(asked, 0) == stop_at, lambda *_: None)
    checkpoint.unlink(missing_ok=True)
    # Compiled code would otherwise draw its noise in a way of its own.
    with _eager_draws() if mode.compiled else contextlib.nullcontext():
        try:
            result = train(job, mode, controls)
        except Stopped:
            result = train(job, mode, controls)
    if result.fallback:
        raise Slow(result.fallback)
    return result


def follows(found: Trained, expected: Trained, exactly: bool = False) -> str:
    """Both the losses and the change in the weights, which shows a wrong gradient much sooner."""
    losses, reference = (each.trainer.step.curve["loss"].cpu() for each in (found, expected))
    start = _weights(expected.trainer.job.new_strategy())
    change, due = (_weights(each.trainer.strategy) - start for each in (found, expected))
    loss_gap = float((losses / reference - 1).abs().max())
    change_gap = float((change - due).norm() / due.norm())
    gaps = f"losses differ by {loss_gap:.2%}, and the weights' changes by {change_gap:.1%}"
    limits = (0, 0) if exactly else (_LOSS_TOLERANCE, _CHANGE_TOLERANCE)
    if not (loss_gap <= limits[0] and change_gap <= limits[1]):
        raise AssertionError(gaps)
    return gaps


def resumes(whole: Trained) -> str:
    """Exact on a CPU. A GPU adds in no fixed order."""
    job, mode = whole.trainer.job, whole.trainer.mode
    resumed = trained(job, mode, stop_at=job.train.steps // 3)
    if not resumed.resumed_at:
        raise AssertionError("it started again from the first step")
    return follows(resumed, whole, exactly=mode.device_type == "cpu")


def streams(resident: Trained) -> str:
    """Frames that are read from disk train as those kept on the device do."""
    job, mode = resident.trainer.job, resident.trainer.mode
    streamed = trained(replace(job, data=replace(job.data, streamed=True)), mode)
    return follows(streamed, resident, exactly=mode.device_type == "cpu")


@torch.no_grad()
def scores(result: Trained) -> str:
    """Against the plain network on the CPU, over enough batches for the last to be replayed."""
    job, network = result.trainer.job, result.trainer.strategy.scored_network().eval()
    plain, segmenter = job.build_network(), Segmenter(network, result.trainer.mode, job.train.size)
    plain.load_state_dict(network.state_dict())
    gap = 0.0
    for rows in np.array_split(np.arange(len(job.data.frames.index)), 5):
        frames = job.data.frames.images(rows)
        expected = plain.eval()(as_images(torch.from_numpy(frames))).softmax(dim=1)
        gap = max(gap, float((segmenter.probabilities(frames).cpu() - expected).abs().mean()))
    if not gap <= _PROBABILITY_TOLERANCE:
        raise AssertionError(f"probabilities differ by {gap:.1e}")
    if segmenter.mode.captured and not segmenter.is_replayed:
        raise Slow("it is right, but its batches could not be replayed as a CUDA graph")
    return f"probabilities differ by {gap:.1e}"


def _weights(module: nn.Module) -> Tensor:
    return torch.cat([weight.detach().cpu().flatten() for weight in module.parameters()])


def _eager_draws() -> contextlib.AbstractContextManager[None]:
    from torch._inductor import config

    patch: contextlib.AbstractContextManager[None] = config.patch(fallback_random=True)
    return patch
