"""Time a conventional script: step_baseline.py plain|tuned MODEL STRATEGY DEVICE FOLDER

Plain is float32, with a 4-worker DataLoader that augments on the CPU, and reads the loss at every
step. Tuned adds autocast, channels-last, torch.compile, a fused optimiser, a foreach EMA, pinned
memory and a worker per core, and reads nothing back. Both use vcebench's own network modules.
"""

import copy
import os
import random
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader, RandomSampler

import vcebench
from turns import serve
from vcebench.plugin.registry import Registry
from vcebench.training.building import build_network
from vcebench.training.modes import Mode, best_precision


class Frames(torch.utils.data.Dataset):
    def __init__(self, folder):
        self.pairs = [
            (path, folder / "masks" / path.name) for path in (folder / "images").iterdir()
        ]

    def __len__(self):
        return len(self.pairs)

    def __getitem__(self, index):
        angle, flip = 90 * random.randrange(4) + random.uniform(-20, 20), random.random() < 0.5
        image, mask = (Image.open(path) for path in self.pairs[index])
        pair = image.rotate(angle, Image.Resampling.BILINEAR), mask.rotate(angle)
        image, mask = (np.array(part)[:, ::-1].copy() if flip else np.array(part) for part in pair)
        return torch.from_numpy(image).permute(2, 0, 1) / 255, torch.from_numpy(mask).long()


def main(side, model, strategy, device, folder):
    tuned, on_gpu = side == "tuned", device.startswith("cuda")
    torch.backends.cudnn.benchmark = True
    mode = Mode(device, best_precision(device)) if tuned else Mode(device, channels_last=False)
    plugin = Registry().find(vcebench.ModelSpec, model)
    student = mode.place(build_network(plugin, {}, 2))
    teacher = copy.deepcopy(student).requires_grad_(False)
    optimiser = torch.optim.SGD(
        student.parameters(), 0.01, 0.9, weight_decay=1e-4, fused=tuned or None
    )
    frames, semi = Frames(folder), strategy == "mean-teacher"
    sampler = RandomSampler(frames, replacement=True, num_samples=10**6)
    workers = os.cpu_count() if tuned else 4
    batches = iter(
        DataLoader(
            frames, 8 + 8 * semi, sampler=sampler, num_workers=workers, pin_memory=tuned and on_gpu
        )
    )

    def loss_of(images, masks):
        with mode.autocast():
            if not semi:
                return vcebench.supervised_loss(student(images), masks)
            with torch.no_grad():
                target = teacher(vcebench.add_noise(images[8:])).softmax(dim=1)
            logits = student(torch.cat([images[:8], vcebench.add_noise(images[8:])]))
            consistency = (logits[8:].softmax(dim=1) - target).square().mean()
            return vcebench.supervised_loss(logits[:8], masks) + 0.1 * consistency

    forward = torch.compile(loss_of) if tuned else loss_of
    own, followed = (
        [t for t in net.state_dict().values() if t.is_floating_point()]
        for net in (teacher, student)
    )

    def step():
        images, masks = next(batches)
        loss = forward(
            images.to(device, non_blocking=tuned), masks[:8].to(device, non_blocking=tuned)
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if semi and tuned:
            torch._foreach_lerp_(own, followed, 0.01)
        elif semi:
            for average, weight in zip(own, followed, strict=True):
                average.mul_(0.99).add_(weight, alpha=0.01)
        if not tuned:
            loss.item()

    serve(step, device)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:5], Path(sys.argv[5]))
