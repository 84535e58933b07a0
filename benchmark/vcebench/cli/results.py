"""`report`, `score`, `add` and `drop`."""

import math
from pathlib import Path
from typing import Annotated

import typer

import vcebench
from vcebench.cli.arguments import Json, Overwrite, parse_pairs, print_json, yaml_value

app = typer.Typer()
Threshold = Annotated[
    float | None, typer.Option(help="Cut predictions at this share of their full scale.")
]


@app.command()
def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Runs to combine.")],
    format: Annotated[
        str | None,
        typer.Option(metavar="md|html|latex|csv", help="Default: by the suffix of --out."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: stdout.")] = None,
    baseline: Annotated[
        str | None, typer.Option(help="A strategy, or model=...,strategy=...,budget=...")
    ] = None,
    overlays: Annotated[bool, typer.Option("--overlays", help="Include frames.")] = False,
    ids: Annotated[bool, typer.Option("--ids", help="Include group and frame ids.")] = False,
    every: Annotated[bool, typer.Option("--all", help="Show earlier leaderboards too.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Make a report from stored results."""
    wanted = parse_pairs(baseline) if baseline and "=" in baseline else baseline
    text = vcebench.report(
        *folders,
        format=format,
        out=out,
        baseline=wanted,
        overlays=overlays,
        ids=ids,
        all=every,
        overwrite=overwrite,
    )
    if out is None:
        print(text, end="")


@app.command()
def score(
    predictions: Annotated[Path, typer.Argument(exists=True)],
    truth: Annotated[Path, typer.Argument(exists=True)],
    classes: Annotated[
        str | None, typer.Option(help="For several classes, as in '{blood: 1, clot: 2}'.")
    ] = None,
    threshold: Threshold = None,
    only_predicted: Annotated[
        bool, typer.Option("--only-predicted", help="Skip true masks that have no prediction.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Score a folder of predicted masks against the true ones."""
    values = yaml_value(classes, "--classes") if classes else None
    scores = vcebench.score(
        predictions, truth, classes=values, threshold=threshold, only_predicted=only_predicted
    )
    if as_json:
        print_json(scores)
    else:
        for name, value in scores.items():
            print(f"{name:18}{'undefined' if math.isnan(value) else round(value, 4)}")


@app.command()
def add(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A finished run.")],
    masks: Annotated[Path, typer.Argument(exists=True, help="A mask per scored frame.")],
    label: Annotated[str, typer.Option(help="The row's name.")],
    budget: str | None = None,
    seed: int | None = None,
    fold: int | None = None,
    dataset: str | None = None,
    threshold: Threshold = None,
) -> None:
    """Enter another tool's masks in a run's leaderboard."""
    vcebench.add_predictions(
        folder,
        masks,
        label=label,
        budget=budget,
        seed=seed,
        fold=fold,
        dataset=dataset,
        threshold=threshold,
    )
    print(vcebench.report(folder), end="")


@app.command()
def drop(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    leaderboard: Annotated[str, typer.Argument(help="Its name, as `report DIR --all` gives it.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Delete a leaderboard, and the results that no other one needs."""
    from vcebench.messages import printable

    for name in vcebench.drop(folder, leaderboard, dry_run=dry_run):
        print(printable(f"{'Would delete' if dry_run else 'Deleted'} {folder / name}"))
