"""upload, gate, compare and devices, against the real service."""

import json
import subprocess
import sys
from uuid import uuid4

import pytest
from sqlalchemy import select
from typer.testing import CliRunner

from app.models import Revision
from tests.workers.client.scripted import ScriptedServer
from workers.bundle import RunInfo, write_bundle
from workers.client import Client
from workers.commands import commands
from workers.devices import Device

L4 = Device(
    name="NVIDIA L4 (lab1 #0)", vendor="nvidia", chipset="sm_89", driver="580.1", features=frozenset("ba")
)


@pytest.fixture(autouse=True)
def attached(monkeypatch):
    devices = [Device(name="Xeon (lab1 CPU)", is_cpu=True)]
    monkeypatch.setattr("workers.runners.catalog.discover", lambda *_: devices)
    monkeypatch.setattr("workers.devices.discover", lambda *_: devices)
    return devices


@pytest.fixture
def client(shared_service, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for marker in ("GITHUB_ACTIONS", "GITLAB_CI", "BUILDKITE", "JENKINS_URL", "SLURM_ARRAY_TASK_ID"):
        monkeypatch.delenv(marker, raising=False)
    monkeypatch.setenv("CHIPBOARD_SERVER", shared_service.url)
    monkeypatch.setenv("CHIPBOARD_TOKEN", shared_service.token)
    monkeypatch.setenv("CHIPBOARD_OUTBOX", str(tmp_path / "outbox"))
    with Client() as client:
        yield client


@pytest.fixture
def suite():
    return uuid4().hex


@pytest.fixture
def upload(client, suite, tmp_path):
    """Uploads {name: lit code} with further flags, and returns the run."""

    def upload(tests, *flags, status=0):
        done = chipboard(
            "upload", lit_file(tmp_path / "lit.json", tests), "--suite", suite, *flags, status=status
        )
        return linked_run(client, done)

    return upload


def chipboard(*words, status=0):
    done = CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def lit_file(path, tests):
    listed = [{"name": name, "code": code, "output": "error: it differs"} for name, code in tests.items()]
    path.write_text(json.dumps({"__version__": [23, 1, 8], "tests": listed}))
    return path


def linked_run(client, done):
    return client.get(done.stdout.split()[-1].removeprefix(client.server))


def test_a_folder_becomes_one_run_and_a_repeat_changes_nothing(client, suite, tmp_path):
    lit_file(tmp_path / "a.json", {"a": "PASS"})
    (tmp_path / "b.xml").write_text('<testsuite><testcase name="b"><failure/></testcase></testsuite>')
    (tmp_path / "build.log").write_text("ninja: no work to do")
    flags = "--suite", suite, "--label", "image:rocm:6.2", "--revision", "r1", "--revision-time", "1772366400"
    done = chipboard("upload", ".", *flags)
    run = linked_run(client, done)
    assert (run["counts"]["pass"], run["counts"]["fail"], run["labels"]) == (1, 1, {"image": "rocm:6.2"})
    assert "build.log" in done.stderr
    assert linked_run(client, chipboard("upload", ".", *flags))["id"] == run["id"]


@pytest.mark.parametrize(
    ("gpus", "flags", "device"),
    [
        (1, [], L4.name),
        (1, ["--chipset", "SM_89"], L4.name),
        (2, [], None),
        (1, ["--chipset", "gfx90a"], None),
        (1, ["--no-detect"], None),
    ],
)
def test_the_only_gpu_is_taken_for_the_device(upload, attached, gpus, flags, device):
    attached += [L4] * gpus
    assert (upload({"a": "PASS"}, *flags)["device"] or None) == device


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["*.qpa", "--suite", "s"], "no file matches"),
        (["cut.xml"], "--suite"),
        (["cut.xml", "--suite", "s"], "cut off"),
        (["--suite", "s"], "name the result files"),
        (["cut.xml", "--suite", "s", "--shard", "0/2"], "I/N"),
        (["cut.xml", "--suite", "s", "--strict"], "need --gate"),
    ],
)
def test_a_bad_upload_names_the_cause(client, tmp_path, words, cause):
    (tmp_path / "cut.xml").write_text("<testsuite><testcase name=")
    assert cause in chipboard("upload", *words, status=2).stderr


def test_a_suite_that_could_not_run_blocks(client, suite):
    done = chipboard("upload", "--suite", suite, "--error", "the build failed", "--gate", status=1)
    assert linked_run(client, done)["error"] == "the build failed"


