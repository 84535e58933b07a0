"""What each column of a manifest means."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import vcebench
from vcebench_plugins.datasets._names import split_named
from vcebench_plugins.datasets._spreadsheet import Row, column_key

_FILE = ("", "s", "path", "file", "filename", "name")
# Each role's usual headings. A group is named after the first of them that a manifest has.
HEADINGS = {
    "image": [word + end for word in ("image", "img", "frame", "file") for end in _FILE] + ["path"],
    "mask": [
        word + end for word in ("mask", "annotation", "groundtruth", "gt", "label") for end in _FILE
    ],
    "group": [
        w + end
        for w in ("group", "patient", "subject", "case", "video", "clip")
        for end in ("", "id", "no", "nr", "number", "code", "name")
    ],
    "split": ["split", "set", "subset", "partition"],
    "id": ["id", "frameid", "imageid"],
}
_LIKE_A_SPLIT = re.compile(r"\b(\w*split|\w*fold|set|train(ing)?|test|val|valid(ation)?|holdout)\b")
_LIKE_AN_ID = re.compile(
    r"(?!frame|image|img|file|mask|class|label|categor|finding|annotat|row)"
    r"(.*\b(id|uid|no|nr|num|number|code|key)|p?id|mrn|pat\w*id|pt|patients?|patientin|paciente"
    r"|study|exam(ination)?|session|procedure|participant|person|sequence|seq|series|recording)"
    r"|(study|exam|session|procedure|participant|person|sequence|series)id"
)


@dataclass(frozen=True)
class Columns:
    """The headings that are read."""

    roles: dict[str, str]
    groups: list[str]
    problems: list[str]
    notes: list[str]


def choose_columns(
    root: Path, rows: list[Row], group_columns: Collection[str], skipped: Collection[str]
) -> Columns:
    skip = set(map(column_key, skipped))
    header = {column_key(h): h for h in rows[0] if column_key(h) and column_key(h) not in skip}
    filled = [heading for heading in header.values() if any(row[heading] for row in rows)]
    for name in (*group_columns, *([] if header.keys() & HEADINGS["mask"] else ["mask"])):
        if column_key(name) not in header:
            raise vcebench.InputError(
                f"{root}: has no column '{name}', only: {', '.join(header.values())}."
            )
    wanted = HEADINGS | ({"group": list(map(column_key, group_columns))} if group_columns else {})
    found = {role: [header[key] for key in keys if key in header] for role, keys in wanted.items()}
    groups = [heading for heading in found.pop("group") if heading in filled]
    roles = {role: headings[0] for role, headings in found.items() if headings}
    unread = [heading for heading in filled if heading not in (*roles.values(), *groups)]
    problems = []
    for heading in unread:
        words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", heading)).lower()
        skip_it = f"If not, set skip_columns: [{heading}]"
        if _LIKE_A_SPLIT.search(words) or all(split_named(r[heading] or "test") for r in rows):
            problems.append(
                f"{root}: is the column '{heading}' the split? If so, call it 'split', and write "
                f"train, val or test in it. {skip_it}"
            )
        elif _LIKE_AN_ID.fullmatch(words) and not group_columns:
            problems.append(
                f"{root}: does the column '{heading}' name a patient or a video? If so, set "
                f"group_column: [{', '.join([*groups, heading])}]. {skip_it}"
            )
    notes = [f"Columns not read: {', '.join(unread)}."] if unread else []
    return Columns(roles, groups, problems, notes)
