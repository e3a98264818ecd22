"""The agent in this process, with imagined GPUs and real lit."""

from threading import Thread
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from tests.fleet.crew import User, eventually
from workers.agent import host, loop
from workers.agent.job import Assignment, options_for
from workers.client import Client, RefusedError
from workers.commands import commands
from workers.config import load_config
from workers.devices import Device, Health
from workers.errors import WorkerError
from workers.runners.catalog import known_suites

GPUS = [
    Device(name=f"card {index}", vendor="amd", chipset=chipset, index=index)
    for index, chipset in enumerate(("gfx90a", "gfx942"))
]
CONFIG = """
[suites.kernels]
path = "tests"

[suites.built]
command = 'until [ -e go ]; do sleep 0.05; done'
results = ["none.xml"]
prepare = 'echo "$CHIPBOARD_REVISION" >> prepared'
revision_pattern = "[0-9a-f]+"
"""


@pytest.fixture(scope="module")
def rig(live, tmp_path_factory):
    folder, faults = tmp_path_factory.mktemp("host"), {}
    (folder / "chipboard.toml").write_text(CONFIG)
    (folder / "tests").mkdir()
    (folder / f"tests/{'a' * 60}.test").write_text("RUN: %{run} true\n")
    (folder / "tests/b.test").write_text("RUN: %{run} false\n")
    config = load_config(folder / "chipboard.toml")
    own = [known_suites(config)[name] for name in config.suites]
    with pytest.MonkeyPatch.context() as patch, Client(live.url, live.new_token("worker"), 1) as client:
        patch.setattr(host, "attached_devices", lambda _: GPUS)
        patch.setattr(host, "suites_for", lambda device, _: own if device else [])
        patch.setattr(host, "check_health", lambda device: faults.get(device.name, Health(ok=True)))
        patch.setattr(loop, "HEALTH_SECONDS", 0.1)
        machine = host.Host(config, [])
        agent = loop.Agent(machine, client, folder / "outbox")
        thread = Thread(target=agent.run)
        thread.start()
        eventually(lambda: "card 1" in str(live.items("/devices")))
        env = {"CHIPBOARD_SERVER": live.url, "CHIPBOARD_TOKEN": live.new_token("triage")}
        yield SimpleNamespace(
            folder=folder,
            faults=faults,
            host=machine,
            user=User(live),
            cli=lambda *words: CliRunner().invoke(commands, ["job", *map(str, words)], env=env),
        )
        agent.stop()
        thread.join()


def test_every_chipset_then_the_failures_again(live, rig):
    result = rig.cli("add", "kernels", "--every", "chipset", "--wait")
    assert result.exit_code == 0, result.output
    runs = {run["chipset"]: run for run in live.items("/runs", suite="kernels")}
    assert {chipset: run["pass_rate"] for chipset, run in runs.items()} == {"gfx90a": 0.5, "gfx942": 0.5}

    assert rig.cli("add", "--run", runs["gfx942"]["id"], "--failures", "--repeat", 2, "--wait").exit_code == 0
    again = live.items("/runs")[0]
    ((name, failure),) = live.results(again).items()
    assert (name, again["device"], again["partial"]) == ("kernels :: b.test", "card 1", True)
    assert live.get(f"/runs/{again['id']}/results/{failure['test_id']}")["metrics"]["tries"] == 2
    assert f"run {again['id']}" in rig.cli("list", "--state", "done").output


def test_a_filter_cannot_stall_the_host(rig):
    result = rig.cli("add", "kernels", "--filter", "(a|aa)+$", "--wait")
    assert result.exit_code == 1
    assert "None of the 2 tests" in result.output


def test_prepare_gets_only_a_fitting_revision_and_has_the_host_to_itself(live, rig):
    (job,) = rig.user.queue("built", revision="not a commit")
    assert "takes only revisions that match" in rig.user.await_state(job, "failed")["error"]
    assert not (rig.folder / "prepared").exists()

    before = live.items("/runs")
    (first,), (second,) = (rig.user.queue("built", revision=revision) for revision in ("abc", "def"))
    eventually(lambda: rig.user.job(first)["steps"])
    assert rig.user.job(second)["state"] == "queued"
    assert rig.cli("cancel", first["id"]).exit_code == 0
    eventually(lambda: rig.user.job(second)["steps"])
    assert live.items("/runs") == before
    (rig.folder / "go").touch()
    failed = rig.user.await_state(second, "failed")
    assert "Without writing none.xml" in failed["error"]
    assert live.get(f"/runs/{failed['run_ids'][0]}")["revision"] == "def"
    assert (rig.folder / "prepared").read_text() == "abc\ndef\n"


def test_a_sick_device_waits_until_it_recovers(rig):
    rig.faults["card 0"] = Health(ok=False, reason="too hot")
    (job,) = rig.user.queue(device="card 0", filter="aaa")
    eventually(lambda: rig.user.job(job)["waits_for"] == "a device to recover")
    rig.faults.clear()
    assert rig.user.await_state(job, "done", "failed")["tries"] == 1


@pytest.mark.parametrize("asked", [{"revision": "abc"}, {"variant": "two words"}, {"filter": "("}])
def test_the_host_checks_a_job_for_itself(rig, asked):
    slot = rig.host.slots["card 0"]
    job = Assignment(1, "lease", slot.name, "default", "kernels", **asked)
    with pytest.raises(WorkerError):
        options_for(job, slot.suites["kernels"], slot, "")


def test_a_token_of_another_scope_ends_the_agent(live, rig):
    with Client(live.url, live.token, 1) as client, pytest.raises(RefusedError, match="worker scope"):
        loop.Agent(rig.host, client, rig.folder / "outbox").run()
