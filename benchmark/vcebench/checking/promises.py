"""Holding a third party's plugin to its `capturable=True`, once per source."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

from vcebench.checking import conformance
from vcebench.checking.plugins import job_for
from vcebench.digests import digest
from vcebench.errors import first_line
from vcebench.files import cache_folder, write_file
from vcebench.plugin.registry import Plugin
from vcebench.suite.choices import Choice


def broken_promise(plugin: Plugin[Any], choice: Choice) -> str:
    """Why its steps must not be replayed, or nothing. The tests hold built-in plugins to this."""
    passed = cache_folder() / "replayable" / digest(choice.source, choice.identity)
    if plugin.origin == "vcebench" or passed.exists():
        return ""
    try:
        with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            conformance.replay(job_for(plugin, choice, Path(scratch)))
    except Exception as error:
        reason = first_line(error)
        return f"'{choice.name}' says capturable=True, but failed the check of that: {reason}"
    write_file(passed, "")
    return ""
