"""`list`, `check-plugin` and `check-device`."""

import textwrap
from typing import Annotated

import typer

import vcebench
from vcebench.cli.arguments import Device, Overrides, PluginFiles, parse_overrides

app = typer.Typer()


@app.command("list")
def list_plugins(plugins: PluginFiles = None) -> None:
    """List the plugins of every kind, with their options."""
    from vcebench.messages import printable, say
    from vcebench.plugin.registry import Registry
    from vcebench.plugin.specs import KINDS
    from vcebench.suite.metrics import METRICS
    from vcebench.suite.sweeps import shown

    registry = Registry(plugins or [])
    for kind in KINDS:
        typer.secho(kind.plural.capitalize(), bold=True)
        if kind.kind == "metric":
            print("  always scored:")
            print(textwrap.indent(textwrap.fill(", ".join(METRICS), 74), " " * 6))
        for (its_kind, name), plugin in sorted(registry.plugins.items()):
            if its_kind == kind.kind:
                options = ", ".join(
                    f"{option} (required)"
                    if field.is_required()
                    else f"{option}={shown(field.default)}"
                    for option, field in plugin.options.model_fields.items()
                )
                print(printable(f"  {name} ({plugin.origin})"))
                for text in filter(None, (plugin.summary, options)):
                    print(printable(textwrap.indent(textwrap.fill(text, 74), " " * 6)))
    for message in registry.broken:
        say(message, style="red")
    raise typer.Exit(int(bool(registry.broken)))


@app.command()
def check_plugin(
    target: Annotated[str, typer.Argument(metavar="FILE_OR_NAME")], overrides: Overrides = None
) -> None:
    """Check a plugin as the built-in ones are."""
    from vcebench.messages import printable

    findings = vcebench.check_plugin(target, options=parse_overrides(overrides))
    for finding in findings:
        detail = f": {finding.detail}" if finding.detail else ""
        print(printable(f"{finding.status:6} {finding.plugin}: {finding.check}{detail}"))
    raise typer.Exit(int(any(finding.status == "failed" for finding in findings)))


@app.command()
def check_device(device: Device = None) -> None:
    """Prove that training is right on a GPU or CPU, and time a step."""
    from vcebench.messages import console
    from vcebench.training.modes import tune_process

    tune_process("cpu")
    with console.status("Checking. This takes up to two minutes."):
        report = vcebench.check_device(device)
    print(report)
    raise typer.Exit(int(not report.passed))
