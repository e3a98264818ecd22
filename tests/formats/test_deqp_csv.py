import pytest

from app.errors import BadInput
from tests.formats.reading import durations, outcomes, read, statuses


@pytest.mark.parametrize("time", ["", ",0.5"])
def test_statuses(time):
    wanted = {"Pass": "pass", "Warn": "pass", "Flake": "flaky", "KnownFlake": "flaky", "Skip": "skip"}
    wanted |= {"ExpectedFail": "xfail", "UnexpectedPass": "xpass", "UnexpectedImprovement(Pass)": "xpass"}
    wanted |= {
        "UnexpectedImprovement(Fail)": "fail",
        "Missing": "error",
        "Crash": "crash",
        "Timeout": "timeout",
    }
    report = read("".join(f"t,{word}{time}\n" for word in wanted))
    assert (statuses(report), report.messages[1]) == (list(wanted.values()), "Warn")


@pytest.mark.parametrize(
    "content",
    [
        "spec@a,b 1,Pass,0.25\nc,Fail,2",
        "# a comment, with, commas\n\nspec@a,b 1,Pass,0.25\n\nc,Fail,2\n",
        "spec@a,b 1,Pass,0.25,\nc,Fail,2,\n,,,\n",
        'name,status,time\n"spec@a,b 1","Pass","0.25"\n"c","FAIL","2"\n',
        "sep=;\nspec@a,b 1;Pass;0,25\nc;Fail;2\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    report = read(content)
    assert (outcomes(report), durations(report)) == ([("spec@a,b 1", "pass"), ("c", "fail")], [0.25, 2])


def test_a_new_status_or_an_odd_time_does_not_cost_a_result():
    report = read("a,Pass,n/a\nb,Melted,1\n")
    assert (statuses(report), durations(report)) == (["pass", "error"], [None, 1])
    assert "'Melted'" in report.warnings[0]


def test_a_cut_off_last_line_is_left_out():
    report = read("a,Pass,1\nb,Pass,1\nc,Pa")
    assert (report.names, report.cut_short) == (["a", "b"], True)


def test_a_broken_line_is_refused_by_its_number():
    with pytest.raises(BadInput, match=r"Line 20001 .*'oops'"):
        read("group.case,Pass,1\n" * 20_000 + "oops\na,Pass,1\n")
