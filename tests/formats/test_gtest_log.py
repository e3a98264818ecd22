import pytest

from app.errors import BadInput
from tests.formats.reading import durations, outcomes, read

START = "[==========] Running 2 tests from 1 test suite.\n"
END = "[==========] 2 tests from 1 test suite ran. (3 ms total)\n[  PASSED  ] 2 tests.\n"


def ran(name, ending="       OK ", output="", note=""):
    return f"[ RUN      ] {name}\n{output}[{ending}] {name}{note} (250 ms)\n"


def test_statuses_times_and_reasons():
    skip = ran("S.b", "  SKIPPED ", "t.cc:3: Skipped\nno fp64\n")
    summary = f"{END}[  SKIPPED ] 1 test, listed below:\n[  SKIPPED ] S.b\n"
    report = read(START + ran("S.a", output="no line end") + skip + "[ DISABLED ] S.DISABLED_c\n" + summary)
    assert outcomes(report) == [("S.a", "pass"), ("S.b", "skip"), ("S.DISABLED_c", "skip")]
    assert (durations(report), report.messages) == ([0.25, 0.25, None], {1: "no fp64"})
    assert (report.warnings, report.cut_short) == ([], False)


@pytest.mark.parametrize(
    ("ending", "note"),
    [("       OK ", ""), ("  FAILED  ", ", where TypeParam = pair<int, int> and GetParam() = 4")],
)
def test_a_name_is_the_same_whatever_the_outcome(ending, note):
    suite = "[----------] 1 test from S/0, where TypeParam = pair<int, int>\n"
    report = read(START + suite + ran("S/0.a/1", ending, note=note) + END)
    assert report.names == ["S/0.a/1, where TypeParam = pair<int, int>"]


def test_the_test_that_was_running_crashed_though_another_program_follows():
    report = read(f"{START}[ RUN      ] S.a\nGPU hang\nAborted\n{START}{ran('S.a')}{ran('S.b')}{END}")
    assert outcomes(report) == [("S.a", "crash"), ("S.a", "pass"), ("S.b", "pass")]
    assert (report.logs, report.cut_short, report.repeats_are_tries) == (
        {0: "GPU hang\nAborted"},
        True,
        False,
    )


def test_a_program_that_ends_between_tests_is_cut_short():
    assert read(START + ran("S.a")).cut_short


def test_only_iterations_are_tries():
    run = START + ran("S.a") + ran("S.b") + END
    assert read(
        "".join(f"\nRepeating all tests (iteration {n}) . . .\n\n{run}" for n in (1, 2))
    ).repeats_are_tries
    assert not read(run * 2).repeats_are_tries


@pytest.mark.parametrize(
    ("last_line", "name"),
    [("", "NonTestSuiteFailure"), ("[  FAILED  ] S: SetUpTestSuite or TearDownTestSuite\n", "S")],
)
def test_a_failure_outside_the_tests_is_a_result(last_line, name):
    failure, summary = "t.cc:4: Failure\nno device", f"{END}[  FAILED  ] 0 tests, listed below:\n{last_line}"
    report = read(f"{START}{failure}\n{ran('S.a')}{ran('S.b')}{summary}")
    assert (outcomes(report)[2:], report.logs) == ([(name, "fail")], {2: failure})


def test_each_suite_has_the_failure_of_its_own_set_up():
    failures = {"A": "t.cc:4: Failure\nno device", "B": "t.cc:9: Failure\nno queue"}
    suites = "".join(
        f"[----------] 1 test from {suite}\n{failure}\n{ran(f'{suite}.a')}"
        for suite, failure in failures.items()
    )
    listed = "".join(f"[  FAILED  ] {suite}: SetUpTestSuite or TearDownTestSuite\n" for suite in failures)
    assert [*read(START + suites + END + listed).logs.values()] == [*failures.values()]


def test_a_brief_log_gives_its_failures_and_a_warning():
    report = read(f"t.cc:4: Failure\n3 != 4\n[  FAILED  ] S.a, where GetParam() = 4 (0 ms)\n{END}")
    assert (outcomes(report), report.logs) == ([("S.a", "fail")], {0: "t.cc:4: Failure\n3 != 4"})
    assert "only 1 of 2" in report.warnings[0] and not report.cut_short


def test_a_run_that_its_environment_skipped_has_no_passes():
    with pytest.raises(BadInput, match="an environment skips them"):
        read(f"{START}t.cc:4: Skipped\nno GPU\n{END}")


def test_two_ranks_in_one_log():
    report = read("".join(line * 2 for line in (START + ran("S.a") + ran("S.b") + END).splitlines(True)))
    assert ({status for _, status in outcomes(report)}, report.cut_short) == ({"pass"}, False)
