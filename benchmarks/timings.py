"""What finding the changes in timings costs."""

import json
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import msgspec
import numpy as np

from benchmarks.harness import Bench, show, show_in_yardsticks, timed, yardstick
from benchmarks.workload import names

CHANGES = "/api/v1/timing/changes?suite=kernels"
STARTING_SECONDS = 1.1  # the task has seen by then that the uploads have paused
IDLE_SECONDS = 2
BESIDE, BESIDE_TESTS = 15, 10_000


FileOf = Callable[[int, int, int], bytes]


class _LitTest(msgspec.Struct):
    name: str
    code: str
    elapsed: float


def _values(count: int, device: int, revision: int) -> Iterator[tuple[str, str, float]]:
    """One test in a hundred gets 20% slower, each at its own revision of a year. As many skip by chance."""
    usual, run = np.random.default_rng(3), np.random.default_rng([5, device, revision])
    is_slowed = (np.arange(count) % 100 == 0) & (usual.integers(10, 365, count) <= revision)
    values = usual.uniform(0.05, 9, count) * run.normal(1, 0.01, count) * np.where(is_slowed, 1.2, 1)
    statuses = np.array(["pass", "skip"], object)[(run.random(count) < 0.01).astype(int)]
    return zip(names(count), statuses.tolist(), values.round(5).tolist(), strict=True)


def _durations(count: int, device: int, revision: int) -> bytes:
    """With no failures, whose logs would take most of the time."""
    rows, codes = _values(count, device, revision), {"pass": "PASS", "skip": "UNSUPPORTED"}
    tests = [_LitTest(name, codes[status], value) for name, status, value in rows]
    return msgspec.json.encode({"__version__": [23, 1, 0], "elapsed": 1.0, "tests": tests})


def _metrics(count: int, device: int, revision: int) -> bytes:
    results = [
        {"name": name, "status": status, "metrics": {"time_us": value}}
        for name, status, value in _values(count, device, revision)
    ]
    return msgspec.json.encode({"chipboard": 1, "results": results})


def _wait_until_stored(bench: Bench) -> None:
    while True:
        used = bench.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        if bench.cpu_seconds() - used < 0.1:
            return


def _beside(bench: Bench, body: bytes, first: int) -> list[float]:
    """The median upload and page. They are of another suite, or the task would wait for them to end."""
    samples = []
    for revision in range(first, first + BESIDE):
        upload, run = bench.upload(body, 0, revision, suite="other", branch="pull/1")
        samples.append((upload, timed(lambda run=run: bench.request(f"/runs/{run['id']}"))))
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def _load(bench: Bench, file_of: FileOf, count: int, devices: int, revisions: int) -> None:
    """The history arrives too fast for the task, which then has most of it to search."""
    body = _durations(BESIDE_TESTS, 0, 0)
    _beside(bench, body, 0)  # its names are new only once
    before = _beside(bench, body, BESIDE)

    def send(device: int, revision: int) -> None:
        bench.upload(file_of(count, device, revision), device, revision)

    with ThreadPoolExecutor(2) as pool:
        for revision in range(revisions):
            list(pool.map(send, range(devices), repeat(revision)))
    time.sleep(STARTING_SECONDS)
    busy, used = _beside(bench, body, 2 * BESIDE), bench.cpu_seconds()
    _wait_until_stored(bench)
    left = bench.cpu_seconds() - used
    after = _beside(bench, body, 3 * BESIDE)
    for what, *seconds in zip(
        ("an upload of 10,000 tests", "its run's page"), before, busy, after, strict=True
    ):
        print(
            "  {}: {:.1f} ms before the history, {:.1f} while it is searched, {:.1f} after".format(
                what, *(1000 * one for one in seconds)
            )
        )
    show("the search left after those, processor time", left)


def _measure(
    bench: Bench,
    file_of: FileOf,
    count: int,
    devices: int,
    revisions: int,
    limit: float | None,
    times: int = 7,
) -> None:
    _load(bench, file_of, count, devices, revisions)
    samples = []
    for revision in range(revisions, revisions + times):
        _, run = bench.upload(file_of(count, 0, revision), 0, revision)
        at_once = timed(lambda: bench.request(CHANGES))
        yardsticks = at_once / yardstick()
        _wait_until_stored(bench)
        later = timed(lambda: bench.request(CHANGES))
        gate = timed(lambda run=run: bench.request(f"/api/v1/runs/{run['id']}/gate?slower=0.05"))
        samples.append((at_once, yardsticks, later, gate))
    at_once, yardsticks, later, gate = map(statistics.median, zip(*samples, strict=True))
    show_in_yardsticks("the changes, straight after an upload", at_once, yardsticks, limit)
    show("the changes, once they are stored", later, limit)
    show("a run's gate with `slower`", gate)
    found = json.loads(bench.request(CHANGES))["total"]
    print(f"  {found:,} changes")
    bench.show_memory()


def timing_year(bench: Bench) -> None:
    """the durations of 10,000 tests on 20 devices over 365 revisions"""
    _measure(bench, _durations, 10_000, 20, 365, 1)


def timing_metrics(bench: Bench) -> None:
    """a metric of 10,000 tests on one device over 365 revisions"""
    _measure(bench, _metrics, 10_000, 1, 365, 1)


def timing_large(bench: Bench) -> None:
    """the durations of a million tests on one device over 15 revisions"""
    _measure(bench, _durations, 1_000_000, 1, 12, None, times=3)


ALL = (timing_year, timing_metrics, timing_large)
