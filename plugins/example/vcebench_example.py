from torch import nn

import vcebench


def build(in_channels: int, classes: int, width: int = 16, depth: int = 4) -> nn.Module:
    """A stack of dilated convolutions."""
    layers: list[nn.Module] = []
    for level in range(depth):
        conv = nn.Conv2d(width if level else in_channels, width, 3, 1, 2**level, 2**level)
        layers += [conv, nn.BatchNorm2d(width), nn.ReLU()]
    return nn.Sequential(*layers, nn.Conv2d(width, classes, 1))


@vcebench.hookimpl
def vcebench_models() -> list[vcebench.ModelSpec]:
    return [vcebench.ModelSpec("dilated", build, capturable=True)]
