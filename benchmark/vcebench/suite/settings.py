"""The `train:` section of a suite."""

from typing import Literal

from pydantic import BaseModel, Field

from vcebench.options import STRICT

Precision = Literal["float32", "bfloat16", "float16"]


class Recipe(BaseModel):
    """What may differ from model to model. The defaults are the paper's."""

    model_config = STRICT

    optimiser: Literal["auto", "sgd", "adamw"] = "auto"
    lr: float = Field(0.01, gt=0)
    momentum: float = Field(0.9, ge=0, lt=1)
    weight_decay: float = Field(1e-4, ge=0)
    adamw_lr: float = Field(1e-3, gt=0)
    pretrained_lr: float = Field(2e-5, ge=0)
    flips: bool = True
    rotation: float = Field(20.0, ge=0, le=180)
    zoom: float = Field(1.0, ge=1, le=4)
    colour: float = Field(0.0, ge=0, lt=1)


class TrainSettings(Recipe):
    """A recipe, and what every row of a leaderboard shares."""

    steps: int = Field(3000, ge=1, le=10_000_000)
    size: int = Field(336, ge=8, le=2048)
    labelled_batch: int = Field(8, ge=1, le=1024)
    unlabelled_batch: int = Field(8, ge=1, le=1024)
    precision: Literal["auto"] | Precision = "auto"
    compile: Literal["auto"] | bool = "auto"
    capture: bool = True
