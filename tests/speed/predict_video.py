"""Frames a second on a video: predict_video.py vcebench|plain|decode CELL VIDEO DEVICE OUT"""

import sys
from pathlib import Path

import torch

import vcebench
from timing import seconds
from vcebench.training.modes import Mode, tune_process


def main(side, cell, path, device, out):
    model, video = vcebench.load_model(cell, device=device), vcebench.Video(Path(path))

    @torch.no_grad()
    def plain():
        network = Mode(device, channels_last=False).place(model.members[0].network)
        for _, frame in video:
            images = torch.from_numpy(frame).to(device).permute(2, 0, 1)[None] / 255
            network(images).argmax(dim=1).float().mean().item()

    def own():
        tune_process(device)
        vcebench.predict(model, path, out)

    action = {"vcebench": own, "plain": plain, "decode": lambda: sum(1 for _ in video)}[side]
    print(video.count() / seconds(action))


if __name__ == "__main__":
    main(*sys.argv[1:])
