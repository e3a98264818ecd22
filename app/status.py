"""What a test can come to, and the rates made from counts of that."""

from collections.abc import Mapping
from enum import StrEnum


class Status(StrEnum):
    """Worst first."""

    CRASH = "crash"
    TIMEOUT = "timeout"
    ERROR = "error"
    FAIL = "fail"
    FLAKY = "flaky"
    XPASS = "xpass"
    XFAIL = "xfail"
    PASS = "pass"
    SKIP = "skip"


STATUSES = tuple(Status)
# A status's place in STATUSES: how it is written in a column of bytes. Lower is worse.
CODE = {status: code for code, status in enumerate(STATUSES)}

FAILING = (Status.CRASH, Status.TIMEOUT, Status.ERROR, Status.FAIL)
WORKS = (Status.FLAKY, Status.XPASS, Status.PASS)
EXECUTED = tuple(status for status in STATUSES if status is not Status.SKIP)


def count_of(counts: Mapping[Status, int], statuses: tuple[Status, ...]) -> int:
    return sum([counts[status] for status in statuses])


def pass_rate(counts: Mapping[Status, int]) -> float | None:
    executed = count_of(counts, EXECUTED)
    return count_of(counts, WORKS) / executed if executed else None


def coverage(counts: Mapping[Status, int]) -> float | None:
    total = sum(counts.values())
    return (total - counts[Status.SKIP]) / total if total else None
