"""The margins that are cut from a dataset's frames before they are resized."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, Field, model_validator

from vcebench.errors import InputError
from vcebench.plugin.options import STRICT


def _share_or_pixels(margin: float) -> float:
    if margin > 1 and not margin.is_integer():
        raise ValueError("Write a share below 1, or whole pixels")
    return margin


Margin = Annotated[float, Field(ge=0), AfterValidator(_share_or_pixels)]


class Crop(BaseModel):
    """A margin below 1 is a share of the frame's side, and any other is in pixels."""

    model_config = STRICT | {"defer_build": True}

    top: Margin = 0
    bottom: Margin = 0
    left: Margin = 0
    right: Margin = 0

    @model_validator(mode="before")
    @classmethod
    def _all_round(cls, written: object) -> object:
        if isinstance(written, bool) or not isinstance(written, dict | int | float | cls):
            raise ValueError("Write one margin, as in 0.1, or {top: 40, left: 0.1}")
        is_one = isinstance(written, int | float)
        return dict.fromkeys(cls.model_fields, written) if is_one else written

    @model_validator(mode="after")
    def _leaves_something(self) -> Self:
        for pair in ((self.top, self.bottom), (self.left, self.right)):
            if max(pair) < 1 <= sum(pair):
                raise ValueError("That leaves nothing, since a margin is cut from each side")
        return self

    def box(self, height: int, width: int) -> tuple[slice, slice]:
        """The rows and the columns that are kept."""
        rows, columns = _kept(self.top, self.bottom, height), _kept(self.left, self.right, width)
        if rows.start >= rows.stop or columns.start >= columns.stop:
            raise InputError(f"the crop leaves nothing of {width} x {height} pixels. Cut less.")
        return rows, columns

    def cut(self, pixels: NDArray[Any]) -> NDArray[Any]:
        return pixels[self.box(*pixels.shape[:2])]

    def padded(self, part: NDArray[Any], height: int, width: int) -> NDArray[Any]:
        """Undo `cut`, with zeros in the margins."""
        whole = np.zeros((height, width, *part.shape[2:]), part.dtype)
        whole[self.box(height, width)] = part
        return whole

    def __str__(self) -> str:
        sides = {side: f"{100 * m:g}%" if m < 1 else f"{m:g} px" for side, m in self if m}
        if len(sides) == 4 and len(set(sides.values())) == 1:
            return f"{sides['top']} from each side"
        return ", ".join(f"{margin} from the {side}" for side, margin in sides.items())


def _kept(before: float, after: float, side: int) -> slice:
    start, end = (round(margin * side if margin < 1 else margin) for margin in (before, after))
    return slice(start, side - end)
