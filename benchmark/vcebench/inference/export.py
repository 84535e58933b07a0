"""Exporting a cell's model to ONNX."""

import logging
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch

from vcebench.errors import InputError, RunStopped, first_line, require_extra
from vcebench.files import PathLike
from vcebench.inference.predictor import load_model
from vcebench.plugin.specs import Spec
from vcebench.training.modes import Mode
from vcebench.user_files import OutputFolder

_TOLERANCE = 1e-3
# Pooling indices can flip between two near-equal values, which moves a few pixels' logits a lot.
_SHARE_CHECKED = 0.99


def export(
    cell: PathLike,
    out: PathLike,
    *,
    plugins: Iterable[PathLike | Spec] = (),
    overwrite: bool = False,
) -> float:
    """Write a model from float32 N x 3 x size x size RGB in [0, 1] to logits, for any N.

    It is written only if onnxruntime agrees with torch. Returns how far apart their logits are.
    A file that vcebench did not write, or that has changed since, is kept unless `overwrite`.
    """
    if Path(out).suffix != ".onnx":
        raise InputError(f"--out {out}: the name must end in .onnx.")
    outputs = OutputFolder(Path(out).parent, overwrite)
    outputs.check([Path(out).name])
    runtime, _ = (require_extra(name, "onnx") for name in ("onnxruntime", "onnxscript"))
    model = load_model(cell, device="cpu", plugins=plugins)
    network = Mode("cpu", channels_last=False).place(model.members[0].network)
    generator = torch.Generator().manual_seed(0)
    images = torch.rand(3, 3, model.size, model.size, generator=generator)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                network,
                (images[:2],),
                input_names=["images"],
                output_names=["logits"],
                dynamic_shapes=({0: torch.export.Dim("batch")},),
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = first_line(error.__cause__ or error)
        raise RunStopped(f"torch cannot export this model to ONNX: {reason}") from error
    assert program is not None
    program.model.metadata_props["classes"] = ",".join(model.classes)
    program.model.metadata_props["flips"] = str(model.members[0].flips).lower()
    if model.crop:
        program.model.metadata_props["crop"] = model.crop.model_dump_json()
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with this machine's paths.
    content = program.model_proto.SerializeToString()
    session = runtime.InferenceSession(content, providers=["CPUExecutionProvider"])
    difference = 0.0
    for batch in (images, images[:1]):
        with torch.no_grad():
            expected = network(batch).numpy()
        (found,) = session.run(None, {"images": batch.numpy()})
        difference = float(
            np.maximum(difference, np.quantile(abs(found - expected), _SHARE_CHECKED))
        )
        if not difference <= _TOLERANCE * max(1, abs(expected).max()):
            raise RunStopped(
                f"The export differs from torch by {difference:.2g}, so it was not written."
            )
    outputs.write(Path(out).name, content)
    return difference
