"""`publish`, `compare` and `verify`."""

from pathlib import Path
from typing import Annotated

import typer

import vcebench
from vcebench.cli.arguments import (
    Device,
    Overrides,
    Overwrite,
    PluginFiles,
    Slurm,
    Workers,
    finish_run,
    parse_overrides,
    parse_pairs,
    yaml_value,
)

app = typer.Typer()
Board = Annotated[str, typer.Argument(help="A published folder, or a shipped board such as quick.")]
Entries = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A name, or '{name: NAME, OPTION: VALUE}'. Repeatable."),
]


@app.command()
def publish(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run, or another board.")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="The board to make, or add to.")],
    overwrite: Overwrite = False,
) -> None:
    """Write a run's leaderboard as a small record that others can build on."""
    from vcebench.messages import counted, printable

    added = vcebench.publish(folder, out, overwrite=overwrite)
    print(printable(f"Added {counted(added, 'cell')} to {out}"))


@app.command()
def compare(
    board: Board,
    model: Entries = None,
    strategy: Entries = None,
    plugins: PluginFiles = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: runs/BOARD-compare.")
    ] = None,
    overrides: Overrides = None,
    device: Device = None,
    workers: Workers = None,
    slurm: Slurm = None,
) -> None:
    """Train only your model or strategy under a board's settings, and print it in that table."""
    models, strategies = (
        [yaml_value(text, option) if text.startswith("{") else text for text in given or []]
        for option, given in (("--model", model), ("--strategy", strategy))
    )
    results = vcebench.compare(
        board,
        out,
        models=models,
        strategies=strategies,
        plugins=plugins or (),
        overrides=parse_overrides(overrides),
        device=device,
        workers=workers,
        slurm=None if slurm is None else parse_pairs(slurm),
    )
    finish_run(results, board)


@app.command()
def verify(
    board: Board,
    model: str | None = None,
    strategy: str | None = None,
    budget: str | None = None,
    seed: Annotated[int | None, typer.Option(help="Default: the row's first.")] = None,
    dataset: str | None = None,
    variant: str | None = None,
    plugins: PluginFiles = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: runs/BOARD-verify.")
    ] = None,
    overrides: Overrides = None,
    device: Device = None,
) -> None:
    """Train a published cell again, and say whether it agrees within the seeds' spread."""
    from vcebench.messages import printable

    agreement = vcebench.verify(
        board,
        out,
        dataset=dataset,
        model=model,
        strategy=strategy,
        variant=variant,
        budget=budget,
        seed=seed,
        plugins=plugins or (),
        overrides=parse_overrides(overrides),
        device=device,
    )
    print(printable(str(agreement)))
    raise typer.Exit(int(not agreement.agrees))
