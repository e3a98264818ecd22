import json

import pytest

from app.errors import BadInput
from app.formats import source
from app.ingest.repeated_names import one_row_per_test
from tests.formats.reading import durations, junit, metrics, outcomes, read, statuses


@pytest.mark.parametrize(
    ("attributes", "children", "status"),
    [
        ("", "", "pass"),
        ("", "<system-out>fine</system-out>", "pass"),
        ('status="run"', "<failure/>", "fail"),
        ("", "<skipped/><error/><failure/>", "error"),
        ("", "<failure/><rerunFailure/>", "fail"),
        ("", "<flakyFailure/>", "flaky"),
        ("", '<skipped type="pytest.xfail"/>', "xfail"),
        ("", '<skipped type="XFAIL"/>', "xfail"),
        ("", "<rerun/><rerun/>", "flaky"),
        ("", "<rerun/><failure/>", "fail"),
        ("", "<rerun/><skipped/>", "skip"),
        ('status="run"', '<skipped message="TEST_CASE tagged with !mayfail"/><failure/>', "xfail"),
        ('status="notrun"', '<skipped message="Insufficient resources"/>', "error"),
        ('status="disabled"', "", "skip"),
        ('status="run" result="interrupted"', "", "error"),
        ('status="Aborted"', "", "error"),
        ('status="failed"', "", "fail"),
        ('status="crash"', "<error/>", "crash"),
        ('status="run" result="skipped"', "", "skip"),
        ('status="notrun"', '<skipped message="SKIP_RETURN_CODE=77"/>', "skip"),
        ('status="notrun"', '<skipped message="Unable to find executable"/>', "error"),
        ('status="fail"', '<failure message="Timeout"/>', "timeout"),
        ("", '<failure message="Timeout"/>', "fail"),
    ],
)
def test_statuses(attributes, children, status):
    assert statuses(read(junit(f'<testcase name="a" {attributes}>{children}</testcase>'))) == [status]


@pytest.mark.parametrize("child", ["", "<failure/>"])
@pytest.mark.parametrize(
    ("suite", "attributes", "name"),
    [
        ("gfx90a", 'classname="Gemm" name="a"', "gfx90a::Gemm::a"),
        ("pytest", 'classname="ops.Test" name="add[f32]"', "ops.Test::add[f32]"),
        ("Gemm-20250106100000", 'classname="Gemm" name="a"', "Gemm::a"),
        ("SYCL", 'classname="SYCL.Basic" name="a.cpp"', "SYCL::Basic::a.cpp"),
        ("(empty)", 'classname="scan" name="scan" status="run"', "scan"),
        ("pkg/t", 'name="pkg/t"', "pkg/t"),
        ("S", 'classname="S" name="a" status="run" result="completed"', "S.a"),
        ("S/1", 'classname="S/1" name="a" status="run" type_param="int"', "S/1.a, where TypeParam = int"),
        ("", "", "(unnamed)"),
    ],
)
def test_a_name_is_the_same_whatever_the_outcome(suite, attributes, name, child):
    report = read(f'<testsuite name="{suite}"><testcase {attributes}>{child}</testcase></testsuite>')
    assert report.names == [name]


def test_nested_suites_and_repeats_stay_in_order():
    case = '<testcase name="a"/>'
    report = read(
        junit(f'{case}<testsuite name="in">{case}</testsuite><testcase name="a"><error/></testcase>{case}')
    )
    assert outcomes(report) == [
        ("gpu::a", "pass"),
        ("gpu::in::a", "pass"),
        ("gpu::a", "error"),
        ("gpu::a", "pass"),
    ]


def test_a_wrapper_around_cases_does_not_hide_their_suite():
    assert read(junit('<testcases><testcase name="a"/></testcases>')).names == ["gpu::a"]


def test_times():
    times = ["0,16", "1,024.12", "1.024,12", "", "NaN", "-5"]
    report = read(junit("".join(f'<testcase name="a" time="{time}"/>' for time in times) + "<testcase/>"))
    assert durations(report) == [0.16, 1024.12, 1024.12, None, None, None, None]


