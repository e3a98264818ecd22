"""runs, failures, history, compare, query and report, against the real service."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from rich.cells import cell_len
from typer.testing import CliRunner

from tests.cascades.stories import pytest_name, told
from tests.histories import History, fails, names
from workers.client import http
from workers.commands import commands

ODD = "::error::[bold]x\x1b[2J\x9b\u202e"
TESTS = ["add", "a_add", "mul", ODD]


@pytest.fixture(scope="module")
def runs(shared_service):
    history = History(shared_service, "read", TESTS)
    found = SimpleNamespace(
        good=history.main(1, device="a"),
        twin=history.main(2, device="b"),
        bad=history.main(2, fails("add") | fails(ODD, "error: \x1b]0;title\x07 wrong"), device="a"),
        cut=history.pull(1, shard="1/2", revision="cut"),
        idle=history.pull(1, dict.fromkeys(TESTS, "UNSUPPORTED")),
    )
    return SimpleNamespace(**{name: run["id"] for name, run in vars(found).items()})


@pytest.fixture
def chipboard(shared_service, runs, monkeypatch):
    monkeypatch.setenv("CHIPBOARD_SERVER", shared_service.url)
    monkeypatch.setattr(http, "LARGEST_PAGE", 1)

    def run(*words, status=0):
        done = CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == status, done.output
        assert not set("\x1b\x9b\x07") & set(done.output)
        assert not any(line.strip().startswith("::") for line in done.output.splitlines())
        return json.loads(done.stdout) if "--json" in words else done

    return run


def rows(done):
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


def test_runs(chipboard, runs):
    listed = rows(chipboard("runs", "--suite", "read", "--branch", "main"))
    assert listed[1:] == [
        f"{runs.bad} read r2 main gfx90a a 4 2",
        f"{runs.twin} read r2 main gfx90a b 4 0",
        f"{runs.good} read r1 main gfx90a a 4 0",
    ]
    latest = chipboard("runs", "--suite", "read", "--limit", 2, "--json", "--check", status=1)
    assert [run["id"] for run in latest["items"]] == [runs.idle, runs.cut] and latest["next"]
    chipboard("runs", "--suite", "read", "--until", "2023-11-14T23:30", "--check")
    assert rows(chipboard("runs", "--suite", "read", "--device", "z", "--check", status=1)) == [
        "No run fits."
    ]


def test_failures(chipboard, runs):
    assert "fail add error: lane 3 holds 0.5, expected 1.5" in rows(chipboard("failures", runs.bad, status=1))
    assert names(chipboard("failures", runs.bad, "--json", status=1)["items"]) == [ODD, "add"]
    assert "The first 1 of 2 failures" in chipboard("failures", runs.bad, "--limit", 1, status=1).stdout
    assert "No test failed." in rows(chipboard("failures", runs.good))
    for run, why in ((runs.cut, "it lacks 1 of 2 shards"), (runs.idle, "No test was executed")):
        done = chipboard("failures", run, status=1)
        assert why in done.stderr and "No test failed" not in done.stdout
    assert "There is no run" in chipboard("failures", 10**6, status=2).stderr


def test_failures_lead_with_a_cascades_suspect(chipboard, shared_service):
    run = shared_service.upload(told("....Aaaa"), suite="cascading")["id"]
    shown = rows(chipboard("failures", run, "--limit", 1, status=1))
    assert shown[1] == f"Suspect: {pytest_name(4)}, in whose wake 3 later tests failed"
    assert chipboard("failures", run, "--json", status=1)["cascades"][0]["victim_count"] == 3
    verdict = rows(chipboard("gate", run, status=1))
    assert verdict[2].startswith("Suspect: ") and verdict[3].startswith("4 tests failed")


def test_history(chipboard, runs):
    shown = rows(chipboard("history", "add", "--suite", "read", "--branch", "main", "--check", status=1))
    assert shown[2] == f"{runs.bad} r2 2023-11-15 main gfx90a a fail 0.250"
    assert f"Failing on gfx90a a since r2 (run {runs.bad}); last good r1 (run {runs.good})." in shown
    found = chipboard("history", "MU", "--suite", "read", "--json", "--check")
    assert (found["name"], len(found["items"]), found["breaks"]) == ("mul", 5, [])
    chipboard("history", "bold", "--suite", "read")
    chipboard("history", "mul", "--suite", "read", "--device", "z", "--check", status=1)
    assert "read: a_add" in chipboard("history", "dd", "--suite", "read", status=2).stderr
    assert "no test's name" in chipboard("history", "nowhere at all", status=2).stderr


def test_a_history_tells_toolchains_and_microseconds_apart(chipboard, shared_service):
    for toolchain, seconds in (("clang", 2.53e-5), ("nvcc", 1234.5)):
        shared_service.upload({"k": {"code": "PASS", "elapsed": seconds}}, suite="brief", toolchain=toolchain)
    shown = rows(chipboard("history", "k", "--suite", "brief"))
    assert shown[2].endswith("nvcc pass 1,234.500") and shown[3].endswith("clang pass 0.0000253")


def test_compare(chipboard, runs):
    found = chipboard("compare", runs.good, runs.bad, "--json")
    assert names(found["items"]) == [ODD, "add"] and found["total"] == found["counts"]["regressed"] == 2
    chipboard("compare", runs.bad, runs.good, "--check")
    for head in (runs.bad, runs.cut, runs.idle):
        chipboard("compare", runs.good, head, "--check", "--change", "fixed", status=1)


def test_query(chipboard):
    shown = rows(chipboard("query", "any:failing", "--suite", "read"))
    assert shown[0] == "Failing Test fail pass" and "1/2 add gfx90a 1/2 gfx90a 1/2" in shown
    assert "2 tests, over 2 runs at r2." in shown
    found = chipboard("query", "any:works", "--suite", "read", "--json", "--check", status=1)
    assert sorted(names(found["items"])) == sorted(TESTS)
    chipboard("query", "any:failing", "--suite", "read", "--revision", "r1", "--check")
    cut = chipboard("query", "any:failing", "--suite", "read", "--revision", "cut", "--check", status=1)
    assert "incomplete" in cut.stderr


@pytest.mark.parametrize("before", ["", ' "漢字"\t', "add " * 40])
def test_a_mistake_has_carets_under_it(chipboard, before):
    *_, said, line, carets = chipboard(
        "query", f"{before}gfx9oa:failing", "--suite", "read", status=2
    ).stderr.splitlines()
    assert "gfx90a" in said and len(line) < 80
    assert carets == " " * cell_len(line[: line.index("gfx9oa")]) + "^" * len("gfx9oa")


def test_report(chipboard):
    period = ("report", "--suite", "read", "--base-revision", "r1")
    assert rows(chipboard(*period))[0] == "### ❌ `read`: Tests broke."
    assert chipboard(*period, "--json", "--check", status=1)["sections"][0]["count"] == 2
    chipboard(*period, "--since", "2020-01-01", status=2)
    assert "Nothing was tested" in chipboard("report", "--suite", "read", "--check", status=1).stdout


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_closed_pipe_ends_a_command_quietly(shared_service, runs, form):
    command = [sys.executable, "-m", "workers", "runs", "--suite", "read", *form]
    with subprocess.Popen(
        command, env=shared_service.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_a_saved_query(chipboard, shared_service):
    History(shared_service).write(
        "POST", "/queries", {"suite": "read", "name": "bad", "query": "any:failing"}
    )
    assert chipboard("query", "--saved", "bad", "--suite", "read", "--json")["total"] == 2
    chipboard("query", "add", "--saved", "bad", "--suite", "read", status=2)
