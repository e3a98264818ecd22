import pytest

from tests.workers.runners.harness import files, gpu
from workers.bundle import RunInfo
from workers.errors import WorkerError


def define(host, command, more=""):
    table = f"[suites.suite]\ncommand = '''{command}'''\nresults = ['*.xml', '$CHIPBOARD_OUTPUT/**/*.xml']"
    host.write({"chipboard.toml": f"{table}\n{more}"})


def test_only_the_files_of_this_run_are_collected(host):
    host.write({"stale.xml": "from yesterday"})
    told = "$CUDA_VISIBLE_DEVICES $CHIPBOARD_FILTER $CHIPBOARD_SHARD_INDEX"
    define(host, f"echo {told} > $CHIPBOARD_OUTPUT/a.xml; exit 1")
    outcomes = host.run(devices=[gpu(0), gpu(1)], filter="a;b", info=RunInfo(shard="2/3", key="k"))
    assert [files(outcome) for outcome in outcomes] == [[("a.xml", f"GPU-{n} a;b 2\n")] for n in (0, 1)]
    assert {(o.info.error, o.info.partial, o.info.shard) for o in outcomes} == {(None, True, "2/3")}


@pytest.mark.parametrize(
    ("command", "count", "error"),
    [
        ("echo no driver; exit 3", 0, "the command exited with status 3:\nno driver"),
        ("touch a.xml; sh -c 'kill -SEGV $$'; exit $?", 1, "exited with status 139"),
        ("touch a.xml; sleep 600", 1, "was stopped after 1 seconds"),
    ],
)
def test_a_command_that_does_not_finish_is_an_error(host, command, count, error):
    define(host, command, "timeout = 1" if "sleep" in command else "")
    [outcome] = host.run()
    assert error in outcome.info.error
    assert len(files(outcome)) == count


def test_retries_are_further_attempts(host):
    define(host, "test -e a.xml && { echo good > a.xml; exit; }; echo bad > a.xml; exit 1", "retries = 5")
    first, second = host.run()
    assert [(o.info.attempt, files(o)[0][1]) for o in (first, second)] == [(1, "bad\n"), (2, "good\n")]
    assert first.info.key == second.info.key


def test_a_device_without_what_the_suite_requires_gets_a_skip(host):
    define(host, "touch $CHIPBOARD_OUTPUT/a.xml", "requires = ['gpu-amd']")
    skipped, ran = host.run(devices=[gpu(), gpu(1, "amd", "gfx90a")])
    assert [verdict[1:] for verdict in skipped.verdicts] == [
        ("skip", "Test requires the following unavailable features: gpu-amd")
    ]
    assert files(ran) == [("a.xml", "")]


def test_prepare_runs_once_and_gets_only_a_revision_that_matches(host):
    define(
        host,
        "cat prepared > $CHIPBOARD_OUTPUT/a.xml",
        "prepare = 'echo $CHIPBOARD_REVISION >> prepared'\nrevision_pattern = '[0-9a-f]{7}'",
    )
    for revision in ("abc1234; true", "abc1234\n", "main"):
        with pytest.raises(WorkerError, match="only revisions that match"):
            host.run(info=RunInfo(revision=revision))
    outcomes = host.run(devices=[gpu(0), gpu(1)], info=RunInfo(revision="abc1234"))
    assert [(o.info.revision, files(o)) for o in outcomes] == [("abc1234", [("a.xml", "abc1234\n")])] * 2


def test_a_failing_prepare_is_a_run_with_an_error(host):
    define(host, "touch a.xml", "prepare = 'echo build broke $CHIPBOARD_REVISION; false'")
    # With no pattern to vouch for it, the revision only names the run.
    [outcome] = host.run(info=RunInfo(revision="abc1234"))
    assert outcome.info.error == "`prepare` exited with status 1:\nbuild broke"
    assert not (host.folder / "a.xml").exists()
    assert outcome.info.revision == "abc1234"
