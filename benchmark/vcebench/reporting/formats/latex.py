"""A report as LaTeX, which compiles alone and can also be `\\input` into a paper."""

import re
import unicodedata

from vcebench.reporting.document import Document, Table, Value
from vcebench.reporting.formats.markdown import SavePicture

_ROWS_PER_FLOAT = 40
_OPENING = r"""% Compile this file, or \input it into a paper that loads booktabs and graphicx.
\makeatletter\ifx\@onlypreamble\@notprerr\def\vcebenchend{}\else
\documentclass{article}\usepackage[margin=2cm]{geometry}\usepackage{booktabs,graphicx}
\def\vcebenchend{\end{document}}\begin{document}\fi\makeatother"""
_SIGNS = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*`"},
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"$\backslash$",
    "~": r"$\sim$",
    "^": r"\^{}",
    '"': "''",
    "±": r"$\pm$",
    "−": "$-$",
    "–": "--",
    "—": "---",
    "×": r"$\times$",
    "≈": r"$\approx$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "°": r"$^\circ$",
    "“": "``",
    "”": "''",
    **{letter: letter for letter in "ßøØæÆœŒłŁ"},
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def as_latex(document: Document, save: SavePicture) -> str:
    parts = [_OPENING]
    for section in document.sections:
        parts.append(_paragraph(section.title, " ".join([section.lead, *section.notes])))
        for block in section.blocks:
            title = f"{block.title}: {section.title}."
            if isinstance(block, Table):
                starts = range(0, len(block.rows), _ROWS_PER_FLOAT)
                parts += [_table(block, title, start) for start in starts]
            elif name := save(block, "pdf"):
                picture = rf"\includegraphics[width=0.9\linewidth]{{{name}}}"
                parts.append(_float("figure", picture, _caption(f"{title} {block.caption}")))
        if len(document.sections) > 2:
            parts.append(r"\clearpage")
    if document.methods:
        parts.append(_paragraph("Methods", document.methods))
    return "\n\n".join([*parts, r"\vcebenchend"]) + "\n"


def _table(table: Table, title: str, start: int) -> str:
    columns = "l" * table.names + "r" * (len(table.header) - table.names)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    lines += [" & ".join(map(_escaped, table.header)) + r" \\", r"\midrule"]
    for index, row in enumerate(table.rows[start : start + _ROWS_PER_FLOAT], start):
        if table.starts_block(index):
            lines.append(r"\addlinespace")
        lines.append(" & ".join(map(_value, row)) + r" \\")
    tabular = "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])
    fitted = rf"\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{{tabular}}}"
    text = _float("table", _caption(f"{title} {table.note}") + r"\smallskip", fitted)
    # LaTeX holds only so many unplaced floats.
    return text + r"\clearpage" if len(table.rows) > _ROWS_PER_FLOAT else text


def _float(kind: str, *lines: str) -> str:
    return "\n".join([rf"\begin{{{kind}}}[!htbp]\centering\small", *lines, rf"\end{{{kind}}}"])


def _caption(text: str) -> str:
    return rf"\caption{{{_escaped(text)}}}"


def _paragraph(title: str, text: str) -> str:
    return rf"\paragraph{{{_escaped(title)}.}} {_escaped(text)}"


def _value(value: Value) -> str:
    text = _escaped(str(value))
    return rf"\textbf{{{text}}}" if value.bold else text


def _escaped(text: str) -> str:
    plain = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(map(_character, re.sub(r"-(?=-)", "-\0", plain)))


def _character(character: str) -> str:
    """pdfLaTeX stops at a character that its fonts lack, so those are written as code points."""
    if character == "\0":
        return "{}"  # Keeps two hyphens from becoming a dash.
    if character in _SIGNS or " " <= character <= "~":
        return _SIGNS.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    if parts[0].isascii() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"(U+{ord(character):04X})"
