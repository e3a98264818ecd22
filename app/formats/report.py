"""What every format is read into."""

from array import array
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import xxhash
from msgspec import Raw, msgpack

from app.diagnosis.failures import Failure
from app.domain.dtypes import TypeTag
from app.domain.status import Status

HASHED_TOGETHER = 2**16


@dataclass
class Report:
    """One file's results, in columns, because a file can hold millions.

    Row i is names[i], statuses[i] and durations[i]; the dictionaries hold only the rows that have a value.
    A name that is repeated in the file is repeated here, in the file's order.
    """

    format: str
    names: list[str] = field(default_factory=list)
    statuses: bytearray = field(default_factory=bytearray)  # each status's CODE
    durations: "array[float]" = field(default_factory=lambda: array("f"))  # seconds; NaN if not known
    logs: dict[int, str] = field(default_factory=dict)
    messages: dict[int, str] = field(default_factory=dict)  # the file's own short reason
    metrics: dict[int, Raw] = field(default_factory=dict)  # as MessagePack, a sixth of their size as objects
    type_tags: dict[int, TypeTag] = field(default_factory=dict)  # only what the test itself reported
    elements: dict[int, tuple[int, int]] = field(default_factory=dict)  # matched, total
    # The stretches of rows that stand in the order in which their tests were started. They never overlap.
    sequences: list[range] = field(default_factory=list)
    has_own_processes: bool = False  # the runner starts one for each test, so that they share no context
    warnings: list[str] = field(default_factory=list)
    names_only_some: bool = False  # as a brief log does, which counts the tests that pass
    cut_short: bool = False  # results are missing, so the run is incomplete
    error: str | None = None  # why they are, if not because the file ends early
    # False where entries of one name are different tests or runs, so that a pass does not mend a failure.
    repeats_are_tries: bool = True
    device: str | None = None  # where the file names it

    @cached_property
    def names_digest(self) -> bytes:
        """Knows a list again in a tenth of the time of looking at each name. For a finished report."""
        digest = xxhash.xxh3_128()
        for start in range(0, len(self.names), HASHED_TOGETHER):
            digest.update(msgpack.encode(self.names[start : start + HASHED_TOGETHER]))
        return digest.digest()

    @property
    def sparse_columns(self) -> tuple[dict[int, Any], ...]:
        return self.logs, self.messages, self.metrics, self.type_tags, self.elements

    def put_in_order(self, rows: list[int]) -> None:
        """`rows` has each of the rows once."""
        self.names = [self.names[row] for row in rows]
        self.statuses = bytearray(self.statuses[row] for row in rows)
        self.durations = array("f", (self.durations[row] for row in rows))
        for column in self.sparse_columns:
            moved = {place: column[row] for place, row in enumerate(rows) if row in column}
            column.clear()
            column.update(moved)

    def failure(self, row: int, status: Status) -> Failure:
        return Failure(status, self.logs.get(row, ""), self.messages.get(row, ""), self.names[row])

    def metrics_of(self, row: int) -> dict[str, Any]:
        return msgpack.decode(self.metrics[row], type=dict[str, Any]) if row in self.metrics else {}

    def set_metrics(self, row: int, metrics: dict[str, Any]) -> None:
        # The encoder's own bytes have room to spare.
        self.metrics[row] = Raw(memoryview(msgpack.encode(metrics))).copy()

    def mark_incomplete(self, error: str) -> None:
        self.cut_short, self.error = True, self.error or error