def test_message_log_and_properties():
    report = read(
        junit(
            '<testcase name="a"><properties><property name="ms" value="1.5"/><property name="id" value="07"/>'
            '</properties><failure message="off">trace</failure><system-err>err</system-err></testcase>'
        )
    )
    assert (report.messages, report.logs) == ({0: "off"}, {0: "trace\nerr"})
    assert metrics(report) == {0: {"ms": 1.5, "id": "07"}}


def test_a_long_message_is_cut_and_kept_as_the_log():
    report = read(junit(f'<testcase name="a"><failure message="{"x" * 5000}"/></testcase>'))
    assert (len(report.messages[0]), len(report.logs[0])) == (1000, 5000)


def test_failures_with_no_log_get_that_of_their_suite():
    cases = '<testcase name="a"/><testcase name="b" status="failed"/><testcase name="c"><error/></testcase>'
    assert read(junit(f"{cases}<system-out>all</system-out>")).logs == {1: "all", 2: "all"}


def test_a_suite_that_could_not_start_is_a_result():
    assert outcomes(read(junit('<error message="no device"/>'))) == [("gpu", "error")]


def test_the_test_that_pytest_was_interrupted_in_is_no_pass():
    report = read(junit('<testcase name="a" time="1"/><testcase time="0.000"/>'))
    assert (outcomes(report), report.cut_short) == ([("gpu::a", "pass")], True)


def test_nameless_tests_are_not_tries_of_one():
    report = read("<testsuite><testcase><failure/></testcase><testcase/></testsuite>")
    assert outcomes(report) == [("(unnamed)", "fail"), ("(unnamed) 2", "pass")]


def test_a_googletest_listing_is_not_a_run():
    suite = '<testsuite name="S" tests="1">\n<testcase name="a" file="a.cc" line="3" />\n</testsuite>'
    with pytest.raises(BadInput, match="gtest_list_tests"):
        read(f'<testsuites tests="1" name="AllTests">\n{suite}</testsuites>')


@pytest.mark.parametrize("window", [64, 101, 2**17])
def test_outcomes_stay_with_their_cases_wherever_the_window_ends(monkeypatch, window):
    monkeypatch.setattr(source, "CHUNK", window)
    children = ["", "<failure>off</failure>", "", "<skipped/>"] * 10
    cases = [f'<testcase name="t{at}">{child}</testcase>\n' for at, child in enumerate(children)]
    report = read(junit("".join(cases)))
    assert statuses(report) == ["pass", "fail", "pass", "skip"] * 10
    assert report.logs == dict.fromkeys(range(1, 40, 4), "off")


@pytest.mark.parametrize(("reason", "cut_short"), [("User interrupt", True), ("no fp64", False)])
def test_a_lit_run_that_stopped_early_is_incomplete(reason, cut_short):
    assert read(junit(f'<testcase name="a"><skipped message="{reason}"/></testcase>')).cut_short == cut_short


def test_one_name_in_two_files_is_two_tests():
    output = "<system-out>CHIPBOARD-CASE: pass x</system-out>"
    report = read(
        junit(
            f'<testcase name="a" file="f16.cu"><failure/>{output}</testcase>'
            f'<testcase name="a" file="f32.cu">{output}</testcase>'
            '<testcase name="b" file="f16.cu"/><testcase name="b" file="f16.cu"/>'
        )
    )
    assert [name.removeprefix("gpu::") for name in report.names] == [
        *("a (f16.cu)", "a:x (f16.cu)", "a (f32.cu)", "a:x (f32.cu)", "b", "b")
    ]


@pytest.mark.parametrize(("host", "are_tries"), [("tbd", False), ("lab1", True)])
def test_catch2_has_no_tries(host, are_tries):
    report = read(f'<testsuite hostname="{host}"><testcase name="a"/><testcase name="a"/></testsuite>')
    assert report.repeats_are_tries == are_tries


