import errno
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.workers.runners.harness import files, gpu
from workers.bundle import RunInfo
from workers.client import outbox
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
    assert [result[1:] for result in skipped.results] == [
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


def test_each_repeat_says_how_its_command_ended(host):
    define(host, "test -e a.xml && { echo again > a.xml; exit; }; touch a.xml; echo no such fixture; exit 4")
    told = [(o.info.repeat, o.info.exit_status, o.info.labels.get("output")) for o in host.run(repeat=2)]
    assert told == [(True, 4, "no such fixture"), (True, None, None)]


@pytest.fixture
def commits(host):
    """Two commits of the host's checkout, which is at the second."""
    git = "git -c user.name=ci -c user.email=ci@localhost"
    made = f"git init -q -b main; for n in 1 2; do {git} commit -q --allow-empty -m $n; git rev-parse @; done"
    return subprocess.check_output(made, shell=True, text=True).split()


CHECKS_OUT = (
    "prepare = 'git checkout -q $CHIPBOARD_REVISION && test ! -e broken'\nrevision_pattern = '[0-9a-f]+'"
)


def test_a_short_hash_is_reported_in_full_and_a_mistyped_one_makes_no_run(host, commits):
    define(host, "touch a.xml", CHECKS_OUT)
    [outcome] = host.run(info=RunInfo(revision=commits[0][:8]))
    assert (outcome.info.revision, outcome.info.subject, outcome.info.branch) == (commits[0], "1", "main")
    with pytest.raises(
        WorkerError, match="0123abcd is no commit of this host's checkout, and `prepare` exited"
    ):
        host.run(info=RunInfo(revision="0123abcd"))
    assert outbox.waiting_bundles() == [outcome.bundle]

    (host.folder / "broken").touch()
    [unbuilt] = host.run(info=RunInfo(revision=commits[1][:8]))
    assert (unbuilt.info.revision, unbuilt.info.error) == (commits[1], "`prepare` exited with status 1")


def test_a_full_disk_loses_no_results(host, monkeypatch, caplog):
    write_bundle, full = outbox.write_bundle, {host.folder / "outbox"}

    def write_if_there_is_room(folder, *arguments):
        if full & {folder, folder.parent}:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bundle(folder, *arguments)

    monkeypatch.setattr(outbox, "write_bundle", write_if_there_is_room)
    monkeypatch.setattr(outbox, "SPARE_PLACES", [host.folder])
    define(host, "echo results > $CHIPBOARD_OUTPUT/a.xml")
    [outcome] = host.run()
    assert "No space left on device" in caplog.text
    assert (outbox.waiting_bundles(), files(outcome)) == ([outcome.bundle], [("a.xml", "results\n")])

    full.add(host.folder)
    with pytest.raises(WorkerError, match="The results are left in") as raised:
        host.run()
    left = Path(str(raised.value).split()[-1])
    assert {file.read_text() for file in left.rglob("a.xml")} == {"results\n"}
    shutil.rmtree(left)