def test_a_named_bundle_stays_and_takes_flags(client, suite, tmp_path):
    files = [lit_file(tmp_path / "a.json", {"a": "PASS"})]
    bundle = write_bundle(tmp_path, RunInfo(suite=suite, chipset="gfx90a", branch="main"), files)
    run = linked_run(client, chipboard("upload", bundle, "--branch", "lab"))
    assert (run["chipset"], run["branch"], run["total"], bundle.exists()) == ("gfx90a", "lab", 1, True)


def test_a_damaged_bundle_does_not_hold_back_the_others(client, suite, tmp_path):
    (tmp_path / "0.chipboard").write_text("cut")
    write_bundle(tmp_path, RunInfo(suite=suite, error="no compiler"), [])
    done = chipboard("upload", tmp_path, status=2)
    assert "0.chipboard is damaged" in done.stderr and linked_run(client, done)["suite"] == suite


def test_no_arguments_send_the_outbox(client, suite, tmp_path):
    (tmp_path / "notes.txt").write_text("no results")
    for file in (tmp_path / "notes.txt", lit_file(tmp_path / "a.json", {"a": "PASS"})):
        write_bundle(tmp_path / "outbox", RunInfo(suite=suite), [file])
    assert "set aside" in chipboard("upload", status=2).stderr
    assert "No bundle is waiting" in chipboard("upload").stdout
    assert len(list(client.items("/runs", suite=suite))) == 1


def test_with_the_service_away_an_upload_waits_in_the_outbox(client, suite, tmp_path, monkeypatch):
    results, flags = lit_file(tmp_path / "a.json", {"a": "FAIL"}), ("--suite", suite, "--revision", "r1")
    (stopped := ScriptedServer()).stop()
    with monkeypatch.context() as away:
        away.setenv("CHIPBOARD_SERVER", stopped.url)
        away.setattr("time.sleep", lambda _: None)
        assert f"wait as {tmp_path / 'outbox'}" in chipboard("upload", results, *flags, status=2).stderr
    run = linked_run(client, chipboard("upload"))
    assert (run["revision"], run["counts"]["fail"]) == ("r1", 1)
    # As when the answer was lost, and the job is retried.
    assert linked_run(client, chipboard("upload", results, *flags))["id"] == run["id"]


@pytest.mark.parametrize(
    ("code", "status", "complete"), [("PASS", 0, True), ("FAIL", 1, True), ("PASS", 2, False)]
)
def test_an_exit_status_that_no_result_explains_leaves_the_run_incomplete(upload, code, status, complete):
    assert upload({"a": code}, "--exit-status", status)["complete"] is complete


def test_a_revisions_subject_and_author_can_be_given(upload, shared_service, suite):
    upload({"a": "PASS"}, "--revision", suite, "--subject", "Mend the scan", "--author", "ci bot")
    with shared_service.database.read() as db:
        revision = db.scalars(select(Revision).filter_by(name=suite)).one()
        assert (revision.subject, revision.author) == ("Mend the scan", "ci bot")


def test_the_gate_and_compare_show_a_regression_as_text(upload, tmp_path):
    name = "[bold]vec\x1b[2J"
    base = upload({name: "PASS", "x": "XFAIL"}, "--revision", "r1", "--driver", "570")["id"]
    head = upload({name: "FAIL", "x": "XPASS"}, "--revision", "r2", "--driver", "580", "--gate", status=1)[
        "id"
    ]
    for shown in (chipboard("gate", head, status=1).stdout, chipboard("compare", base, head).stdout):
        assert r"[bold]vec\x1b[2J" in shown and "driver: 570 -> 580" in shown
    assert "vec" not in chipboard("compare", base, head, "--change", "fixed").stdout
    chipboard("gate", head, "--base", head)

    markdown = chipboard("gate", head, "--markdown", "-", status=1).stdout
    (tmp_path / "summary.md").write_text("Earlier step\n")
    chipboard("gate", head, "--markdown", "summary.md", status=1)
    assert "vec" in markdown and (tmp_path / "summary.md").read_text() == f"Earlier step\n{markdown}"


def test_strict_blocks_an_unexpected_pass(upload):
    upload({"x": "XFAIL"}, "--revision", "r1")
    head = upload({"x": "XPASS"}, "--revision", "r2", "--gate")["id"]
    chipboard("gate", head, "--strict", status=1)


