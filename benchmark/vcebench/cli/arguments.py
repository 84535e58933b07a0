"""Options that several commands share, and reading their values."""

import json
import math
import re
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import vcebench
from vcebench.errors import InputError

Suite = Annotated[str, typer.Argument(help="A YAML file, or a shipped suite such as demo.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a key, as in train.steps=200."),
]
PluginFiles = Annotated[
    list[Path] | None, typer.Option("--plugin", metavar="FILE", help="Load a plugin file too.")
]
Device = Annotated[str | None, typer.Option(help="cpu, cuda or cuda:0,1. Default: GPUs if any.")]
Workers = Annotated[int | None, typer.Option(help="Cells at once. Default: one per device.")]
Slurm = Annotated[
    str | None,
    typer.Option(metavar="KEY=VALUE,...", help="Submit to Slurm with these sbatch options."),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace files that you made or changed, too.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def yaml_value(text: str, option: str) -> Any:
    from vcebench.suite.yaml_file import parse_yaml

    return parse_yaml(text.encode(errors="surrogateescape"), option)[0]


def parse_overrides(written: list[str] | None) -> dict[str, Any]:
    overrides = {}
    for item in written or []:
        key, equals, text = (part.strip() for part in item.partition("="))
        if not equals or not key:
            raise InputError(f"--set {item}: write KEY=VALUE, as in --set train.steps=200.")
        is_name = key.rpartition(".")[2] in ("name", "label") and text[:1] not in "'\""
        overrides[key] = text if is_name else yaml_value(text, f"--set {key}")
    return overrides


def parse_pairs(written: str) -> dict[str, str]:
    """`a=1,b=2,3` has two keys: a comma ends a value only where another key follows."""
    pairs = (item.partition("=") for item in re.split(r",\s*(?=[\w-]+=)", written) if item)
    return {key.strip(): value.strip() for key, _, value in pairs}


def print_leaderboard(*sources: object) -> None:
    """It comes last, and alone, so that it stays on the screen."""
    from vcebench.messages import say

    names = list(map(str, sources))
    text = vcebench.report(*names, table="leaderboard")
    say(f"For intervals, costs and notes: {shlex.join(['vcebench', 'report', *names])}", "dim")
    print(text, end="")


def finish_run(results: Any, board: str | None) -> None:
    """A run has no folder of its own if the board had every cell."""
    print_leaderboard(*filter(None, (board, len(results) and results.attrs["out"])))
    raise typer.Exit(int(results.attrs["failures"] > 0 or (results["status"] != "ok").any()))


def print_json(values: dict[str, Any]) -> None:
    """JSON has no NaN, so an undefined metric is null."""
    print(
        json.dumps(
            {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in values.items()}
        )
    )
