"""A report as LaTeX, which compiles alone and can also be `\\input` into a paper."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from vcebench.errors import InputError, suggest
from vcebench.reporting.document import Document, Table, Value, caption_of
from vcebench.reporting.formats.markdown import SavePicture
from vcebench.reporting.formats.tex_text import escaped

_ROWS_PER_FLOAT = 40
_FLOATS_HELD = 16
_KEY = r"[A-Za-z0-9_:./+-]+"
_KEY_ADVICE = "a key may hold only letters, digits and _ : . / + -"
_OPENING = r"""% Compile this file, or \input it into a paper that loads booktabs and graphicx.
\makeatletter\ifx\@onlypreamble\@notprerr\def\vcebenchend{}\else
\documentclass{article}\usepackage[margin=2cm]{geometry}\usepackage{booktabs,graphicx}
\def\vcebenchend{\end{document}}\begin{document}\fi\makeatother"""


@dataclass(frozen=True)
class Paper:
    """What ties a report to the paper that prints it."""

    caption: str | None = None
    label: str | None = None
    cites: Mapping[str, str] = field(default_factory=dict)
    """BibTeX keys, by a model's or a strategy's label."""

    def check(self, labels: Collection[str]) -> None:
        """A key cannot be escaped, so one that LaTeX could run is refused."""
        if self.label is not None and not re.fullmatch(_KEY, self.label):
            raise InputError(f"--label {self.label}: {_KEY_ADVICE}")
        for name, keys in self.cites.items():
            if name not in labels:
                raise InputError(f"--cite: no row is called '{name}'. {suggest(name, labels)}")
            if not re.fullmatch(f"{_KEY}(,{_KEY})*", keys):
                raise InputError(f"--cite {name}={keys}: {_KEY_ADVICE}")


def as_latex(document: Document, save: SavePicture, paper: Paper) -> str:
    parts, uses = [_OPENING], Counter[str]()
    stem = re.sub(r"[^A-Za-z0-9]+", "-", document.title).strip("-")
    for section in document.sections:
        if not document.alone:
            parts.append(_paragraph(section.title, " ".join([section.lead, *section.notes])))
        for block in section.blocks:
            title = f"{block.title}: {section.title}."
            if isinstance(block, Table):
                caption = caption_of(block, section) if document.alone else f"{title} {block.note}"
                label = f"tab:{stem}-{block.kind}"
                if document.alone or block.kind == "leaderboard":
                    caption = f"{paper.caption} {block.note}" if paper.caption else caption
                    label = paper.label or label
                for start in range(0, len(block.rows), _ROWS_PER_FLOAT):
                    uses[label] += 1
                    own = f"{label}-{uses[label]}" if uses[label] > 1 else label
                    above = rf"{_caption(caption)}\label{{{own}}}\smallskip"
                    parts.append(_table(block, above, start, paper.cites))
            elif name := save(block, "pdf"):
                picture = rf"\includegraphics[width=0.9\linewidth]{{{name}}}"
                parts.append(_float("figure", picture, _caption(f"{title} {block.caption}")))
            if len(parts) % _FLOATS_HELD == 0:
                parts.append(r"\clearpage")
        if len(document.sections) > 2 and not document.alone:
            parts.append(r"\clearpage")
    if document.methods:
        parts += [_paragraph("Methods", document.methods)]
    return "\n\n".join([*parts, r"\vcebenchend"]) + "\n"


def _table(table: Table, above: str, start: int, cites: Mapping[str, str]) -> str:
    columns = "l" * table.names + ("c" if table.spans else "r") * (len(table.header) - table.names)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", *_spans(table)]
    lines += [" & ".join(map(escaped, table.header)) + r" \\", r"\midrule"]
    citable = {i for i in range(table.names) if table.header[i] in ("Model", "Strategy")}
    for index, row in enumerate(table.rows[start : start + _ROWS_PER_FLOAT], start):
        if table.starts_block(index):
            lines.append(r"\addlinespace")
        cells = [
            escaped(str(value)) if i < table.names else _score(value) for i, value in enumerate(row)
        ]
        for i in (i for i in citable if row[i].text in cites):
            cells[i] += rf"~\cite{{{cites[row[i].text]}}}"
        lines.append(" & ".join(cells) + r" \\")
    tabular = "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])
    fitted = rf"\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{{tabular}}}"
    text = _float("table", above, fitted)
    # LaTeX holds only so many unplaced floats.
    return text + r"\clearpage" if len(table.rows) > _ROWS_PER_FLOAT else text


def _spans(table: Table) -> list[str]:
    width = table.span_width
    titles = [rf"\multicolumn{{{width}}}{{c}}{{{escaped(span)}}}" for span in table.spans]
    starts = range(table.names + 1, len(table.header) + 1, width)
    rules = "".join(rf"\cmidrule(lr){{{start}-{start + width - 1}}}" for start in starts)
    return [" & ".join([""] * table.names + titles) + r" \\", rules] if titles else []


def _float(kind: str, *lines: str) -> str:
    return "\n".join([rf"\begin{{{kind}}}[!htbp]\centering\small", *lines, rf"\end{{{kind}}}"])


def _caption(text: str) -> str:
    return rf"\caption{{{escaped(text)}}}"


def _paragraph(title: str, text: str) -> str:
    return rf"\paragraph{{{escaped(title)}.}} {escaped(text)}"


def _score(value: Value) -> str:
    """Signs take no room, so that the digits line up."""
    text = rf"\textbf{{{escaped(value.text)}}}" if value.bold else escaped(value.text)
    text += r"\rlap{$^{*}$}" * value.starred
    text += rf" {{\scriptsize\,$\pm$ {escaped(value.spread)}}}" * bool(value.spread)
    if value.mark == "≈":  # Only a row with several seeds, and so with a spread, is ever tied.
        return text + r"\rlap{$^{\approx}$}"
    return f"{text} {escaped(value.mark)}".rstrip()
