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
        word + end
        for word in ("mask", "annotation", "groundtruth", "gt", "label", "segmentation", "seg")
        for end in _FILE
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
    r"(.* )?(id|uu?id|no|nr|num|number|code|key|pid|mrn|pt|pat(ient(s|in)?)?|paciente|proband"
    r"|subj(ect)?|case|vid(eo)?|clip|study|exam(ination)?|session|procedure|participant|person"
    r"|seq(uence)?|series|recording)( ?(id|file|path|name|hash|anon\w*|pseudo\w*))*"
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
    for role in ("image", "mask"):  # `frame` may hold a number, and `label` a finding.
        found[role].sort(key=lambda h: not any(vcebench.is_image(Path(row[h])) for row in rows))
    roles = {role: headings[0] for role, headings in found.items() if headings}
    unread = [heading for heading in filled if heading not in (*roles.values(), *groups)]
    problems = []
    for heading in unread:
        words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", heading)).lower()
        skip_it = f"If not, set skip_columns: [{heading}]"
        sides = [split_named(value) for value in {row[heading] for row in rows} - {""}]
        if _LIKE_A_SPLIT.search(words) or all(sides) or "train" in sides:
            problems.append(
                f"{root}: is the column '{heading}' the split? If so, call it 'split', and write "
                f"train, val or test in it. {skip_it}"
            )
        elif _LIKE_AN_ID.fullmatch(words) and not group_columns and _binds(heading, groups, rows):
            problems.append(
                f"{root}: does the column '{heading}' name a patient or a video? If so, set "
                f"group_column: [{', '.join([*groups, heading])}]. {skip_it}"
            )
    unread += ["one with no heading"] * any(row.get("") for row in rows)
    notes = [f"Columns not read: {', '.join(unread)}."] if unread else []
    return Columns(roles, groups, problems, notes)


def _binds(heading: str, groups: list[str], rows: list[Row]) -> bool:
    """Whether some value is shared by frames that the groups would let part."""
    owners = {(r[heading], r[groups[0]] if groups else n) for n, r in enumerate(rows) if r[heading]}
    return len(owners) > len(dict(owners))