def test_the_gate_does_not_say_passed_when_nothing_ran(upload):
    assert chipboard("gate", upload({"a": "UNSUPPORTED"})["id"]).stdout.startswith("No test was executed")


def test_the_gate_waits_for_a_missing_shard(upload, client, suite, tmp_path, monkeypatch):
    run = upload({"a": "PASS"}, "--key", "k", "--revision", "r1", "--shard", "1/2")["id"]
    chipboard("gate", run, "--wait", "0.05", status=1)
    second = lit_file(tmp_path / "b.json", {"b": "PASS"}).read_bytes()
    query = {"suite": suite, "key": "k", "revision": "r1", "shard": "2/2"}
    monkeypatch.setattr(
        "workers.commands.gate.sleep", lambda _: client.json("POST", "/runs", params=query, content=second)
    )
    assert "Waiting for 1 of 2 shards" in chipboard("gate", run, "--wait", "60").stderr


def test_the_gate_exits_2_without_an_answer(client, monkeypatch):
    assert "404" in chipboard("gate", 999_999, status=2).stderr
    (stopped := ScriptedServer()).stop()
    monkeypatch.setenv("CHIPBOARD_SERVER", stopped.url)
    monkeypatch.setattr("time.sleep", lambda _: None)
    assert "cannot reach" in chipboard("gate", 1, status=2).stderr


def test_devices_are_listed_with_their_health(attached):
    attached.insert(0, L4)
    gpu, cpu = json.loads(chipboard("devices", "--json").stdout)
    assert (gpu["name"], gpu["features"], cpu["is_cpu"], cpu["health"]["ok"]) == (
        L4.name,
        ["a", "b"],
        True,
        True,
    )
    assert chipboard("devices").stdout.splitlines()[2].split()[3] == "CPU"


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("workers.commands", "app httpx lit pynvml pyopencl"),
        ("workers.client, workers.devices", "app lit numpy pyopencl"),
        ("app.cli", "app.db app.models app.service app.settings fastapi httpx numpy sqlalchemy"),
    ],
)
def test_start_up_loads_nothing_of_the_service_and_no_heavy_library(module, absent):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True
    )
    assert not set(absent.split()) & set(loaded.split())


def test_the_gate_judges_a_revision_once_its_chipsets_are_in(upload, client, suite, monkeypatch):
    for chipset in ("gfx90a", "sm_90"):
        upload({"a": "PASS"}, "--revision", "r1", "--chipset", chipset)
    upload({"a": "PASS"}, "--revision", "r2", "--chipset", "gfx90a")
    asked = ("gate", "--suite", suite, "--revision", "r2")
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("CHIPBOARD_PROJECT", "another")
        assert "no suite named" in chipboard(*asked, status=2).stderr
        assert "no run 999999" in chipboard("gate", 999_999, status=2).stderr
    assert "Not reported (1):\n  - sm_90" in chipboard(*asked, status=1).stdout
    assert chipboard(*asked, "--chipsets", "gfx90a", "--markdown", "-").stdout.startswith("### ✅ Passed")
    query = {"suite": suite, "revision": "r2", "chipset": "sm_90"}
    late = b'{"tests": [{"name": "a", "code": "FAIL"}]}'
    monkeypatch.setattr(
        "workers.commands.gate.sleep", lambda _: client.json("POST", "/runs", params=query, content=late)
    )
    done = chipboard(*asked, "--wait", "60", "--json", status=1)
    assert ("Waiting for sm_90" in done.stderr, json.loads(done.stdout)["blocking"][0]["name"]) == (True, "a")
    for wrong in ((), (1, "--suite", suite), ("--suite", suite), ("--suite", suite, "--driver", "580")):
        chipboard("gate", *wrong, status=2)


def test_slower_blocks_a_test_that_takes_ten_times_as_long(client, suite, tmp_path):
    for seconds in (2, 20):
        (tmp_path / "r.xml").write_text(f'<testsuite><testcase name="x" time="{seconds}"/></testsuite>')
        run = linked_run(
            client, chipboard("upload", "r.xml", "--suite", suite, "--revision", f"r{seconds}", "--gate")
        )
    for subject in ([run["id"]], ["--suite", suite, "--revision", "r20"]):
        shown = " ".join(chipboard("gate", *subject, "--slower", "0", status=1).stdout.split())
        assert "x (slower: duration" in shown and "20 s against a usual 2 s" in shown
