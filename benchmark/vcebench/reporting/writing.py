"""Sources, as the text of one format."""

import io
import re
from pathlib import Path

from rich.console import Console

from vcebench.reporting.compose import Contents, compose
from vcebench.reporting.document import Picture
from vcebench.reporting.formats.csv import as_sheet
from vcebench.reporting.formats.html import as_page
from vcebench.reporting.formats.latex import Paper, as_latex
from vcebench.reporting.formats.markdown import as_markdown
from vcebench.reporting.formats.terminal import print_document
from vcebench.reporting.gathering import Source


def written(
    sources: list[Source],
    chosen: str,
    contents: Contents,
    path: Path | None = None,
    paper: Paper | None = None,
) -> tuple[str, dict[str, bytes]]:
    """The text, and the figures that go beside `path`."""
    figures: dict[str, bytes] = {}

    def save(picture: Picture, file_format: str) -> str | None:
        if path is None:
            return None
        name = f"{re.sub(r'[^A-Za-z0-9-]', '-', path.stem)}-{len(figures) + 1}.{file_format}"
        figures[name] = picture.render(file_format)
        return name

    if chosen == "csv":
        return as_sheet(
            [
                (one, s.metrics)
                for s in sources
                for same in s.judged(contents.baseline)
                for one in same
            ]
        ), {}
    document = compose(sources, contents)
    if chosen == "html":
        return as_page(document), {}
    if chosen == "terminal":
        console = Console(file=io.StringIO(), width=80) if path else Console()
        with console.capture() as captured:
            print_document(document, console)
        return captured.get(), {}
    if chosen == "md":
        return as_markdown(document, save), figures
    return as_latex(document, save, paper or Paper()), figures
