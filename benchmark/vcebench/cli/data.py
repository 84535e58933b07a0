"""`data check`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import vcebench
from vcebench.cli.arguments import Json, Overrides, PluginFiles, parse_overrides, print_json

app = typer.Typer(help="Check a dataset.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def check(
    source: Annotated[str, typer.Argument(help="A folder, a manifest or a dataset's name.")],
    overrides: Overrides = None,
    sheet: Annotated[
        Path, typer.Option(metavar="FILE", help="Where to draw the contact sheet.")
    ] = Path("runs/contact-sheet.png"),
    as_json: Json = False,
    plugins: PluginFiles = None,
) -> None:
    """List every problem in a dataset, count it, and draw its masks."""
    from vcebench.cli.plans import describe_split
    from vcebench.messages import counted, printable

    options = parse_overrides(overrides)
    found = vcebench.check_data(source, options=options, sheet=sheet, plugins=plugins or [])
    if as_json:
        print_json(asdict(found))
    else:
        lines = [
            f"Read as '{found.reader}': {counted(found.frames, 'frame')}, {found.labelled} with "
            f"masks ({found.negative} empty), in {counted(found.groups, 'group')}.",
            f"Largest groups: {', '.join(f'{n} ({c})' for n, c in found.largest_groups.items())}.",
            f"Classes: {', '.join(found.classes)}. Foreground: {found.foreground_share:.1%}.",
            *(f"Split: {describe_split(fold)}." for fold in found.splits),
            *(f"Note: {note}" for note in found.notes),
            *([f"Contact sheet: {found.sheet}"] if found.sheet else []),
            f"{counted(len(found.problems), 'problem')}:"
            if found.problems
            else "No problems in the files.",
            *(f"  {problem}" for problem in found.problems),
        ]
        if found.unsplittable:
            lines.append(f"`run` cannot use this data yet. {found.unsplittable}")
        print(printable("\n".join(lines)))
    raise typer.Exit(int(bool(found.problems)))
