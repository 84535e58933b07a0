"""Digests of values and files, for cache keys and seeds."""

import hashlib
import json
from pathlib import Path


def digest(*values: object) -> str:
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def seed_from(*values: object) -> int:
    """A 63-bit seed that depends on these values and on nothing else."""
    return int(digest(*values), 16) >> 1


def content_digest(path: Path) -> str:
    """Digest a file or a whole folder by what it holds, wherever it lies."""
    if path.is_dir():
        kept = (c for c in path.iterdir() if not c.name.startswith((".", "__pycache__")))
        return digest({child.name: content_digest(child) for child in kept if child.exists()})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
