"""Data types and vector width, read from a test's name."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated

import msgspec

from app.hardware.dtypes import DTYPES, MAX_WIDTH, UNTYPED, DType, Typing
from app.hardware.patterns import compile_pattern

_PLAIN: dict[str, DType] = {dtype: dtype for dtype in DTYPES}
_PLAIN |= {"float16": "f16", "bfloat16": "bf16", "float8": "f8", "int16": "i16", "uint16": "u16"}


class TypePattern(msgspec.Struct):
    """Names in which `pattern` is found have these types; with none, they have no type."""

    pattern: str
    dtypes: list[DType]
    width: Annotated[int, msgspec.Meta(ge=1, le=MAX_WIDTH)] | None = None


def typing_of_name(name: str) -> Typing:
    return Typing.of(_PLAIN[word] for word in re.findall("[a-z0-9]+", name) if word in _PLAIN)


def name_reader(patterns: Sequence[TypePattern], built_in: bool) -> Callable[[str], Typing]:
    """A suite's rules: the first of its patterns that is found, else the built-in rules if they are on."""
    if built_in and not patterns:
        return typing_of_name
    rules = [(compile_pattern(rule.pattern).search, Typing.of(rule.dtypes, rule.width)) for rule in patterns]

    def read(name: str) -> Typing:
        for search, typing in rules:
            if search(name):
                return typing
        return typing_of_name(name) if built_in else UNTYPED

    return read
