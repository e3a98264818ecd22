"""Durations and metrics, as tools write them."""

import math
import struct
from array import array
from itertools import islice
from typing import Any

import msgspec

MAX_METRICS_DEPTH = 8
MAX_METRICS_MEMBERS = 1000
MAX_METRIC_CHARS = 4096

_NUMBERS = msgspec.json.Decoder(list[float])


def seconds(value: Any) -> float:
    """NaN for what is no number. Takes `0.12s`, `0,160` and `1,024.12`."""
    if value is None:
        return math.nan
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        if not isinstance(value, str):
            return math.nan
    text = value.strip().removesuffix("s")
    # Whichever of the two comes last is the decimal mark.
    grouping = "." if text.rfind(",") > text.rfind(".") else ","
    try:
        return float(text.replace(grouping, "").replace(",", "."))
    except ValueError:
        return math.nan


def packed_seconds(values: list[Any]) -> bytes:
    """What `seconds` gives for each, as 32-bit floats."""
    try:
        numbers = values
        if values and isinstance(values[0], str):  # JSON's decoder reads them thrice as fast as `float`
            numbers = _NUMBERS.decode(f"[{','.join(values)}]")
        return struct.Struct(f"{len(values)}f").pack(*numbers)
    except (msgspec.MsgspecError, struct.error, TypeError, ValueError, OverflowError):
        return array("f", map(seconds, values)).tobytes()


def number_or_text(text: str) -> int | float | str:
    """A property as a number where that loses nothing: `007` and `1e5`, which may be ids, stay text."""
    digits = text.removeprefix("-")
    if len(digits) > 32 or not digits[:1].isdigit() or "_" in digits:
        return text
    try:
        if "." in digits or "e-" in digits or "e+" in digits:
            return float(text)
        return int(text) if str(int(text)) == text else text
    except ValueError:
        return text


def bounded(value: Any, depth: int = MAX_METRICS_DEPTH) -> Any:
    """Metrics that any JSON library can write: finite numbers, and limited in depth and length."""
    if isinstance(value, str):
        return value[:MAX_METRIC_CHARS]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**63 else str(value)
    if depth and isinstance(value, dict):
        if _are_plain_numbers(value):
            return value
        members = islice(value.items(), MAX_METRICS_MEMBERS)
        return {key[:MAX_METRIC_CHARS]: bounded(member, depth - 1) for key, member in members}
    if depth and isinstance(value, list):
        return [bounded(member, depth - 1) for member in value[:MAX_METRICS_MEMBERS]]
    return None


def _are_plain_numbers(metrics: dict[str, Any]) -> bool:
    """As most metrics are. A sum finds that out ten times as fast as a look at each."""
    try:
        in_range = sum(map(abs, metrics.values())) < 2**62
    except (TypeError, OverflowError):
        return False
    return in_range and len(metrics) <= MAX_METRICS_MEMBERS and len("".join(metrics)) <= MAX_METRIC_CHARS
