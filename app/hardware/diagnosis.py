"""Why a test failed: the telling line of its log, and what failures with the same cause share."""

import re
from enum import StrEnum
from typing import NamedTuple

from app.hardware.dtypes import UNTYPED, Typing
from app.status import Status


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


class Diagnosis(NamedTuple):
    message: str
    signature: str
    category: Category
    typing: Typing
    elements: tuple[int, int] | None


def diagnose(status: Status, log: str, message: str, name: str) -> Diagnosis:
    line = (message or log.strip() or status).rpartition("\n")[2].replace("\0", "")[:300]
    return Diagnosis(line, re.sub(r"\d\w*", "N", line)[:200] or status, Category.OTHER, UNTYPED, None)
