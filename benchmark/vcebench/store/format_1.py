"""Migrations from format 1, in which a cell was a training and its one evaluation."""

import json
import math
import re
from pathlib import Path
from typing import Any

from vcebench.digests import digest
from vcebench.scoring.aggregate import aggregate
from vcebench.sheets import read_columns
from vcebench.store.reading import stamp_of


def leaderboard(stored: dict[str, Any], path: Path) -> dict[str, Any]:
    keys = {
        old: f"{facts['fingerprint']}-{facts['split_fingerprint']}"
        for old, facts in stored["datasets"].items()
    }
    cells = sorted(entry["cell"] for entry in stored["entries"] if not entry["outside"])
    return stored | {
        "key": digest(stored["name"], cells),
        "resized": bool(re.search(r"--set '?train\.(steps|size)=", stored["command"])),
        "saved_at": 0,
        "finished": True,
        "datasets": {keys[old]: facts for old, facts in stored["datasets"].items()},
        "entries": [e | {"data": keys[e["data"]], "row": e["recipe"]} for e in stored["entries"]],
    }


def evaluation(stored: dict[str, Any], path: Path) -> dict[str, Any]:
    name = _folder_name(stored["settings"], stored["causes"]) if "settings" in stored else ""
    scores = path.with_name("frames.csv")
    content = scores.read_bytes() if stored["status"] == "ok" and scores.exists() else b""
    # Format 1 stamped nothing, so a file earns its stamp by giving the recorded scores.
    whole = content and _gives_the_scores(content, stored, path.with_name("ids.json"))
    return stored | {"name": name, "files": {scores.name: stamp_of(content if whole else b"\0")}}


def _folder_name(settings: dict[str, Any], causes: dict[str, str]) -> str:
    model, strategy = (settings[kind]["name"][:40] for kind in ("model", "strategy"))
    words = f"{model}_{strategy}_{settings['budget']}_seed{settings['seed']}"
    recipe = digest(causes, settings["budget"], settings["split"])
    key = digest(recipe, settings["fold"], settings["seed"])
    return f"{re.sub(r'[^a-zA-Z0-9_-]', '-', words).lstrip('-')}_{key}"


def _gives_the_scores(content: bytes, stored: dict[str, Any], ids: Path) -> bool:
    try:
        columns = read_columns(content, text=("id", "group"))
        found = aggregate(columns)
        listed = json.loads(ids.read_bytes())["test"] if ids.exists() else columns["id"]
    except (ValueError, KeyError):
        return False
    return set(listed) == set(columns["id"]) and all(
        math.isclose(found[name], value, abs_tol=1e-9)
        for name, value in stored["scores"].items()
        if value is not None
    )
