"""Which parts of a run are tries of one job. With shards, all the jobs of a CI matrix may be in one run."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import permutations
from typing import NamedTuple, TypeVar

K = TypeVar("K", bound=Hashable)


class Origin(NamedTuple):
    """What an upload said of itself."""

    attempt: int = 1
    repeat: bool = False
    shard: int = 1
    partial: bool = False
    device: str | None = None
    driver: str | None = None
    toolchain: str | None = None

    @property
    def is_rerun(self) -> bool:
        """Of a few tests. It names any shard, and runs wherever its user is."""
        return self.partial and self.attempt > 1


class Lineage:
    """Parts are known by their places in the list, whose order changes nothing.

    Another toolchain or driver is another job. Another card is a retry on another runner, unless two cards
    have sent the same attempt of the same shard.
    """

    def __init__(self, origins: Sequence[Origin]) -> None:
        self._origins = origins
        regular = [one for one in origins if not one.is_rerun] or origins
        # A lone value is the whole run's, whichever of the uploads name it.
        telling = [
            name
            for name in ("toolchain", "driver")
            if len({getattr(one, name) for one in regular} - {None}) > 1 or _collide(regular, name)
        ]

        def software(one: Origin) -> tuple[str | None, ...]:
            return tuple(getattr(one, name) for name in telling)

        by_card = {key for key, own in _grouped(regular, software).items() if _collide(own, "device")}

        def job(one: Origin) -> tuple[str | None, ...]:
            return *software(one), one.device if software(one) in by_card else None

        self._jobs = list(map(job, origins))
        slots = _grouped(regular, lambda one: (one.shard, one.attempt)).values()
        self._rivals = {pair for slot in slots for pair in permutations(set(map(job, slot)), 2)}

    @property
    def is_matrix(self) -> bool:
        return bool(self._rivals)

    def jobs(self) -> list[list[int]]:
        """Outside a matrix, a rerun is a try of every job."""
        found = defaultdict[Hashable, list[int]](list)
        shared = list[int]()
        for place, (one, job) in enumerate(zip(self._origins, self._jobs, strict=True)):
            (shared if one.is_rerun and not self.is_matrix else found[job]).append(place)
        return [sorted(own + shared) for own in found.values()] or [shared]

    def is_made_good(self, place: int) -> bool:
        """Its shard was run again, by no job that ran beside it. A repeat would have run anyway."""
        own, job = self._origins[place], self._jobs[place]
        return any(
            (one.shard, one.partial) == (own.shard, own.partial)
            and one.attempt > own.attempt
            and not one.repeat
            and ((job, other) not in self._rivals or _may_be(job, other))
            for one, other in zip(self._origins, self._jobs, strict=True)
        )


def shards_reported(origins: Sequence[Origin]) -> set[int]:
    """In a matrix over toolchains or drivers, by each of them."""
    groups = [list(origins)]
    for name in ("toolchain", "driver"):
        groups = [own for group in groups for own in _apart(group, name)]
    return set.intersection(*({one.shard for one in group} for group in groups))


def _may_be(job: Sequence[str | None], other: Sequence[str | None]) -> bool:
    """A step that only reports an error often names less than the job's results do."""
    return all(own in (None, theirs) for own, theirs in zip(job, other, strict=True))


def _apart(origins: list[Origin], name: str) -> Iterable[list[Origin]]:
    named = [one for one in origins if getattr(one, name) is not None]
    return _grouped(named, lambda one: getattr(one, name)).values() if _collide(named, name) else [origins]


def _collide(origins: Sequence[Origin], name: str) -> bool:
    """Whether one attempt of one shard came with two values."""
    slots = {(one.shard, one.attempt) for one in origins}
    return len({(one.shard, one.attempt, getattr(one, name)) for one in origins}) > len(slots)


def _grouped(origins: Iterable[Origin], key: Callable[[Origin], K]) -> dict[K, list[Origin]]:
    groups = defaultdict(list)
    for one in origins:
        groups[key(one)].append(one)
    return groups
