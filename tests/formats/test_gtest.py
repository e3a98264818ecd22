import json

import pytest

from app.errors import BadInput
from app.formats.gtest import full_name
from tests.formats.reading import durations, metrics, outcomes, read


def document(*tests):
    return json.dumps({"tests": len(tests), "testsuites": [{"name": "S", "testsuite": tests}]})


def test_outcomes_and_properties():
    report = read(
        document(
            {"name": "a", "status": "RUN", "result": "COMPLETED", "time": "1.25s", "gflops": "91"},
            {"name": "b", "status": "RUN", "result": "COMPLETED", "failures": [{"failure": "x"}] * 2},
            {"name": "c", "status": "RUN", "result": "SKIPPED", "skipped": [{"message": "no fp8"}]},
            {"name": "DISABLED_d", "status": "NOTRUN"},
        )
    )
    assert outcomes(report) == [("S.a", "pass"), ("S.b", "fail"), ("S.c", "skip"), ("S.DISABLED_d", "skip")]
    assert (durations(report)[0], metrics(report)) == (1.25, {0: {"gflops": 91}})
    assert (report.logs, report.messages) == ({1: "x\nx"}, {2: "no fp8"})


def test_a_shuffled_run_is_put_in_the_order_in_which_it_ran():
    tests = [("late", "09.000", "0"), ("slow", "08.000", "0.9"), ("quick", "08.000", "0")]
    fields = [
        {"name": name, "status": "RUN", "result": "completed", "time": time}
        | {"timestamp": f"2026-01-02T03:04:{start}"}
        for name, start, time in tests
    ]
    in_json = document(*fields[:1], fields[1] | {"failures": [{"failure": "x"}]}, *fields[2:])
    cases = "".join(
        "<testcase classname='S' {}>{}</testcase>".format(
            " ".join(f'{key}="{value}"' for key, value in one.items()),
            "<failure>x</failure>" * (one["name"] == "slow"),
        )
        for one in fields
    )
    in_xml = f'<testsuites random_seed="7"><testsuite name="S">{cases}</testsuite></testsuites>'
    for report in read(in_json.replace("{", '{"random_seed": 7, ', 1)), read(in_xml):
        assert outcomes(report) == [("S.quick", "pass"), ("S.slow", "fail"), ("S.late", "pass")]
        assert (report.logs, durations(report)[1]) == ({1: "x"}, pytest.approx(0.9))
    assert read(in_json).names[0] == "S.late"


def test_a_listing_is_not_a_run():
    with pytest.raises(BadInput, match="no test results"):
        read(document({"name": "a", "file": "a.cc", "line": 1}))


@pytest.mark.parametrize(
    ("name", "value", "wanted"),
    [
        ("a/3", "(f16, 4)", "S.a/3, where GetParam() = (f16, 4)"),
        ("a/3", "16-byte object <01-00 00-00>", "S.a/3"),
        ("a/3", '0x55d0c1a2 pointing to "x"', "S.a/3"),
        ("a/f16_4", "(f16, 4)", "S.a/f16_4"),
    ],
)
def test_only_a_stable_value_enters_a_name(name, value, wanted):
    assert full_name("S", name, None, value) == wanted


def test_the_comma_before_an_environments_failure_may_be_missing():
    suite = '{"name": "S", "testsuite": [{"name": "a", "status": "RUN"}]}'
    outside = '{"name": "Outside", "testsuite": [{"name": "", "status": "RUN", "failures": [{}]}]}'
    assert outcomes(read(f'{{"testsuites": [{suite} {outside}]}}')) == [("S.a", "pass"), ("Outside", "fail")]
