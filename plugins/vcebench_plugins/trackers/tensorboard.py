"""TensorBoard, with the `tensorboard` extra."""

import json
import textwrap
from collections.abc import Mapping
from typing import Any

import vcebench


class TensorBoard(vcebench.Tracker):
    """Writes events for `tensorboard --logdir RUN/tensorboard`."""

    def __init__(self) -> None:
        self.library = vcebench.require_extra("tensorboardX", "tensorboard")
        self.step = 0

    def start(self, cell: vcebench.TrackedCell) -> None:
        self.writer = self.library.SummaryWriter(
            str(cell.out / "tensorboard" / cell.name), flush_secs=5
        )
        # Indented, since TensorBoard reads text as Markdown.
        text = textwrap.indent(
            f"{cell.label}\n{json.dumps(dict(cell.settings), indent=1)}", " " * 4
        )
        self.writer.add_text("cell", text)

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        self.step = step
        for name, value in values.items():
            self.writer.add_scalar(name, value, step)

    def pictures(self, step: int, pictures: Mapping[str, Any]) -> None:
        for name, picture in pictures.items():
            self.writer.add_image(name.replace(" ", "/"), picture, step, dataformats="HWC")

    def end(self, status: str, scores: Mapping[str, float]) -> None:
        self.scalars(self.step, {f"scores/{name}": value for name, value in scores.items()})
        self.writer.close()


@vcebench.hookimpl
def vcebench_trackers() -> list[vcebench.TrackerSpec]:
    return [vcebench.TrackerSpec("tensorboard", TensorBoard)]
