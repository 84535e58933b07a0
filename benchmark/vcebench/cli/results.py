"""`report`, `score`, `add` and `drop`."""

import math
import re
from pathlib import Path
from typing import Annotated

import typer

import vcebench
from vcebench.cli.arguments import (
    Json,
    Overwrite,
    parse_pairs,
    print_json,
    print_leaderboard,
    yaml_value,
)

app = typer.Typer()
Threshold = Annotated[
    float | None, typer.Option(help="Cut predictions at this share of their full scale.")
]


@app.command()
def report(
    folders: Annotated[
        list[str], typer.Argument(metavar="DIR...", help="Runs and published boards.")
    ],
    format: Annotated[
        str | None,
        typer.Option(metavar="md|html|latex|csv", help="Default: by the suffix of --out."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: stdout.")] = None,
    baseline: Annotated[
        str | None,
        typer.Option(help="A strategy, an outside row, or model=...,strategy=...,budget=..."),
    ] = None,
    metrics: Annotated[
        str, typer.Option(metavar="A,B", help="The columns, as in dice,iou,hd95.")
    ] = "",
    percent: Annotated[bool, typer.Option("--percent", help="Write 0.612 as 61.2.")] = False,
    table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="One table alone: leaderboard, long, detection, uncertainty, planned, "
            "unsettled, reserved, efficiency, cost or classes.",
        ),
    ] = None,
    caption: Annotated[str | None, typer.Option(help="The LaTeX table's caption.")] = None,
    label: Annotated[str | None, typer.Option(metavar="KEY", help="Its \\label.")] = None,
    cite: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=KEY", help="A \\cite for a model or a strategy. Repeatable."),
    ] = None,
    overlays: Annotated[bool, typer.Option("--overlays", help="Add a figure of frames.")] = False,
    frames: Annotated[
        list[str] | None,
        typer.Option("--frame", metavar="ID", help="A frame for that figure. Repeatable."),
    ] = None,
    budget: Annotated[str | None, typer.Option(help="Its budget. Default: the least.")] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", metavar="NAME", help="Its next model or strategy. Repeatable."),
    ] = None,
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
        # A swept metric's label has commas between its brackets.
        metrics=[name.strip() for name in re.split(r",(?![^(]*\))", metrics) if name.strip()],
        percent=percent,
        table=table,
        caption=caption,
        label=label,
        cite=dict(item.rpartition("=")[::2] for item in cite or []),
        overlays=overlays,
        frames=frames or (),
        budget=budget,
        columns=columns or (),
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
    tested_on: Annotated[str, typer.Option(help="The label of a further test set.")] = "",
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
        tested_on=tested_on,
        threshold=threshold,
    )
    print_leaderboard(folder)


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
