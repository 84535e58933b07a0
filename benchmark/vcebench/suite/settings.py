"""The `train:` section of a suite."""

from typing import Literal

from pydantic import BaseModel, Field

from vcebench.plugin.options import STRICT
from vcebench.suite.schema import Many, WrittenChoice

Precision = Literal["float32", "bfloat16", "float16"]
SPEED_ONLY = {"compile", "capture"}
"""Settings that a machine may choose, since they do not make it another training."""


class Recipe(BaseModel):
    """What may differ from model to model. The defaults are the paper's."""

    model_config = STRICT

    optimiser: Literal["auto", "sgd", "adamw"] = "auto"
    lr: float = Field(default=0.01, gt=0)
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: float = Field(default=1e-4, ge=0)
    adamw_lr: float = Field(default=1e-3, gt=0)
    pretrained_lr: float = Field(default=2e-5, ge=0)
    schedule: Literal["auto", "poly", "cosine", "constant"] = "auto"
    warm_up: float = Field(default=0.0, ge=0, lt=1)
    loss: WrittenChoice | None = None
    flips: bool = True
    rotation: float = Field(default=20.0, ge=0, le=180)
    zoom: float = Field(default=1.0, ge=1, le=4)
    colour: float = Field(default=0.0, ge=0, lt=1)
    augmentations: Many[WrittenChoice] = []


class TrainSettings(Recipe):
    """A recipe, and what every row of a leaderboard shares."""

    steps: int = Field(default=3000, ge=1, le=10_000_000)
    size: int = Field(default=336, ge=8, le=2048)
    labelled_batch: int = Field(default=8, ge=1, le=1024)
    unlabelled_batch: int = Field(default=8, ge=1, le=1024)
    validations: int = Field(default=0, ge=0, le=100)
    precision: Literal["auto"] | Precision = "auto"
    compile: Literal["auto"] | bool = "auto"
    capture: bool = True
