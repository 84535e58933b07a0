"""`predict` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

import vcebench
from vcebench.cli.arguments import Device, Overwrite, PluginFiles
from vcebench.errors import InputError

app = typer.Typer()


@app.command()
def predict(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="CELL_DIR... INPUT", help="Cells, then an image, folder or video."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR")],
    overlays: Annotated[
        bool, typer.Option("--overlays", help="Also draw each mask on its image.")
    ] = False,
    min_share: Annotated[
        float,
        typer.Option(min=0, max=1, help="Foreground share that makes a video frame positive."),
    ] = 0.005,
    max_gap: Annotated[
        int, typer.Option(min=0, help="Negative frames that an event may span.")
    ] = 5,
    device: Device = None,
    plugins: PluginFiles = None,
    overwrite: Overwrite = False,
) -> None:
    """Segment images, or make a video's bleeding timeline."""
    from vcebench.messages import counted, say
    from vcebench.training.modes import tune_process

    *cells, source = paths
    if not cells:
        raise InputError("Name a cell's folder, and then the input.")
    model = vcebench.load_model(*cells, device=device, plugins=plugins or [])
    tune_process(model.device)
    done = vcebench.predict(
        model,
        source,
        out,
        overlays=overlays,
        min_share=min_share,
        max_gap=max_gap,
        overwrite=overwrite,
    )
    for problem in done.problems:
        say(problem, style="red")
    if done.events is None:
        print(f"{counted(done.frames, 'mask')} in {out / 'masks'}")
    else:
        print(f"{counted(done.events, 'event')} in {done.frames} frames. See {out / 'events.csv'}")
    raise typer.Exit(int(bool(done.problems)))


@app.command()
def export(
    cell: Annotated[Path, typer.Argument(metavar="CELL_DIR")],
    out: Annotated[Path, typer.Option(metavar="FILE.onnx")],
    plugins: PluginFiles = None,
    overwrite: Overwrite = False,
) -> None:
    """Export a cell's model to ONNX, and check it against torch."""
    difference = vcebench.export(cell, out, plugins=plugins or [], overwrite=overwrite)
    print(f"{out}: logits within {difference:.1e} of torch's")