@pytest.mark.parametrize(
    ("children", "log"),
    [
        (
            '<failure message="not close&#10;Mismatched: 12"/><system-out>out</system-out>',
            "not close\nMismatched: 12\nout",
        ),
        ('<failure message="first"> </failure><failure message="second"/>', "first\nsecond"),
        ('<failure message="3 != 4"/>', "3 != 4"),
    ],
)
def test_a_message_with_no_body_is_the_log(children, log):
    assert read(junit(f'<testcase name="a">{children}</testcase>')).logs == {0: log}


@pytest.mark.parametrize(
    ("totals", "children", "warns", "incomplete"),
    [
        ('errors="2"', "", True, True),
        ('failures="1" errors="1"', "<failure/>", True, False),
        ('failures="2"', "<failure/><failure/>", False, False),
        ('failures="1"', "<flakyFailure/>", False, False),
        ('failures="many"', "", False, False),
    ],
)
def test_failures_that_stand_only_in_the_totals(totals, children, warns, incomplete):
    cases = f'<testcase name="a">{children}</testcase><testcase name="b"/>'
    for document in (
        f"<testsuites {totals}><testsuite {totals}>{cases}</testsuite></testsuites>",
        f"<testsuites {totals}><testsuite>{cases}</testsuite></testsuites>",
    ):
        report = read(document)
        assert (len(report.warnings), report.cut_short) == (warns, incomplete)


@pytest.mark.parametrize(
    ("program", "test", "status"),
    [
        ("2026-01-05T10:00:00.120", "1970-01-01T00:00:00.000", "skip"),
        ("2026-01-05T10:00:00.120", "1969-12-31T16:00:00.000", "skip"),
        ("2026-01-05T10:00:00.120", "2026-01-05T10:00:00.121", "pass"),
        ("1970-01-01T00:14:58.000", "1970-01-01T00:15:00.000", "pass"),
    ],
)
def test_a_test_that_googletest_never_started_did_not_pass(program, test, status):
    case = f'<testcase name="a" status="run" result="completed" timestamp="{test}"/>'
    xml = f'<testsuites timestamp="{program}"><testsuite name="S">{case}</testsuite></testsuites>'
    tests = [{"name": "a", "status": "RUN", "result": "COMPLETED", "timestamp": test}]
    for content in (xml, json.dumps({"timestamp": program, "testsuites": [{"testsuite": tests}]})):
        report = read(content)
        assert (statuses(report), bool(report.warnings)) == ([status], status == "skip")


def pytest_run(totals, *cases):
    listed = "".join(f'<testcase name="{name}">{children}</testcase>' for name, children in cases)
    return one_row_per_test([read(f'<testsuite name="pytest" {totals}>{listed}</testsuite>')])


def test_the_tries_that_pytest_reran_had_failed():
    report = pytest_run(
        'failures="1" skipped="1" tests="4"',
        *(("mended", ""), ("mended", ""), ("gone", ""), ("gone", "<skipped/>")),
        *(("broken", ""), ("broken", ""), ("broken", "<failure/>"), ("fine", "")),
    )
    assert outcomes(report) == [("mended", "flaky"), ("gone", "skip"), ("broken", "fail"), ("fine", "pass")]
    assert report.metrics_of(2) == {"tries": 3, "failed_tries": 3}


def test_a_test_that_pytest_counted_twice_was_not_rerun():
    assert statuses(pytest_run('tests="2"', ("a", ""), ("a", ""))) == ["pass"]


def test_subtests():
    assert statuses(pytest_run('skipped="1" tests="4"', ("a", "<skipped/>"))) == ["pass"]
    assert statuses(pytest_run('skipped="1" tests="2"', ("a", "<skipped/>"))) == ["skip"]
    assert statuses(pytest_run('failures="1" tests="4"', ("a", "<failure/>"), ("a", ""))) == ["fail"]
    whose_unknown = pytest_run('skipped="1" tests="5"', ("a", "<skipped/>"), ("b", ""))
    assert statuses(whose_unknown) == ["skip", "pass"] and "subtest" in whose_unknown.warnings[0]
