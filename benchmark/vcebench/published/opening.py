"""Finding a published board, and turning its record into text and back."""

import json
import re
from pathlib import Path
from typing import Any

import pydantic
import pydantic_core

from vcebench.errors import InputError, suggest
from vcebench.files import PathLike, shipped_folder
from vcebench.published.record import BOARD_FORMAT, PublishedBoard

RECORD = "board.json"
MAX_BYTES, _MAX_DEPTH, _MAX_TEXT, _MAX_NUMBER = 16 * 2**20, 30, 2_000, 1e18


def shipped_boards() -> dict[str, Path]:
    return {file.parent.name: file for file in shipped_folder("reports").glob(f"*/{RECORD}")}


def find_board(source: PathLike) -> Path | None:
    """A folder with a record, that record, or a shipped board's name. A run's folder is none."""
    path = Path(source).expanduser()
    if (path / "run.json").exists() or (path / "leaderboards").is_dir():
        return None
    if path.is_file():
        is_a_runs = path.parent.name == "leaderboards" or path.name == "run.json"
        return path if path.suffix == ".json" and not is_a_runs else None
    return path / RECORD if (path / RECORD).is_file() else shipped_boards().get(str(source))


def open_board(source: PathLike) -> PublishedBoard:
    if not (path := find_board(source)):
        raise InputError(
            f"'{source}' is neither a folder that `publish` wrote nor a shipped board. "
            f"{suggest(source, shipped_boards())}"
        )
    with path.open("rb") as file:
        return parse_board(file.read(MAX_BYTES + 1), f"{path}: is not a published board")


def parse_board(content: bytes, failure: str) -> PublishedBoard:
    try:
        if len(content) > MAX_BYTES:
            raise ValueError(f"a board has at most {MAX_BYTES // 2**20} MiB")
        stored = pydantic_core.from_json(content.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
        _check_limits(stored, _MAX_DEPTH)
        version = stored.get("format") if isinstance(stored, dict) else None
        if isinstance(version, int) and version > BOARD_FORMAT:
            raise ValueError(f"it has format {version}. Upgrade vcebench to read it")
        return PublishedBoard.model_validate(stored)
    except pydantic.ValidationError as invalid:
        first = invalid.errors(include_input=False)[0]
        place, reason = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        raise InputError(f"{failure}: {place}{': ' * bool(place)}{reason}.") from invalid
    except ValueError as error:
        raise InputError(f"{failure}: {error}.") from error


def _check_limits(value: Any, levels: int) -> None:
    if isinstance(value, dict | list):
        if not levels:
            raise ValueError(f"a board has at most {_MAX_DEPTH} levels")
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_limits(inner, levels - 1)
    elif isinstance(value, str):
        if len(value) > _MAX_TEXT:
            raise ValueError(f"a board's texts have at most {_MAX_TEXT:,} characters")
    elif value is not None and abs(value) > _MAX_NUMBER:
        raise ValueError(f"a board's numbers are at most {_MAX_NUMBER:g}")


def board_text(board: PublishedBoard) -> str:
    """A line for each row and seed, so that a diff shows what was added."""
    text = json.dumps(board.model_dump(mode="json", exclude_defaults=True), separators=(",", ":"))
    return re.sub(r'(?<=[\[,])(?=\{"(entry|seed)":)', "\n", text) + "\n"
