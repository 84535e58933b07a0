"""A trained cell, or an ensemble of them, ready for new frames."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load
from torch import Tensor

from vcebench.devices import find_devices
from vcebench.errors import InputError
from vcebench.files import PathLike
from vcebench.inference.prefetch import batches_ahead
from vcebench.media.images import Pixels, read_frame, resize_frame
from vcebench.plugin.options import as_stored, map_paths
from vcebench.plugin.registry import Plugin, Registry
from vcebench.plugin.specs import ModelSpec, Spec
from vcebench.scoring.probe import still_answers
from vcebench.scoring.segment import Segmenter, mask_at
from vcebench.store.evaluations import EvaluationFolder
from vcebench.store.reading import Damaged
from vcebench.store.records import PluginUse
from vcebench.store.trainings import WEIGHTS
from vcebench.suite.crop import Crop
from vcebench.suite.settings import TrainSettings
from vcebench.training.building import build_network
from vcebench.training.modes import Mode, scoring_precision

T = TypeVar("T")
_RESIZING_THREADS = 8  # A GPU segments a frame sooner than one core resizes it.


@dataclass(frozen=True)
class Predictor:
    """A trained model or an ensemble, from `load_model`. Call it on an image to get its mask."""

    members: list[Segmenter]
    size: int
    classes: list[str]
    """Background first."""
    crop: Crop | None = None

    @property
    def device(self) -> str:
        """Such as `cpu` or `cuda:0`."""
        return self.members[0].mode.device

    def __call__(self, image: PathLike | NDArray[Any]) -> Pixels:
        """The class indices of one file or RGB array, at its own size."""
        return next(self.masks([image]))

    def masks(self, images: Iterable[PathLike | NDArray[Any]]) -> Iterator[Pixels]:
        """A mask per image, in order. Reading goes on while the network works."""
        frames = (read_frame(i if isinstance(i, np.ndarray) else Path(i)) for i in images)
        for _, _, mask in self.tagged_masks((None, frame) for frame in frames):
            yield mask

    def tagged_masks(
        self, frames: Iterable[tuple[T, Pixels]]
    ) -> Iterator[tuple[T, Pixels, Pixels]]:
        """For each tag and RGB frame, both again with the frame's mask."""
        for batch, probabilities in self.batches(frames):
            for (tag, frame), own in zip(batch, probabilities, strict=True):
                yield tag, frame, mask_at(own, frame.shape[0], frame.shape[1], self.crop)

    def batches(
        self, frames: Iterable[tuple[T, Pixels]]
    ) -> Iterator[tuple[list[tuple[T, Pixels]], Tensor]]:
        """Tagged frames, with their probabilities as the network sees them: cropped and resized."""
        with ThreadPoolExecutor(_RESIZING_THREADS) as pool:
            resized = ((pair, pool.submit(self._input, pair[1])) for pair in frames)
            for batch in batches_ahead(resized, self.members[0].batch):
                pixels = [small.result() for _, small in batch]
                each = [member.probabilities(pixels) for member in self.members]
                mean = torch.stack(each).mean(dim=0) if len(each) > 1 else each[0]
                yield [tagged for tagged, _ in batch], mean

    def _input(self, frame: Pixels) -> Pixels:
        return resize_frame(self.crop.cut(frame) if self.crop else frame, self.size)


def load_model(
    *cells: PathLike, device: str | None = None, plugins: Iterable[PathLike | Spec] = ()
) -> Predictor:
    """Load one cell's folder, or several as an ensemble that averages probabilities.

    No code from a folder is run. A model from a plugin file or a spec needs that in `plugins`.
    """
    registry, chosen = Registry(plugins), find_devices(device)[0]
    loaded = [_load(EvaluationFolder(Path(cell).expanduser()), registry, chosen) for cell in cells]
    if len({(one.size, one.crop, *one.classes) for one in loaded}) != 1:
        raise InputError("Name at least one cell. An ensemble's must share size, crop and classes.")
    return replace(loaded[0], members=[one.members[0] for one in loaded])


def _load(folder: EvaluationFolder, registry: Registry, device: str) -> Predictor:
    if not folder.path.is_dir():
        raise InputError(f"{folder.path}: there is no such folder.")
    record = folder.record()
    if record.status != "ok" or not (record.settings and (how := record.environment)):
        raise InputError(
            f"{folder.path}: is not a finished cell. See the 'cell' column of results.csv."
        )
    advice = "Restore it from a copy, or delete it and run the suite again."
    weights, model = folder.read(WEIGHTS, record, fix=advice), record.settings.model
    try:
        if ("model", model.name) not in registry.plugins:
            raise InputError(
                f"it needs the model '{model.name}' from {model.origin}. "
                "Install that, or pass its file with --plugin, or its spec in `plugins`."
            )
        plugin = registry.find(ModelSpec, model.name)
        network = build_network(plugin, _options(plugin, model, folder), len(record.classes))
        network.model.load_state_dict(load(weights))
        trained_at = TrainSettings(size=record.settings.train["size"]).size
        is_edited = record.answer and plugin.source not in record.causes.values()
        if is_edited and not still_answers(network, trained_at, record.answer):
            raise InputError(
                f"the code of '{model.name}' has been edited, and now computes something else from "
                "these weights. Pass the code that trained them, or run the suite again."
            )
        scoring = record.settings.scoring
        size = TrainSettings(size=scoring.size or trained_at).size
        precision = scoring_precision(how.precision, device)
        replays = device != "cpu" and plugin.spec.capturable and record.settings.train["capture"]
        mode = Mode(device, precision, how.channels_last, captured=replays)
    except SafetensorError as error:
        raise Damaged(folder.path / WEIGHTS, advice) from error
    except (KeyError, TypeError, ValueError, RuntimeError, OSError) as error:
        raise InputError(f"{folder.path}: cannot be loaded: {str(error)[:400]}") from error
    segmenter = Segmenter(mode.place(network).eval(), mode, size, scoring.flips)
    return Predictor([segmenter], size, record.classes, record.settings.crop)


def _options(
    plugin: Plugin[ModelSpec], model: PluginUse, folder: EvaluationFolder
) -> dict[str, Any]:
    """The stored weights replace any pretrained ones, so those are neither fetched nor missed."""

    def kept(path: Path) -> Path:
        copy = folder.kept_file(model.files.get(str(path), ""), path)
        return copy if copy.is_file() else path

    options = dict(model.options)
    for key, value in plugin.arguments(model.options).items():
        if key == "pretrained" and value is True:
            options[key] = False
        elif key in options:
            found = map_paths(value, kept, lambda text: text in model.files)
            is_gone = isinstance(found, Path) and not found.exists()
            is_optional = plugin.options.model_fields[key].default is None
            options |= as_stored([(key, None if is_gone and is_optional else found)])
    if "checkpoint" in options and model.options.get("pretrained") is True:
        optional = plugin.options.model_fields["checkpoint"].default is None
        options["checkpoint"] = None if optional else options["checkpoint"]
    return options
