"""The rules for reading logs, which are the TOML files beside this one. They are loaded when first needed."""

from enum import StrEnum
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

import msgspec


class Category(StrEnum):
    COMPILE_ERROR = "compile error"
    FILECHECK = "FileCheck mismatch"
    WRONG_VALUES = "wrong values"
    CRASH = "crash"
    GPU_FAULT = "GPU fault or hang"
    OUT_OF_MEMORY = "out of memory"
    MISSING_TOOL = "missing tool"
    TIMEOUT = "timeout"
    OTHER = "other"


class LineRule(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """lines.toml explains the fields."""

    match: list[str]
    example: str
    category: Category | None = None
    read: str | None = None
    say: str | None = None
    gives: str | None = None


class Kind(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """kinds.toml explains the fields."""

    category: Category
    match: list[str]
    examples: list[str]
    over: list[Category] = []
    only_keeps: bool = False


class LineRules(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    root: list[LineRule]
    cause: list[LineRule]
    clue: list[LineRule]
    outcome: list[LineRule]
    hint: list[LineRule]
    doubt: list[LineRule]
    summary: list[LineRule]
    ignore: list[LineRule]
    harmless: list[LineRule]
    mention: list[LineRule]
    follows: list[LineRule]
    start: list[LineRule]
    title: list[LineRule]


class Mask(msgspec.Struct, forbid_unknown_fields=True):
    """masks.toml explains the fields."""

    find: str
    put: str
    alike: list[str]
    category: Category | None = None


def line_files() -> list[Traversable]:
    """In the order in which their rules are tried."""
    topics = [file for file in (files(__name__) / "lines").iterdir() if file.name.endswith(".toml")]
    return [files(__name__) / "lines.toml", *sorted(topics, key=lambda file: file.name)]


@cache
def line_rules() -> LineRules:
    return msgspec.toml.decode(b"\n".join(file.read_bytes() for file in line_files()), type=LineRules)


@cache
def masks() -> list[Mask]:
    text = (files(__name__) / "masks.toml").read_bytes()
    return msgspec.toml.decode(text, type=dict[str, list[Mask]])["mask"]


@cache
def kinds() -> list[Kind]:
    text = (files(__name__) / "kinds.toml").read_bytes()
    return msgspec.toml.decode(text, type=dict[str, list[Kind]])["kind"]


def rules_version() -> int:
    return line_rules().version
