"""Drawing LabelMe's shapes, pixel for pixel as its own export does."""

import base64
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

import vcebench
from vcebench_plugins.datasets._annotations import checked_points, label_key

LINE_WIDTH = 10
POINT_RADIUS = 5
_FEWEST_POINTS = {
    **dict.fromkeys(["polygon", "oriented_rectangle"], 3),
    **dict.fromkeys(["rectangle", "circle", "line", "linestrip", "mask"], 2),
    **dict.fromkeys(["point", "points"], 1),
}


def draw_shapes(
    shapes: list[dict[str, Any]], width: int, height: int, indices: Mapping[str, int], file: Path
) -> NDArray[np.uint8]:
    """Later shapes cover earlier ones."""
    vcebench.check_size(width, height)
    canvas = Image.new("L", (width, height))
    draw = ImageDraw.Draw(canvas)
    for shape in shapes:
        kind = label_key(shape.get("shape_type") or "polygon")
        if (index := indices.get(label_key(shape["label"]))) is None:
            continue
        points = checked_points(shape["points"], width, height)
        if kind not in _FEWEST_POINTS:
            raise ValueError(f"'{kind}' is not one of LabelMe's shapes.")
        if len(points) < _FEWEST_POINTS[kind]:
            raise ValueError(f"a {kind} has only {len(points)} points. Redraw or delete it.")
        corners = [*points.min(axis=0), *points.max(axis=0)]
        if kind == "rectangle":
            draw.rectangle(corners, index, index)
        elif kind == "circle":
            _disc(draw, points[0], math.dist(points[0], points[1]), index)
        elif kind in ("point", "points"):
            for point in points:
                _disc(draw, point, POINT_RADIUS, index)
        elif kind in ("line", "linestrip"):
            draw.line(points.ravel().tolist(), index, LINE_WIDTH)
        elif kind == "mask":
            stencil = vcebench.read_frame(file, base64.b64decode(shape["mask"])).any(axis=2)
            canvas.paste(index, (int(corners[0]), int(corners[1])), Image.fromarray(stencil))
        else:
            draw.polygon(points.ravel().tolist(), index, index)
    return np.asarray(canvas)


def _disc(draw: ImageDraw.ImageDraw, centre: NDArray[Any], radius: float, index: int) -> None:
    draw.ellipse([*(centre - radius), *(centre + radius)], index, index)
