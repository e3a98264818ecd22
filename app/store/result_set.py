"""The results of a part or a run: sets of test numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
from pyroaring import BitMap

from app.status import EXECUTED, FAILING, STATUSES, WORKS, Counts, Status
from app.store.packing import PackedTypings, Typings, pack_bitmap, pack_typings, union, unpack_typings

_decoder = msgspec.msgpack.Decoder(tuple[list[bytes], PackedTypings, PackedTypings])


@dataclass
class ResultSet:
    """Treat as frozen: its sets are shared with the ones derived from it."""

    by_status: dict[Status, BitMap]
    reported: Typings = field(default_factory=dict)  # the types that tests gave themselves
    logged: Typings = field(default_factory=dict)  # the types that failure messages name

    def __getitem__(self, status: Status) -> BitMap:
        return self.by_status[status]

    def having(self, statuses: Iterable[Status]) -> BitMap:
        return union(self.by_status[status] for status in statuses)

    @cached_property
    def failing(self) -> BitMap:
        return self.having(FAILING)

    @cached_property
    def works(self) -> BitMap:
        return self.having(WORKS)

    @cached_property
    def executed(self) -> BitMap:
        return self.having(EXECUTED)

    @cached_property
    def tests(self) -> BitMap:
        return self.having(STATUSES)

    def status_of(self, number: int) -> Status | None:
        return next((status for status, tests in self.by_status.items() if number in tests), None)

    def statuses_of(self, wanted: BitMap) -> dict[int, Status]:
        return {number: status for status, tests in self.by_status.items() for number in tests & wanted}

    def counts(self, within: BitMap | None = None) -> Counts:
        if within is None:
            return {status: len(tests) for status, tests in self.by_status.items()}
        return {status: tests.intersection_cardinality(within) for status, tests in self.by_status.items()}

    def only(self, wanted: BitMap) -> "ResultSet":
        return ResultSet(
            {status: tests & wanted for status, tests in self.by_status.items()},
            {typing: tests & wanted for typing, tests in self.reported.items()},
            {typing: tests & wanted for typing, tests in self.logged.items()},
        )

    def pack(self) -> bytes:
        statuses = [pack_bitmap(self.by_status[status]) for status in STATUSES]
        return msgspec.msgpack.encode((statuses, pack_typings(self.reported), pack_typings(self.logged)))

    @classmethod
    def unpack(cls, packed: bytes) -> "ResultSet":
        statuses, reported, logged = _decoder.decode(packed)
        by_status = dict(zip(STATUSES, map(BitMap.deserialize, statuses), strict=True))
        return cls(by_status, unpack_typings(reported), unpack_typings(logged))

    def counted_typings(self, named: Typings) -> Typings:
        """The type under which each typed test counts. One from a log never does: only failures have one."""
        if not self.reported:
            return named
        reported = union(self.reported.values())
        counted = {typing: tests - reported for typing, tests in named.items()}
        return counted | {
            typing: tests | counted.get(typing, BitMap()) for typing, tests in self.reported.items()
        }
