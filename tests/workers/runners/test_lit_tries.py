"""Tries are combined by the worker and read by the service, so each test goes through both."""

import json
from itertools import permutations

import pytest

from tests.formats.reading import outcomes, read
from workers.runners.lit_results import read_results, write_report
from workers.runners.lit_tries import combine_tries


def attempt(code, *cases):
    output = "".join(f"# | CHIPBOARD-CASE: {case}\n" for case in cases)
    return {"name": "t", "code": code, "output": output, "elapsed": 1}


@pytest.fixture
def combined(tmp_path):
    """Each result's status, message and metrics, which must be the same in every order."""

    def in_order(tries):
        [file] = write_report(tmp_path, [combine_tries(tries)])
        report = read(file.read_bytes())
        assert not [warning for warning in report.warnings if "only failures" not in warning]
        told = sorted((name.split(" (")[0], status) for name, status in outcomes(report))
        assert sorted((result.name, result.status) for result in read_results(file)) == told
        return {
            name: (status, report.messages.get(row), report.metrics_of(row) or None)
            for row, (name, status) in enumerate(outcomes(report))
        }

    def in_every_order(*tries):
        [only] = {json.dumps(in_order(order), sort_keys=True) for order in permutations(tries)}
        return {name: tuple(result) for name, result in json.loads(only).items()}

    return in_every_order


def tally(failed, tries):
    return {"tries": tries, "failed_tries": failed}


@pytest.mark.parametrize(
    ("codes", "status", "metrics"),
    [
        ("PASS FAIL PASS", "flaky", tally(1, 3)),
        ("PASS NOEXE", "flaky", tally(1, 2)),
        ("PASS FLAKYPASS", "flaky", tally(0, 2)),
        ("FAIL TIMEOUT", "timeout", tally(2, 2)),
        ("FAIL UNSUPPORTED", "fail", None),
        ("NOEXE NOEXE", "error", tally(2, 2)),
        ("NOEXE", "error", None),
        ("XFAIL XPASS", "xpass", tally(0, 2)),
    ],
)
def test_a_test(combined, codes, status, metrics):
    assert combined(*map(attempt, codes.split())) == {"t": (status, None, metrics)}


def test_cases_are_flaky_on_their_own_in_a_test_that_always_fails(combined):
    assert combined(
        attempt("FAIL", "pass a", "fail b -- wrong", "fail c -- lane 2", "pass d"),
        attempt("FAIL", "fail a -- lane 1", "fail b -- wrong", "pass c", "pass d"),
    ) == {
        "t": ("fail", None, tally(2, 2)),
        "t:a": ("flaky", "lane 1", tally(1, 2)),
        "t:b": ("fail", "wrong", tally(2, 2)),
        "t:c": ("flaky", "lane 2", tally(1, 2)),
        "t:d": ("pass", None, None),
    }


def test_a_try_that_died_in_a_case_makes_it_flaky_and_loses_no_later_one(combined):
    assert combined(
        attempt("FAIL", "start a type=i8"), attempt("PASS", "start a type=i8", "pass a", "start b", "pass b")
    ) == {"t": ("flaky", None, tally(1, 2)), "t:a": ("flaky", None, tally(1, 2)), "t:b": ("pass", None, None)}


def test_a_case_that_never_ends_in_any_try(combined):
    hung = attempt("TIMEOUT", "start a")
    assert combined(hung, hung)["t:a"] == ("timeout", None, tally(2, 2))


def test_a_case_that_only_ever_failed_stays_failed_in_a_flaky_test(combined):
    assert combined(attempt("FAIL", "fail a"), attempt("PASS", "skip a"))["t:a"] == (
        "fail",
        None,
        tally(1, 1),
    )


def test_cases_of_one_name_and_different_types_are_kept_apart(combined):
    both = attempt("FAIL", "fail a type=f16", "pass a type=f32")
    results = combined(both, both)
    assert (results["t:a (f16)"][0], results["t:a (f32)"][0]) == ("fail", "pass")
