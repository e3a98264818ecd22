"""Neither the environment nor `lit_args` can make part of a suite pass for the whole, or a failure pass."""

import re
import subprocess
import sys
from pathlib import Path

import lit
import pytest

from tests.workers.runners.harness import logs, statuses
from workers.runners.inherited import inherited_environment

TESTS = {"suite/a.test": "RUN: env", "suite/b.test": "RUN: echo no | FileCheck %s\nCHECK: yes"}


def test_the_environment_changes_no_result(host, monkeypatch):
    host.write(TESTS)
    hostile = {
        "LIT_OPTS": "-v --filter a.test --no-exec --max-tests=1 --xfail b.test -o theirs.json -j1",
        "LIT_FILTER": "a.test",
        "LIT_FILTER_OUT": "b.test",
        "LIT_XFAIL": "b.test",
        "LIT_UNSUPPORTED": "b.test",
        "LIT_NUM_SHARDS": "2",
        "LIT_RUN_SHARD": "1",
        "GTEST_FILTER": "Quick.*",
        "FILECHECK_OPTS": "--version",
    }
    for name, value in hostile.items():
        monkeypatch.setenv(name, value)
    [outcome] = host.run()
    assert statuses(outcome) == {"a.test": "pass", "b.test": "fail"}
    assert (outcome.info.partial, outcome.info.error) == (False, None)
    assert not re.search("Quick|--version", logs(outcome)["a.test"])
    assert (host.folder / "theirs.json").exists()


@pytest.mark.parametrize(("pattern", "names"), [(None, ["a.test", "b.test"]), ("a.test", ["a.test"])])
def test_a_lit_that_a_command_calls_runs_less_only_in_a_partial_run(host, monkeypatch, pattern, names):
    command = f'{sys.executable} -c "from lit.main import main; main()" suite'
    config = "import lit.formats\nconfig.suffixes, config.test_format = ['.test'], lit.formats.ShTest()"
    settings = f"[suites.calls-lit]\ncommand = '{command}'\nresults = ['theirs.json']"
    host.write(TESTS | {"suite/lit.cfg.py": config, "chipboard.toml": settings})
    monkeypatch.setenv("LIT_OPTS", "--no-execute -o theirs.json")
    monkeypatch.setenv("LIT_FILTER", "a.test")
    monkeypatch.setenv("LIT_FILTER_OUT", "test")
    [outcome] = host.run("calls-lit", filter=pattern)
    assert sorted(logs(outcome)) == names
    assert "| PATH=" in logs(outcome)["a.test"]
    assert outcome.info.partial == bool(pattern)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (
            "-sv -j4 --timeout 9 --xunit-xml-output='a b.xml'",
            "-sv -j4 --timeout 9 '--xunit-xml-output=a b.xml'",
        ),
        ("--filter-o x -a --param test-mode=build-only -Dx=1 more/tests", "-a"),
        ("@options.txt -o @options.txt --timeout --no-execute", ""),
        ("-v 'unclosed", ""),
    ],
)
def test_only_harmless_options_are_kept(monkeypatch, caplog, given, kept):
    monkeypatch.setenv("LIT_OPTS", given)
    assert inherited_environment()["LIT_OPTS"] == kept
    assert ("in LIT_OPTS" in caplog.text) == (not given.startswith("-sv"))


def test_every_variable_that_lit_takes_options_from_is_dealt_with(monkeypatch):
    source = Path(lit.__file__).with_name("cl_arguments.py").read_text()
    names = set(re.findall(r"(?:environ\.get\(|environ\[|getenv\()\s*\"(\w+)", source))
    for name in names:
        monkeypatch.setenv(name, "x")
    assert "LIT_OPTS" in names
    assert {name for name in names if inherited_environment().get(name)} == {"LIT_MAX_WORKERS"}


@pytest.mark.parametrize(
    ("setting", "refused"),
    [
        ("lit_args = ['--no-exec']", "--no-execute"),
        ("lit_args = ['--num-shards=2', '--run-shard=1']", "--run-shard"),
        ("lit_args = ['--filter-failed']", "--filter-failed"),
        ("lit_args = ['--update-tests']", "--update-tests"),
        ("env.LIT_OPTS = '--max-tests 1'", "--max-tests"),
    ],
)
def test_a_suite_cannot_ask_for_what_would_falsify_its_run(host, setting, refused):
    host.write(TESTS | {"chipboard.toml": f"[suites.suite]\npath = 'suite'\n{setting}"})
    [outcome] = host.run()
    assert f"lit's {refused} " in outcome.info.error
    assert not outcome.results


def test_a_suites_own_report_takes_nothing_from_the_run(host):
    arguments = ["--report-failures-only", "--use-unique-output-file-name", "-o", "theirs.json"]
    host.write(TESTS | {"chipboard.toml": f"[suites.suite]\npath = 'suite'\nlit_args = {arguments}"})
    [outcome] = host.run()
    assert (statuses(outcome), outcome.info.error) == ({"a.test": "pass", "b.test": "fail"}, None)


def test_our_lit_config_imports_only_lit_and_the_standard_library():
    script = """
import sys
before = set(sys.modules)
import workers.runners.bare_format, workers.runners.lit_hooks.sitecustomize
print(*{name.partition(".")[0] for name in set(sys.modules) - before if not name.startswith("__")})"""
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(imported) - sys.stdlib_module_names == {"lit", "workers"}
