import random

import pytest

from app.settings import sqlite_url

TYPES = ("float16", "bfloat16", "float32", "float64")
OPS = ("sum", "scatter", "copy", "abs", "cos", "exp", "neg", "tanh", "sort", "softmax", "matmul")
GRID = [f"test_ops::test_{op}[{size}-{dtype}]" for op in OPS for size in (64, 1000, 4096) for dtype in TYPES]
KERNELS = {"cl :: global.cl": ["load"], "cl :: local.cl": ["load"], "cl :: lanes.cl": ["shuffle", "vote"]}
VECTORS = [
    (dtype, width) for dtype in ("i8", "i32", "f16", "bf16", "f32", "f64") for width in (1, 2, 3, 4, 8, 16)
]


@pytest.fixture
def database_url(tmp_path):
    return sqlite_url(tmp_path)


def explained(service, results, **query):
    service.upload(results, revision="r1", chipset="sm_90", **query)
    return service.items("/explain", suite=query.get("suite", "kernels"))


def grid(fails):
    return {name: "FAIL" if fails(name) else "PASS" for name in GRID}


def kernels(*faults):
    """A case fails if its whole name has all the words of a fault."""
    results = {}
    for test, operations in KERNELS.items():
        lines = []
        for operation in operations:
            for dtype, width in VECTORS:
                case = f"{operation}/{dtype}x{width}"
                fails = any(all(word in f"{test}:{case}." for word in fault.split()) for fault in faults)
                lines.append(
                    f"CHIPBOARD-CASE: {'fail' if fails else 'pass'} {case} type={dtype} width={width}"
                )
        output = "\n".join(lines)
        results[test] = ("FAIL" if ": fail" in output else "PASS", output)
    return results


def pieces(found):
    return [(" ".join(one["factors"].values()), one["tests"]) for one in found]


def test_a_type_is_named_with_its_family_and_counts_in_the_verdict_and_on_the_pages(service):
    service.upload(grid(lambda name: False), revision="r0", chipset="sm_90")
    run = service.upload(
        grid(lambda name: "sum" in name and "bfloat" in name), revision="r1", chipset="sm_90"
    )
    verdict = service.get(f"/runs/{run['id']}/gate")
    assert verdict["explanation"] == [
        "3 tests fail in bf16, wherever they ran: "
        "all 3 such tests in test_ops::test_sum, against 0 of 9 others"
    ]
    contrast = {"families": ["test_ops::test_sum"], "such_tests": 3, "others": 9, "others_failing": 0}
    assert verdict["findings"][0]["contrast"] == contrast
    for page in (f"/runs/{run['id']}/gate?panel=true", "/revision"):
        assert "all 3 such tests in <b>test_ops::test_sum</b>" in service.http.get(page).text


@pytest.mark.parametrize(
    ("fails", "expected"),
    [
        (
            lambda name: ("sum" in name and "bfloat" in name) or ("sort" in name and "float64" in name),
            [("bf16", 3), ("f64", 3)],
        ),
        (lambda name: ("sum" in name and "bfloat" in name) or "sort" in name, [("", 12), ("bf16", 3)]),
        (lambda name: ("sum" in name and "bfloat" in name) or name == GRID[-1], [("bf16", 3), ("", 1)]),
        (lambda name: "sum" in name and "float16" in name, [("bf16", 3), ("f16", 3)]),
        (lambda name: "sum" in name, [("", 12)]),
        (lambda name: "sum[64-" in name, [("", 4)]),
        (lambda name: name == GRID[1], [("", 1)]),
        (lambda name: name in GRID[18:], [("", 114)]),
        (lambda name: True, [("", 132)]),
    ],
    ids=[
        "two types",
        "a family too",
        "a stray too",
        "two in one",
        "family",
        "size",
        "one",
        "cascade",
        "outage",
    ],
)
def test_only_a_type_that_explains_the_failures_is_named(service, fails, expected):
    assert pieces(explained(service, grid(fails))) == expected


@pytest.mark.parametrize(
    ("names", "family"),
    [
        ("test_ops::test_{op}[{dtype}]", "test_ops"),
        ("test_ops::test_all[{op}-torch.{dtype}]", "test_ops::test_all"),
    ],
)
def test_a_family_is_not_named_by_a_piece_of_a_name(service, names, family):
    own = {names.format(op=op, dtype=dtype): dtype == "bfloat16" for op in OPS for dtype in TYPES}
    results = {name: "FAIL" if fails else "PASS" for name, fails in own.items()}
    [found] = explained(service, results | {f"other_{name}": "PASS" for name in GRID})
    assert found["contrast"]["families"] == [family]


