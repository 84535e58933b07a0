"""Rewrite all that follows from the records in reports/: their summaries, and the docs' tables.

A table in the docs lies between `<!-- vcebench report ARGUMENTS -->` and `<!-- end -->`.
"""

import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from vcebench.cli import app
from vcebench.published.opening import open_board
from vcebench.reporting.publishing import summaries_of

ROOT = Path(__file__).parents[1]
MARKED = re.compile(r"(<!-- vcebench (report .*?) -->\n).*?(<!-- end -->)", re.S)


def regenerated() -> dict[Path, str]:
    files = {
        folder / name: content.decode()
        for folder in ROOT.glob("reports/*/")
        for name, content in summaries_of(open_board(folder)).items()
    }
    pages = ROOT / "README.md", *ROOT.glob("docs/*.md")
    return files | {page: MARKED.sub(_table, page.read_text("utf-8")) for page in pages}


def _table(marked: re.Match[str]) -> str:
    arguments = [*shlex.split(marked[2]), "--format", "md"]
    text = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    return f"{marked[1]}\n{text}\n{marked[3]}"


if __name__ == "__main__":
    for path, text in regenerated().items():
        path.write_text(text, "utf-8")
