import re
import shutil
from itertools import product

import pytest

from tests.needs import need
from tests.workers.suites.running import INTEGERS, SUITES, WIDTHS, device_with, failing, run
from workers.suites import BUILT_IN

MEMORIES = ("global", "local")
ELEMENTWISE = ("gather", "scatter", "add")
SUB_GROUP = ("load", "store", "shuffle", "reduce")
OPENCL_TYPES = [*INTEGERS, "f16", "f32", "f64"]
NUMBERS = [*OPENCL_TYPES, "bf16"]


def device_for(suite):
    device = device_with(*BUILT_IN[suite].requires, *["sycl-device"] * (suite == "sycl"))
    if suite == "opencl":
        need(device, "no OpenCL device")
    elif not device:
        pytest.skip(f"no device with {', '.join(BUILT_IN[suite].requires)}")
    return device


def cases(operations, dtypes):
    return {f"{operation}/{dtype}x{width}" for operation, dtype, width in product(operations, dtypes, WIDTHS)}


def assert_sound(results, expected_cases):
    assert failing(results) == []
    reported = [result for result in results if result.case]
    assert {result.case for result in reported} >= expected_cases
    for result in reported:
        assert result.case.endswith(f"/{result.dtypes[0]}x{result.width}")
        if result.status == "skip":
            assert re.fullmatch(r"the device lacks \S+fp(16|64)", result.message)
        else:
            assert result.elements[0] == result.elements[1] > 256 * result.width
            assert result.seconds > 0


def files_of_suites():
    return {path for path in SUITES.rglob("*") if path.parent != SUITES / "__pycache__"}


@pytest.mark.long
def test_opencl_suite_has_every_case_and_writes_nothing_beside_its_sources(tmp_path):
    device, before = device_for("opencl"), files_of_suites()
    results = run("opencl", tmp_path, device=device)

    has_sub_groups = {"cl_khr_subgroup_shuffle", "cl_khr_subgroup_extended_types"} <= device.features
    expected = cases(MEMORIES + ELEMENTWISE + SUB_GROUP * has_sub_groups, OPENCL_TYPES)
    assert_sound(results, expected)
    parents = {result.test: result.status for result in results if not result.case}
    assert parents["sub_group.cl"] == ("pass" if has_sub_groups else "skip")
    halves = {result.status for result in results if result.dtypes == ["f16"]}
    assert halves == {"pass" if "cl_khr_fp16" in device.features else "skip"}
    assert files_of_suites() == before


@pytest.mark.parametrize("suite", ["cuda", "hip"])
def test_cuda_and_hip_suites_pass(suite, tmp_path):
    results = run(suite, tmp_path, device=device_for(suite))
    assert_sound(results, cases(MEMORIES + ELEMENTWISE + SUB_GROUP, NUMBERS) | cases(MEMORIES, ["bool"]))


def test_sycl_suite_passes(tmp_path):
    device = device_for("sycl")
    results = run("sycl", tmp_path, device=device)
    assert_sound(results, cases(ELEMENTWISE + SUB_GROUP, NUMBERS))
    [esimd] = (result for result in results if result.test.startswith("esimd") and not result.case)
    assert esimd.status == ("pass" if "gpu-intel" in device.features else "skip")


# Swapped lanes in f32x4, truncation in u64x2, a store too wide in i16x3, a wild store in u8x2,
# and one vector never stored in u8x4.
FAULTS = """
  if (IS(float, 4)) { T t = loaded.lane[0]; loaded.lane[0] = loaded.lane[1]; loaded.lane[1] = t; }
  if (IS(unsigned long, 2)) loaded.lane[0] = (T)(unsigned)loaded.lane[0];
  if (IS(short, 3) && item == 0) out[2 * ITEMS * WIDTH] = loaded.lane[0];
  if (IS(unsigned char, 2)) out[1ul << 60] = loaded.lane[0];
"""
BREAKAGES = {
    "opencl": (
        "global_memory.cl",
        "#define IS(type, width) (__builtin_types_compatible_p(T, type) && WIDTH == width)\n",
        "loaded.all = LOAD(item, a);",
        "STORE(built.all, item,",
    ),
    "cuda": (
        "load_store.cu",
        "#define IS(type, width) (std::is_same_v<T, type> && WIDTH == width)\n",
        "::load(item, a), built;",
        "built.store(item,",
    ),
}


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def copy_of(suite, tmp_path, dtypes, widths):
    """OpenCL keeps only these types and widths: each of its kernels takes a while to compile."""
    suites = shutil.copytree(SUITES, tmp_path / "suites")
    few = f"ELEMENTS, WIDTHS = [e for e in ELEMENTS if e.name in {dtypes}], {widths}\n"
    edit(suites / "opencl/Inputs/harness.py", "SUB_GROUP_OPERATIONS = ", f"{few}SUB_GROUP_OPERATIONS = ")
    return suites / BUILT_IN[suite].folder.name


@pytest.mark.parametrize("suite", BREAKAGES)
def test_a_broken_kernel_fails_in_just_its_type_and_width(suite, tmp_path):
    device = device_for(suite)
    name, macro, load, store = BREAKAGES[suite]
    folder = copy_of(suite, tmp_path, ["u8", "i16", "u64", "f32"], [2, 3, 4])
    edit(folder / name, load, f"{load}\n{macro}{FAULTS}")
    edit(folder / name, store, f"if (!IS(unsigned char, 4) || item != 5) {store}")

    results = run(folder, tmp_path / "out", filter=name, device=device)

    failed = {result.case: result for result in failing(results)}
    assert failed.pop("").test == name
    assert {case: (result.status, result.dtypes, result.width) for case, result in failed.items()} == {
        "global/u8x2": ("crash", ["u8"], 2),
        "global/u8x4": ("fail", ["u8"], 4),
        "global/i16x3": ("fail", ["i16"], 3),
        "global/u64x2": ("fail", ["u64"], 2),
        "global/f32x4": ("fail", ["f32"], 4),
    }
    wrong = {case: r.elements[1] - r.elements[0] for case, r in failed.items() if r.status == "fail"}
    assert not any(result.seconds > 0 for result in failed.values())
    items = wrong["global/u64x2"]
    assert wrong == {"global/f32x4": 2 * items, "global/u64x2": items, "global/u8x4": 4, "global/i16x3": 1}
    got, expected = re.fullmatch(
        r"element 0: got (\d+), expected (\d+)", failed["global/u64x2"].message
    ).groups()
    assert int(got) == int(expected) % 2**32
    assert sum(result.status == "pass" for result in results) >= 7


def test_an_opencl_kernel_that_does_not_build_spoils_no_other(tmp_path):
    device, folder = device_for("opencl"), copy_of("opencl", tmp_path, ["i8"], [1, 2, 3])
    edit(folder / "global_memory.cl", "KERNEL {", "#if WIDTH == 2\n#error no pairs\n#endif\nKERNEL {")
    _, one, two, three = run(folder, tmp_path / "out", filter="global_memory", device=device)
    assert (one.status, two.status, three.status) == ("pass", "error", "pass")
    assert re.fullmatch(r"\S*\s?error: .*no pairs", two.message)
