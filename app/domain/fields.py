"""The kinds of value that requests give, with their limits."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from app.domain.chipsets import canonical_chipset

DEFAULT_PROJECT = "default"
MAX_ID = 2**31 - 1  # PostgreSQL's integer

RunKind = Literal["device", "compile"]


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not contain a NUL character")
    return text


def _web_link(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s\0]+", text, re.IGNORECASE):
        raise ValueError("must be an http:// or https:// link")
    return text


def _restore_plus(value: object) -> object:
    """The + of a time zone reads as a space when it is pasted into a URL."""
    return re.sub(r"(:\d\d(?:\.\d+)?) +(\d\d:?\d\d)$", r"\1+\2", value) if isinstance(value, str) else value


def _in_utc(time: datetime) -> datetime:
    if not 1970 <= time.year < 9999:
        raise ValueError("must be a time between 1970 and 9998")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


Name = Annotated[str, StringConstraints(min_length=1, max_length=255), AfterValidator(_without_nul)]
Chipset = Annotated[Name, AfterValidator(canonical_chipset)]
LongText = Annotated[str, StringConstraints(min_length=1, max_length=8000), AfterValidator(_without_nul)]
WebLink = Annotated[str, StringConstraints(max_length=2000), AfterValidator(_web_link)]
Share = Annotated[float, Field(ge=0, le=1e6, allow_inf_nan=False)]
Time = Annotated[datetime, BeforeValidator(_restore_plus), AfterValidator(_in_utc)]
