import random

import pytest
from pyroaring import BitMap

from app.analysis.separation import blame

TYPES = ("i8", "i32", "u32", "i64", "f16", "bf16", "f32", "f64")
TESTS = [f"op{op}_{dtype}.cu" for op in range(10) for dtype in TYPES]
FLEET = [
    {"device": "a1", "chipset": "gfx90a", "driver": "6.3"},
    {"device": "a2", "chipset": "gfx90a", "driver": "6.4"},
    {"device": "b1", "chipset": "gfx1100", "driver": "6.3"},
    {"device": "b2", "chipset": "gfx1100", "driver": "6.4"},
    {"device": "b3", "chipset": "gfx1100", "driver": "6.4"},
    {"device": "c1", "chipset": "sm_90", "driver": "580"},
]


@pytest.mark.parametrize(
    ("fails", "expected"),
    [
        (lambda test, on: False, []),
        (lambda test, on: test == TESTS[0], ["1 test fails on every device that ran it"]),
        (lambda test, on: "_f64" in test, ["10 tests fail in f64, on every device that ran them"]),
        (lambda test, on: "op1" in test and on["driver"] == "6.4", ["8 tests fail only with driver 6.4"]),
        (lambda test, on: on["device"] == "b3", ["80 tests fail only on device b3, while its 2 twins pass"]),
        (
            lambda test, on: "op1" in test and on["device"] in ("b2", "b3"),
            ["8 tests fail only on gfx1100 with driver 6.4"],
        ),
        (
            lambda test, on: on["chipset"] == "gfx1100" and ("f16" in test or test == TESTS[0]),
            [
                "10 tests fail only on gfx1100 in bf16",
                "10 tests fail only on gfx1100 in f16",
                "1 test fails only on gfx1100",
            ],
        ),
        (
            lambda test, on: "op1" in test and on["device"] == "c1",
            [
                "8 tests fail only on sm_90 "
                "(or with driver 580 or on device c1: these results cannot tell which)"
            ],
        ),
    ],
)
def test_the_simplest_factors_are_named(service, fails, expected):
    for on in FLEET:
        service.upload({test: "FAIL" if fails(test, on) else "PASS" for test in TESTS}, revision="r1", **on)
    assert [
        found["summary"] for found in service.items("/explain", suite="kernels", revision="r1")
    ] == expected


def test_a_skip_is_no_evidence_and_a_shard_keeps_its_device(service):
    at = {"revision": "r1", "chipset": "gfx90a"}
    service.upload({"a": "FAIL"}, **at, key="job", shard="1/2", device="sick")
    service.upload({"b": "PASS"}, **at, key="job", shard="2/2", device="well")
    service.upload({"a": "UNSUPPORTED"}, revision="r1", chipset="sm_90", device="other")
    assert [found["factors"] for found in service.items("/explain", suite="kernels")] == [{}]
    service.upload({"a": "PASS", "b": "PASS"}, **at, device="well")
    [found] = service.items("/explain", suite="kernels")
    assert (found["factors"], found["twins"]) == ({"device": "sick"}, ["well"])
    assert (found["failed"], found["passed_elsewhere"]) == (1, 1)


def test_scattered_failures_are_almost_never_blamed_on_a_type():
    rng, executed = random.Random(0), BitMap(range(96))
    members = {dtype: BitMap(range(place, 96, 8)) for place, dtype in enumerate(TYPES)}
    draws = [BitMap(rng.sample(range(96), size)) for size in (1, 2, 3, 5, 10, 20, 50, 90) for _ in range(200)]
    assert sum(blame(failing, executed, members) != [([], failing)] for failing in draws) < len(draws) / 200


def test_types_that_always_come_together_cannot_be_told_apart():
    members = {"f16": BitMap(range(10)), "f32": BitMap(range(10)), "i8": BitMap(range(10, 80))}
    assert blame(BitMap(range(10)), BitMap(range(80)), members) == [(["f16", "f32"], BitMap(range(10)))]
