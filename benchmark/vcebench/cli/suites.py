"""`run` and `split`."""

from pathlib import Path
from typing import Annotated

import typer

import vcebench
from vcebench.cli.arguments import (
    Device,
    Overrides,
    Slurm,
    Suite,
    Workers,
    finish_run,
    parse_overrides,
    parse_pairs,
)

app = typer.Typer()


@app.command()
def run(
    suite: Suite,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: runs/NAME.")] = None,
    overrides: Overrides = None,
    device: Device = None,
    workers: Workers = None,
    slurm: Slurm = None,
    board: Annotated[
        str | None, typer.Option(help="A published board: skip its cells, and rank with them.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan; train nothing.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Retrain cached cells too.")] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete results that no finished leaderboard needs.")
    ] = False,
    checkpoint_seconds: Annotated[
        float, typer.Option(min=0, help="Time between checkpoints.")
    ] = 60,
    debug: Annotated[
        bool, typer.Option("--debug", help="Train one cell in this process, for a debugger.")
    ] = False,
) -> None:
    """Train a suite's missing cells, and print its leaderboard."""
    changes = parse_overrides(overrides)
    if dry_run:
        here = slurm is None  # A login node's speed says nothing of the cluster's.
        plan = vcebench.plan(
            suite,
            out,
            overrides=changes,
            device=device if here else "cpu",
            workers=workers if here else None,
            force=force,
            prune=prune,
            timed=here,
            board=board,
        )
        from vcebench.cli.plans import print_plan

        print_plan(plan)
        return
    results = vcebench.run(
        suite,
        out,
        overrides=changes,
        device=device,
        workers=workers,
        slurm=None if slurm is None else parse_pairs(slurm),
        force=force,
        prune=prune,
        checkpoint_seconds=checkpoint_seconds,
        debug=debug,
        board=board,
    )
    finish_run(results, board)


@app.command()
def split(suite: Suite, overrides: Overrides = None) -> None:
    """Print each cell's frame ids as CSV, for another tool."""
    from vcebench.sheets import csv_text

    ids = vcebench.split_ids(suite, overrides=parse_overrides(overrides))
    print(csv_text(list(ids), ids.to_dict("records")), end="")
