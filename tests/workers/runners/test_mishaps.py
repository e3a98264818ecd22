"""Tests that hang or flake, a lit that dies, and a device that stops answering."""

import subprocess
import sys
from pathlib import Path
from threading import Event

import pytest

import workers
from tests.fleet.crew import eventually
from tests.workers.runners.harness import is_gone, logs, statuses
from workers.devices import Health
from workers.runners import lit_process, suite_run


def test_a_hang_is_a_timeout_and_leaves_no_process(host):
    host.write(
        {
            "suite/a_hangs.test": "RUN: %{run} sh -c 'echo $$ > %S/hung; exec sleep 600'",
            "suite/b_escapes.test": "RUN: %{run} sh %S/Inputs/daemon %S/escaped",
            "suite/Inputs/daemon": "setsid sleep 600 >/dev/null 2>&1 &\necho $! > $1",
        }
    )
    [outcome] = host.run(timeout=2, jobs=1)
    assert statuses(outcome) == {"a_hangs.test": "timeout", "b_escapes.test": "pass"}
    assert outcome.info.error is None
    assert " --timeout 2 " in outcome.info.labels["reproduce"]
    eventually(lambda: is_gone(host.folder / "suite/hung") and is_gone(host.folder / "suite/escaped"))


def test_cancelling_keeps_the_finished_results_with_their_logs(host):
    host.write({"suite/a.test": "RUN: %{run} echo finished", "suite/b.test": "RUN: %{run} sleep 600"})
    cancel = Event()
    [outcome] = host.run(jobs=2, cancel=cancel, on_progress=lambda done, _: done and cancel.set())
    assert statuses(outcome) == {"a.test": "pass"}
    assert "# | finished" in logs(outcome)["a.test"]
    assert outcome.info.error.startswith("After 1 of 2 tests, lit was interrupted")


@pytest.mark.parametrize("signal", ["SIGKILL", "SIGINT"])
def test_a_lit_that_is_killed_or_interrupted_is_never_green(host, signal):
    host.write(
        {
            "suite/a.test": "RUN: %{run} true",
            "suite/b.py": f"""
                # RUN: %{{run}} %{{python}} %s %S/seen
                import os, signal, sys, time
                while not os.path.exists(sys.argv[1]):
                    time.sleep(0.01)
                os.kill(os.getsid(0), signal.{signal})  # The lit that runs this leads its session.
                time.sleep(600)""",
        }
    )
    [outcome] = host.run(jobs=2, on_progress=lambda done, _: done and (host.folder / "suite/seen").touch())
    assert statuses(outcome) == {"a.test": "pass"}
    assert outcome.info.error.startswith("After 1 of 2 tests, lit ")


def test_a_lit_that_its_timeout_cannot_free_is_stopped(host, monkeypatch):
    monkeypatch.setattr(lit_process, "_GRACE_SECONDS", 0)
    host.write({"suite/holds_the_pipe.test": "RUN: %{run} sh -c 'sleep 600 &'"})
    [outcome] = host.run(timeout=1)
    assert "no test had finished for 2 seconds" in outcome.info.error


def test_tests_do_not_outlive_a_worker_that_is_killed(host):
    pid_file = host.folder / "pid"
    script = f"""
from pathlib import Path
from workers.runners.process import supervise
command = ["/bin/sh", "-c", "echo $$ > {pid_file}; exec /bin/sleep 600"]
log = Path("{pid_file}.log")
supervise(command, directory=None, environment={{}}, log=log, reason_to_stop=lambda: None)"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=Path(workers.__file__).parents[1]) as worker:
        eventually(lambda: pid_file.exists() and pid_file.read_text())
        worker.kill()
    eventually(lambda: is_gone(pid_file))


def test_a_pass_on_retry_is_flaky_and_so_is_just_the_case_that_failed(host):
    host.write(
        {
            "suite/steady.test": "RUN: %{run} true",
            "suite/broken.test": "RUN: %{run} false",
            "suite/flaky.test": "RUN: %{run} sh %S/Inputs/once %S/tried",
            "suite/Inputs/once": """
                echo CHIPBOARD-CASE: pass good
                test -e $1 || { touch $1; echo CHIPBOARD-CASE: fail shaky; exit 1; }
                echo CHIPBOARD-CASE: pass shaky""",
        }
    )
    [outcome] = host.run(retries=2)
    assert len(outcome.results) == 5
    assert statuses(outcome) == {
        "steady.test": "pass",
        "broken.test": "fail",
        "flaky.test": "flaky",
        "flaky.test:good": "pass",
        "flaky.test:shaky": "flaky",
    }
    log = logs(outcome)
    assert "Failed 3 of 3 tries" in log["broken.test"]
    assert "Failed 1 of 2 tries" in log["flaky.test"]
    assert "tries" not in log["steady.test"]


def test_repeating_runs_passing_tests_again_too(host):
    host.write({"suite/a.test": "RUN: %{run} sh -c 'test ! -e %S/ran && touch %S/ran'"})
    [outcome] = host.run(repeat=3)
    assert statuses(outcome) == {"a.test": "flaky"}
    assert "Failed 2 of 3 tries" in logs(outcome)["a.test"]


def test_a_device_that_stops_answering_spoils_the_run(host, monkeypatch):
    states = iter(
        [Health(ok=True, answers=True, temperature=41.0, ecc_errors=0), Health.silent("it is lost")]
    )
    monkeypatch.setattr(suite_run, "check_health", lambda _: next(states))
    host.write({"suite/a.test": "RUN: %{run} true"})
    [outcome] = host.run()
    labels = outcome.info.labels
    assert (labels["health.before.temperature"], labels["health.before.ecc_errors"]) == ("41.0", "0")
    assert labels["health.after.answers"] == "false"
    assert "it is lost" in outcome.info.error
