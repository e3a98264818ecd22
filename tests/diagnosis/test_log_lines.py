import pytest

from app.diagnosis.log_lines import missing_features, run_lines, tracker_of
from app.formats.logs import BUFFER_CHARS, MAX_LOG, condense, shorten
from tests.diagnosis.lit_logs import EMPTY_INPUT, command
from workers.runners.lit_hooks.sitecustomize import shorten as on_worker

BUILD, PIPE = "cc a.c -o 'a b'", "env A=1 './a b' 2>&1 | sort |  FileCheck a.c"


@pytest.mark.parametrize(
    "log",
    [
        f"Exit Code: 1\n\nCommand Output (stdout):\n--\n# RUN: at line 1\n{BUILD}\n{command(BUILD)}"
        f"# RUN: at line 2\n{PIPE}\n{command('./a', 1, stdout='x # RUN: at line 9')}{EMPTY_INPUT}\n--\n",
        f"Exit Code: 1\n\n--\nRUN: at line 1: {BUILD}\n+ cc\nRUN: at line 2: {PIPE}\n+ ./a\n+ FileCheck\n",
        f"Exit Code: 1\n\n--\n{BUILD} # RUN: at line 1\n+ cc\n{PIPE} # RUN: at line 2\n+ ./a\n+ sort\n",
        f"Script:\n--\n: 'RUN: at line 1';   {BUILD}\n: 'RUN: at line 2';   {PIPE}\n"
        ": 'RUN: at line 3';   never\n"
        '--\nExit Code: 1\n\n$ ":" "RUN: at line 1"\n$ "cc"\n$ ":" "RUN: at line 2"\n$ "./a"\n',
    ],
    ids=["lit's shell", "bash, lit 18", "bash, lit 20", "lit 17"],
)
def test_run_lines_are_whole_and_end_with_the_one_that_failed(log):
    assert run_lines(log) == run_lines(log.replace("\n", "\r\n")) == [BUILD, PIPE]


@pytest.mark.parametrize(
    ("before", "line", "traces"),
    [
        ("Building...", "/bin/llc a | FileCheck a", "+ FileCheck a\n+ /bin/llc a"),
        ("", "if grep x a; then false; fi", "+ grep x a\n+ false"),
        ("", "X=$(cat a); test $X", "++ cat a\n+ X=\n+ test"),
        ("", '"$CC" a | sort', "+ cc a\n+ sort"),
    ],
)
def test_earlier_output_with_no_line_end_is_no_part_of_the_command(before, line, traces):
    assert run_lines(f"Exit Code: 1\n\n--\n{before}{line} # RUN: at line 2\n{traces}\n") == [line]


def test_a_long_log_keeps_the_command_that_failed_and_its_first_words():
    noise = "one more lane\n" * 20_000
    log = shorten(
        f"Exit Code: 1\n\n--\n{BUILD} # RUN: at line 1\n{noise}{PIPE} # RUN: at line 2\nbad tile\n{noise}"
    )
    assert (run_lines(log), "bad tile" in log, len(log) <= MAX_LOG) == ([BUILD, PIPE], True, True)


@pytest.mark.parametrize("cut", [lambda log: shorten(condense(log)), on_worker])
@pytest.mark.parametrize(
    "echo",
    ["{0} # RUN: at line 1\n", "RUN: at line 1: {0}\n", "# RUN: at line 1\n{0}\n# executed command: x\n"],
)
def test_the_command_that_failed_outlasts_every_cut_of_a_huge_log(cut, echo):
    noise = "one more lane\n" * (BUFFER_CHARS // 20)
    log = f"Exit Code: 1\n\n--\n{echo.format(BUILD)}{noise}{echo.format(PIPE)}{noise}"
    assert run_lines(cut(log)) == [BUILD, PIPE]


def test_without_run_lines_the_command_that_failed_will_do():
    assert run_lines(command("yes", -13) + command("grep x", 1)) == ["grep x"]
    assert run_lines("Exit Code: 1\n\n--\n+ cc a.c\n+ ./a.out\n") == ["./a.out"]
    assert run_lines("+ added line\nAssertionError") == run_lines("") == []


def test_a_tracker_is_a_web_link():
    assert tracker_of("out\nXFAIL-TRACKER: https://bugs.example/1\r\n") == "https://bugs.example/1"
    assert tracker_of("UNSUPPORTED-TRACKER: http://bugs.example/2.") == "http://bugs.example/2"
    assert tracker_of("XFAIL-TRACKER: javascript:alert(1)") is None


def test_missing_features_are_those_that_a_test_asked_for():
    message = "Test requires the following unavailable features: aspect-fp16, cuda || hip\nmore"
    assert missing_features(message) == ["aspect-fp16", "cuda || hip"]
    assert missing_features("Missing required feature(s): sg-32") == ["sg-32"]
    assert missing_features("Test does not support the following features and/or targets: cpu") == ["!cpu"]
    assert missing_features("Test is unsupported") == []
