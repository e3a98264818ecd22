"""Seeded result files that look like a kernel suite's: 96% pass, 3% skip and 1% fail with a 2 KB log."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from xml.sax.saxutils import escape

import msgspec
import numpy as np

AREAS = ("atomics", "blas", "convert", "copy", "image", "math", "matrix", "reduce", "scan", "warp")
TOPICS = ("basic", "edge", "large", "local", "mixed", "random", "strided", "tiled", "unaligned", "wide")
TYPES = ("f16", "bf16", "f32", "f64", "i8", "i32", "u32", "i64", "any", "all")
CHIPSETS = ("gfx90a", "gfx942", "gfx1100", "sm_80", "sm_90")
LOG_BYTES = 2048
PASS, FAIL, SKIP = range(3)

Row = tuple[str, int, float, str]


@lru_cache(1)
def names(count: int) -> list[str]:
    stems = list(product(TYPES, TOPICS, AREAS))
    return [
        f"kernels :: {area}/{topic}/{area}_{dtype}_case{number}.cu"
        for number in range(count)
        for dtype, topic, area in [stems[number % len(stems)]]
    ]


def _log(name: str, values: list[int]) -> str:
    head = f"Exit Code: 1\n\nCommand Output (stdout):\n--\n# RUN: at line 1\n./run {name[11:]}\n"
    lines = "".join(f"# | mismatch at {v % 9973}: expected {v % 65521}, got {v:#010x}\n" for v in values)
    return (head + lines)[:LOG_BYTES]


def rows(count: int, device: int, revision: int, shard: slice = slice(None)) -> Iterator[Row]:
    """Half the failures are the same everywhere, a quarter the chipset's, and a quarter new in each run."""
    chipset, run = (
        np.random.default_rng([1, device % len(CHIPSETS)]),
        np.random.default_rng([2, device, revision]),
    )
    statuses = np.zeros(count, np.uint8)
    statuses[chipset.integers(count, size=count * 3 // 100)] = SKIP
    for source, share in ((np.random.default_rng(0), 200), (chipset, 400), (run, 400)):
        statuses[source.integers(count, size=count // share)] = FAIL
    usual = np.random.default_rng(3).uniform(0.05, 9, count)[shard]
    seconds = (usual * run.uniform(0.98, 1.02, len(usual))).round(5)
    for name, status, duration in zip(
        names(count)[shard], statuses[shard].tolist(), seconds.tolist(), strict=True
    ):
        yield (
            name,
            status,
            duration,
            _log(name, run.integers(2**32, size=42).tolist()) if status == FAIL else "",
        )


def lit_json(results: Iterator[Row]) -> bytes:
    codes = ("PASS", "FAIL", "UNSUPPORTED")
    tests = [
        {"code": codes[s], "elapsed": seconds, "name": name, "output": log}
        for name, s, seconds, log in results
    ]
    return msgspec.json.format(
        msgspec.json.encode({"__version__": [23, 1, 0], "elapsed": 1.0, "tests": tests})
    )


def junit(results: Iterator[Row]) -> bytes:
    cases = []
    for name, status, seconds, log in results:
        folder, _, file = name.rpartition("/")
        ending = ("/>", f"><failure>{escape(log)}</failure></testcase>", "><skipped/></testcase>")[status]
        cases.append(f'<testcase classname="{folder}" name="{file}" time="{seconds}"{ending}\n')
    return f'<?xml version="1.0"?>\n<testsuite name="kernels">\n{"".join(cases)}</testsuite>\n'.encode()


def deqp_csv(results: Iterator[Row]) -> bytes:
    words = ("Pass", "Fail", "Skip")
    return "".join(
        f"dEQP-VK.{name[11:-3].replace('/', '.')},{words[s]},{seconds}\n" for name, s, seconds, _ in results
    ).encode()
