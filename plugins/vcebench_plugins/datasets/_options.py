"""The types of the options that several readers take."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

import vcebench


def _valid_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"It is not a regular expression ({error})") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_valid_pattern)]
Classes = Annotated[dict[str, Any] | None, AfterValidator(vcebench.parse_classes)]
Threshold = Annotated[float | None, Field(ge=0, lt=1)]
DrawnOn = Literal["upright", "stored"] | None