def test_one_type_in_several_families_is_one_explanation(service):
    [found] = explained(service, grid(lambda name: "bfloat" in name and ("sum" in name or "matmul" in name)))
    assert found["summary"].endswith(
        "all 6 such tests in test_ops::test_matmul and test_ops::test_sum, against 0 of 18 others"
    )


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        (["global /bf16x8."], [("bf16 8", 1)]),
        (["shuffle /bf16x8."], [("bf16 8", 1)]),
        (["load /bf16x8."], [("bf16 8", 2)]),
        (["lanes /bf16x8.", "local /bf16x8."], [("bf16 8", 3)]),
        (["global /bf16"], [("bf16", 6)]),
        (["vote x3."], [("3", 6)]),
        (["global /bf16x8.", "vote /f64x2."], [("bf16 8", 1), ("f64 2", 1)]),
        (["global /bf16x8.", "vote /f64"], [("f64", 6), ("bf16 8", 1)]),
        (["global /bf16x8.", "vote /f64x2.", "local /i8x3.", "shuffle /f32x1."], [("", 4)]),
        (["local"], [("", 36)]),
    ],
)
def test_cases_are_explained_without_their_parents(service, faults, expected):
    assert pieces(explained(service, kernels(*faults))) == expected


@pytest.mark.parametrize(("fault", "expected"), [("bf16", [("bf16", 6)]), ("pack", [("", 24)])])
def test_a_family_with_widths_of_its_own_is_not_split_by_them(service, fault, expected):
    own = [
        f"test_pack::test_{op}[{dtype}x{width}]"
        for op in ("in", "out")
        for dtype in ("i16", "f16", "bf16", "f32")
        for width in (2, 4, 8)
    ]
    results = grid(lambda name: False) | {name: "FAIL" if fault in name else "PASS" for name in own}
    assert pieces(explained(service, results)) == expected


def test_a_lone_case_is_shown_against_its_siblings(service):
    [found] = explained(service, kernels("global /bf16x8."))
    assert found["summary"] == (
        "1 test fails in bf16 at width 8, wherever it ran: "
        "the only such test in cl :: global.cl:load, against 0 of 35 others"
    )


def test_a_parent_counts_where_it_fails_by_itself(service):
    service.upload(kernels() | {"cl :: global.cl": "FAIL"}, revision="r1", chipset="gfx90a")
    found = explained(service, kernels("global /bf16x8."))
    assert {test["name"] for one in found for test in one["examples"]} == {
        "cl :: global.cl",
        "cl :: global.cl:load/bf16x8",
    }


def test_an_outage_that_begins_with_a_type_is_not_put_down_to_it(service):
    names = sorted(f"vk.{op}.{dtype}.case{number}" for op in OPS for dtype in TYPES for number in range(5))
    lost = names[names.index("vk.cos.float64.case0") :][:65]
    assert pieces(explained(service, dict.fromkeys(names, "PASS") | dict.fromkeys(lost, "FAIL"))) == [
        ("", 65)
    ]


def test_a_cascade_that_begins_with_a_type_is_not_put_down_to_it(service):
    by_type = [name for dtype in TYPES for name in GRID if name.endswith(f"-{dtype}]")]
    poisoned = dict.fromkeys(by_type[-33:], ("FAIL", "CUDA error: device-side assert triggered"))
    assert pieces(explained(service, dict.fromkeys(by_type, "PASS") | poisoned)) == [("", 33)]


def test_a_familys_type_is_found_among_many_scattered_failures(service):
    names = [f"vk.op{op}.size{size}.{dtype}" for op in range(100) for size in range(8) for dtype in TYPES]
    planted = [name for name in names if name.startswith("vk.op42.") and "bfloat" in name]
    others = random.Random(0).sample([name for name in names if ".op42." not in name], 100)
    found = explained(service, dict.fromkeys(names, "PASS") | dict.fromkeys(planted + others, "FAIL"))
    assert pieces(found) == [("", 100), ("bf16", 8)]


def test_scattered_failures_are_put_down_to_no_type(service):
    rng = random.Random(0)
    for size in (2, 3, 5, 8, 13, 21, 40):
        failing = rng.sample(GRID, size)
        assert pieces(explained(service, grid(failing.__contains__), suite=f"s{size}")) == [("", size)]


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        (["sum_cuda_float16", "sum_cuda_bfloat16"], [("bf16", 3), ("f16", 3)]),
        (["sum_cuda_bfloat16", "sort_cuda_float64"], [("bf16", 3), ("f64", 3)]),
        (["sum_cuda_bfloat16", "sort_cuda"], [("", 12), ("bf16", 3)]),
        (["out_sum_cuda_float16", "grad_abs_cuda_float16", "view_cos_cuda_float64"], [("", 3)]),
    ],
)
def test_a_family_may_be_named_in_the_middle_of_its_tests(service, faults, expected):
    templates = ("out", "grad", "view")
    names = [f"TestOps::test_{one}_{op}_cuda_{dtype}" for one in templates for op in OPS for dtype in TYPES]
    results = {name: "FAIL" if any(fault in name for fault in faults) else "PASS" for name in names}
    assert pieces(explained(service, results)) == expected


def test_one_type_of_a_catch2_template_is_named(service):
    names = [f"Unit_{op} - {dtype}" for op in OPS for dtype in ("int", "float", "double")]
    results = dict.fromkeys(names, "PASS") | {"Unit_sum - double": "FAIL"}
    assert pieces(explained(service, results)) == [("f64", 1)]
