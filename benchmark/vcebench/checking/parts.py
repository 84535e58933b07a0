"""Checks of a job's loss and augmentations. Each raises, with the reason, if they fall short."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from vcebench.errors import InputError
from vcebench.media.classes import IGNORE
from vcebench.training.augment import as_images
from vcebench.training.modes import Mode
from vcebench.training.parts import further_augmented
from vcebench.training.seeding import reseed
from vcebench.training.timing import steps_by_phase
from vcebench.training.trainer import Job, Trainer

_DRAWS = 8


def rewards_the_truth(job: Job) -> None:
    """Catches a wrong sign, such as Dice in place of 1 - Dice."""
    masks, classes = _masks(job), len(job.data.frames.classes)
    right, wrong = (
        4.0 * functional.one_hot(labels, classes).movedim(3, 1)
        for labels in (masks, (masks + 1) % classes)
    )
    if not _loss_and_gradient(job, right, masks)[0] < _loss_and_gradient(job, wrong, masks)[0]:
        raise AssertionError("it is no lower for the right prediction than for a wrong one")


def survives_empty_masks(job: Job) -> None:
    """Batches with no foreground, or no pixel that counts, do come up."""
    for value, name in ((0, "foreground"), (IGNORE, "pixel that is not ignored")):
        found = _loss_and_gradient(job, _logits(job), torch.full_like(_masks(job), value))
        if not all(part.isfinite().all() for part in found):
            raise AssertionError(f"it or its gradient is not finite for a batch with no {name}")


def leaves_out_ignored_pixels(job: Job) -> None:
    """What is predicted for them must not matter."""
    masks, logits = _masks(job), _logits(job)
    masks[:, ::2] = IGNORE
    changed = torch.where(masks[:, None] == IGNORE, -logits, logits)
    (loss, gradient), (other, _) = (_loss_and_gradient(job, x, masks) for x in (logits, changed))
    if not torch.allclose(loss, other) or gradient[:, :, ::2].abs().max() > 1e-9:
        raise InputError("the loss says handles_ignore=True, but ignored pixels change it.")


def keeps_frames_valid(job: Job, device: str = "cpu") -> None:
    """Scoring sees plain frames, so training on normalised ones would silently go wrong."""
    for images, masks in _augmented(job, device):
        if not -0.5 <= images.min() <= images.max() <= 1.5:
            raise InputError(
                "an augmentation must leave images in [0, 1]. The model normalises them."
            )
        if not set(masks.unique().tolist()) <= {*range(len(job.data.frames.classes)), IGNORE}:
            raise InputError("an augmentation made new classes. Move masks by nearest neighbour.")


def is_pure(job: Job, device: str = "cpu") -> None:
    """A resumed run starts at another step, with a newly built augmentation."""
    backwards = _augmented(job, device, reversed(range(_DRAWS)))[::-1]
    for first, second in zip(_augmented(job, device), backwards, strict=True):
        if not all(map(torch.equal, first, second)):
            raise InputError(
                "an augmentation does not depend on the seed and step alone. Draw from the global "
                "generator of torch, random or numpy.random, or seed its own from one at each call."
            )


def require_sound_parts(job: Job, has_further_outputs: bool, device: str) -> None:
    """Before a run: refuse whatever would go wrong without an error."""
    if job.build_augmentations:
        keeps_frames_valid(job, device)
        is_pure(job, device)
    if job.build_loss:
        _takes_every_class(job)
        leaves_out_ignored_pixels(job)
    if job.build_loss or has_further_outputs:
        trainer = Trainer(job, Mode(device, channels_last=False))
        for first, *_ in steps_by_phase(trainer):
            trainer.take_step(first)
        if reason := trainer.step.supervision.unreached():
            raise InputError(reason)


def _takes_every_class(job: Job) -> None:
    logits, masks = _logits(job), _masks(job)
    try:
        _loss_and_gradient(job, logits, masks)
    except Exception as error:
        _loss_and_gradient(job, logits.detach()[:, :2], masks.clamp(max=1))  # Or it is a fault.
        raise InputError(
            f"train.loss takes two classes, and the data has {logits.shape[1]}."
        ) from error


def _masks(job: Job) -> Tensor:
    return torch.from_numpy(job.data.frames.masks(job.data.labelled[:4])).long()


def _logits(job: Job) -> Tensor:
    frames, *sides = _masks(job).shape
    shape = frames, len(job.data.frames.classes), *sides
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def _loss_and_gradient(job: Job, logits: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    assert job.build_loss
    reseed("cpu", "loss", job.seed)
    loss = job.build_loss()(logits.requires_grad_(), masks)
    return loss, torch.autograd.grad(loss, logits)[0]


def _augmented(
    job: Job, device: str, steps: Iterable[int] = range(_DRAWS)
) -> list[tuple[Tensor, Tensor]]:
    augmentations, found = job.new_augmentations().to(device), []
    images = as_images(torch.from_numpy(job.data.frames.images(job.data.labelled[:4])))
    masks = _masks(job)
    masks[:, : job.train.size // 4] = IGNORE
    for step in steps:
        reseed(device, "step", job.seed, step)
        given = images.to(device, copy=True), masks.to(device, copy=True)
        (changed,), moved = further_augmented(list(augmentations), given[:1], given[1])
        found.append((changed, moved))
    return found
