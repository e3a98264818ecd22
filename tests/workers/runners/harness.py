"""Small suites, made-up devices and a host without toolchains, for the runners' tests."""

import json
import os
import shutil
import textwrap

import psutil
import pytest

from workers import toolchains
from workers.bundle import read_bundle
from workers.config import load_config
from workers.devices import Device
from workers.runners.catalog import find_suite
from workers.runners.options import Options
from workers.runners.suite_run import run_suite


def gpu(index=0, vendor="nvidia", chipset="sm_90", features=()):
    return Device(
        name=f"Card (lab #{index})",
        vendor=vendor,
        chipset=chipset,
        driver="1.2",
        index=index,
        features=frozenset({"gpu", f"gpu-{vendor}", *features}),
        environment={"CUDA_VISIBLE_DEVICES": f"GPU-{index}"},
    )


CPU = Device(name="Chip (lab CPU)", vendor="amd", chipset="x86_64", is_cpu=True, features=frozenset({"cpu"}))


class Host:
    def __init__(self, folder):
        self.folder = folder

    def write(self, files):
        for name, text in files.items():
            file = self.folder / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(textwrap.dedent(text).lstrip("\n") + "\n")
            if text.lstrip().startswith("#!"):
                file.chmod(0o755)

    def run(self, argument="suite", devices=None, cancel=None, on_progress=lambda *_: None, **options):
        config = load_config()
        devices = [gpu()] if devices is None else devices
        named = find_suite(argument, config)
        return run_suite(named, config, devices, Options(**options), cancel=cancel, on_progress=on_progress)


@pytest.fixture
def host(tmp_path, monkeypatch):
    """The working folder. PATH is its `bin`, which has a few of the system's programs and no compiler."""
    (tmp_path / "bin").mkdir()
    for name in ("sh", "env", "sleep", "git", "true", "false", "test", "touch", "setsid", "cat", "echo"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    for name in list(os.environ):
        if name.startswith(("CHIPBOARD_", "GITHUB_", "GITLAB_", "BUILDKITE", "JENKINS_", "SLURM_", "LIT_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("CHIPBOARD_OUTBOX", str(tmp_path / "outbox"))
    monkeypatch.setattr(toolchains, "_usual_folders", list)
    monkeypatch.chdir(tmp_path)
    return Host(tmp_path)


def short(name):
    return name.partition(" :: ")[2]


def statuses(outcome):
    return {short(result.name): result.status for result in outcome.results}


def files(outcome):
    with read_bundle(outcome.bundle) as bundle:
        assert bundle.info == outcome.info
        return [(file.name, file.open().read().decode()) for file in bundle.files]


def logs(outcome):
    [(_, report)] = files(outcome)
    return {short(test["name"]): test["output"] for test in json.loads(report)["tests"]}


def is_gone(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
