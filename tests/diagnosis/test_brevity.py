import pytest

from app.diagnosis.brevity import brief
from app.diagnosis.failures import diagnose, diagnose_again
from app.domain.status import Status

TYPES = ", ".join(f"pool::Tile<float, {size}>" for size in range(16))
CLUTTER = {
    f"in launch<{TYPES}>(Queue&)": "in launch<…>(Queue&)",
    f"in launch({TYPES})": "in launch(…)",
    f"in launch() [with T = {TYPES}; N = int [4]]": "in launch()",
    f"at {'/stage' * 50}/pool.cpp:9": "at pool.cpp:9",
    "at C:" + "\\Stage One" * 30 + "\\pool.cpp:9": "at pool.cpp:9",
    f"at {'7' * 300}": f"at {'7' * 20}…",
}


def failure(log):
    return diagnose(Status.FAIL, log, "", "a_test")


@pytest.mark.parametrize(("long", "short"), CLUTTER.items(), ids=CLUTTER.values())
def test_clutter_hides_no_reason_and_joins_no_causes(long, short):
    first, second = (failure(f"RuntimeError: {long}: {reason}") for reason in ("no queue", "no pool"))
    assert first.message == f"RuntimeError: {short}: no queue"
    assert first.signature != second.signature
    assert diagnose_again(Status.FAIL, "", first.message, "a_test") == first


def test_a_backtrace_on_the_line_does_not_split_a_cause():
    line = (
        'C++ exception with description "the pool is closed Exception raised from {} at a.cpp:1 frame #0: f'
    )
    first, second = (failure(line.format(function)) for function in ("scan", "sort"))
    assert first == second and first.message.endswith("the pool is closed")


@pytest.mark.parametrize(
    "line",
    [
        f"REQUIRE( same({TYPES}) ) with expansion: false",
        f"Error: no kernel for ({TYPES})",
        f"Error: a < b, c -> d ({TYPES} is not closed",
        f"Error: ({'the pool is closed ' * 20}) for good",
    ],
    ids=["a condition", "the end", "no pair", "no list"],
)
def test_brackets_that_may_hold_the_reason_stay(line):
    assert brief(line) == line


def test_words_after_the_heading_of_a_backtrace_stay():
    line = "Error: the scan of the second pool has ended early. Stack trace: "
    assert brief(f"{line}failed to open the display") == f"{line}failed to open the display"
    assert (
        brief(f"{line}[bt] (0) libscan.so(run+0x22)") == "Error: the scan of the second pool has ended early."
    )
