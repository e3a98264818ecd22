import os
import re
import shlex
import subprocess

import pytest
from typer.testing import CliRunner

from tests.fleet.crew import eventually
from tests.workers.runners.harness import CPU, gpu, host, is_gone  # noqa: F401
from workers.bundle import RunInfo, read_bundle
from workers.client import Client, upload_files
from workers.commands import commands
from workers.runners import catalog

SUITE = {
    "suite/good.test": "RUN: %{run} true",
    "suite/shaky [red].test": 'RUN: %{run} sh "%S/Inputs/cases" %S/mended',
    "suite/Inputs/cases": """
        echo CHIPBOARD-CASE: pass load/i8 type=i8
        test -e $1 || { printf 'CHIPBOARD-CASE: fail load/f16 type=f16 -- got \\033[2J\\n'; exit 1; }
        echo CHIPBOARD-CASE: pass load/f16 type=f16""",
}


@pytest.fixture
def lab(host, monkeypatch):  # noqa: F811
    host.write(SUITE)
    host.devices = [gpu(), CPU]
    monkeypatch.setattr(catalog, "discover", lambda _: host.devices)
    return host


def chipboard(line, status=0):
    result = CliRunner().invoke(commands, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_without_a_token_it_prints_the_results_and_how_to_send_them(lab):
    output = chipboard("run suite")
    assert "suite on Card (lab #0): 2 fail, 2 pass\n" in output
    assert "fail    suite :: shaky [red].test:load/f16 - got \\x1b[2J\n" in output
    assert "CPU" not in output
    assert "run: chipboard upload\n" in output
    assert len(list(lab.folder.glob("outbox/*.chipboard"))) == 1


def test_with_no_gpu_it_says_that_it_runs_on_the_cpu_and_the_run_can_be_reproduced(lab):
    lab.devices = [CPU]
    assert "No GPU found: running on the CPU" in chipboard("run suite --out kept")
    [path] = lab.folder.glob("kept/*")
    with read_bundle(path) as bundle:
        line = bundle.info.labels["reproduce"].removeprefix("chipboard ")
    output = chipboard(line.replace("{test}", shlex.quote("suite :: shaky [red].test:load/f16")))
    assert "suite on Chip (lab CPU): 2 fail, 1 pass\n" in output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run", "Name a suite or a folder"),
        ("run nowhere", "neither a folder nor a suite"),
        ("run suite --filter (", "not a regular expression"),
        ("run suite --device 3", "No device matches '3'"),
        ("run suite --chipset 'a;b'", "not the name of a chipset"),
        ("run suite --config none.toml", "No such file"),
        ("run suite --out suite/good.test", "File exists"),
    ],
)
def test_a_mistake_gets_a_message(lab, line, message):
    assert message in chipboard(line, status=2)


def test_sigterm_ends_the_tests_and_keeps_the_run(lab):
    lab.write({"hang/a.test": f"RUN: sh -c 'echo $$ > %S/pid; kill -TERM {os.getpid()}; exec sleep 600'"})
    assert "After 0 of 1 tests, lit was interrupted" in chipboard("run hang --out kept", status=130)
    eventually(lambda: is_gone(lab.folder / "hang/pid"))
    assert len(list(lab.folder.glob("kept/*.chipboard"))) == 1


@pytest.fixture
def client(shared_service, lab, monkeypatch):
    monkeypatch.setenv("CHIPBOARD_SERVER", shared_service.url)
    monkeypatch.setenv("CHIPBOARD_TOKEN", shared_service.token)
    with Client() as connected:
        yield connected


def linked(client, output):
    return [client.get(path) for path in re.findall(r"/runs/\d+", output)]


def counts(run):
    return {status: count for status, count in run["counts"].items() if count}


def test_a_rerun_is_a_further_attempt_of_the_same_revision(lab, client):
    git = "git -C suite -c user.name=ci -c user.email=ci@localhost"
    subprocess.run(f"{git} init -q && {git} add . && {git} commit -qm tests", shell=True, check=True)
    [run] = linked(client, chipboard("run suite --suite reran"))
    assert counts(run) == {"pass": 2, "fail": 2}
    assert "Name the folder" in chipboard(f"run --rerun {run['id']}", status=2)

    good = lab.folder / "suite/good.test"
    committed = good.read_text()
    good.write_text("RUN: %{run} false")
    assert f"is at {run['revision']}-dirty" in chipboard(f"run suite --rerun {run['id']}", status=2)

    good.write_text(committed)
    (lab.folder / "suite/mended").touch()
    [again] = linked(client, chipboard(f"run suite --rerun {run['id']}"))
    assert (again["id"], again["attempt"], again["partial"]) == (run["id"], 2, False)
    assert counts(again) == {"pass": 2, "flaky": 2}
    assert "has no failures" in chipboard(f"run suite --rerun {run['id']}")


def test_a_rerun_with_nothing_to_run_is_still_judged(lab, client):
    run = upload_files(client, RunInfo(suite="unbuilt", key="k", error="no compiler"), [])
    assert "no compiler" in chipboard(f"run suite --rerun {run['id']} --gate", status=1)


def test_the_tasks_of_a_slurm_array_form_one_run_that_can_be_rerun(lab, client, monkeypatch):
    with monkeypatch.context() as slurm:
        for name, value in {"JOB_ID": 77, "TASK_MIN": 0, "TASK_MAX": 1, "TASK_COUNT": 2}.items():
            slurm.setenv(f"SLURM_ARRAY_{name}", str(value))
        runs = []
        for task in (0, 1):
            slurm.setenv("SLURM_ARRAY_TASK_ID", str(task))
            lab.devices = [gpu(task)]
            runs += linked(client, chipboard("run suite --suite sharded"))
    (lab.folder / "suite/mended").touch()
    runs += linked(client, chipboard(f"run suite --rerun {runs[0]['id']}"))
    assert len({run["id"] for run in runs}) == 1
    assert [(run["complete"], counts(run)) for run in runs] == [
        (False, {"pass": 1}),
        (True, {"pass": 2, "fail": 2}),
        (True, {"pass": 2, "flaky": 2}),
    ]


def test_a_bundle_that_waited_goes_up_once_with_the_next_run(lab, client):
    lab.write({"broken/lit.cfg.py": "raise SystemExit('no compiler')"})
    chipboard("run broken --no-upload")
    output = chipboard("run suite --suite gated --retries 1 --gate", status=1)
    assert "From an earlier run" in output
    [waited] = client.items("/runs", suite="broken")
    assert "no compiler" in waited["error"]
    assert not waited["complete"]
    assert not list(lab.folder.glob("outbox/*.chipboard"))


def test_doctor_says_what_can_run_and_what_to_install(lab):
    lab.write({"bin/nvcc": "#!/bin/sh\necho 'release 12.4, V12.4.131'"})
    rows = [" ".join(line.split()) for line in chipboard("doctor").splitlines()]
    for start in (
        "Card (lab #0) GPU sm_90 1.2",
        "nvcc 12.4.131",
        "cuda Card (lab #0)",
        "hip no: needs gpu-amd, hipcc",
        "openacc no: needs mlir",
        "hipcc ROCm's HIP SDK",
    ):
        assert any(row.startswith(start) for row in rows), start


def test_a_misspelt_name_among_good_ones_is_refused(lab):
    output = chipboard("run suite --only 'suite :: good.test' --only 'suite :: god.test'", status=2)
    assert "no test 'suite :: god.test'. The closest is 'suite :: good.test'." in " ".join(output.split())
    assert not list(lab.folder.glob("outbox/*.chipboard"))
