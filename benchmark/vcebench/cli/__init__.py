"""Thin commands over the Python API. Each imports what it needs, so that --help is instant."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from vcebench.cli import data, models, plugins, results, sharing, suites
from vcebench.errors import InputError, RunStopped

app = typer.Typer(
    help="Benchmark bleeding segmentation in capsule endoscopy with few labels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for commands in (suites.app, results.app, sharing.app, plugins.app, models.app):
    app.add_typer(commands)
app.add_typer(data.app, name="data")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        print(metadata.version("vcebench"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # File names with accents could not be opened, and only a new interpreter can change that.
        os.execve(
            sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"}
        )
    # Importing torch makes many lasting objects. Searching them for cycles takes seconds.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="vcebench")
    except (InputError, RunStopped, OSError) as error:
        from vcebench.messages import say

        say(str(error), style="red")
        sys.exit(error.exit_status if isinstance(error, RunStopped) else 2)
