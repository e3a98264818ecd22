import os
import re
import signal
import socket
import subprocess

import httpx
import psutil
import pytest

from tests.fleet.crew import eventually, has_ended
from tests.needs import need
from tests.services import CHIPBOARD, free_port
from tests.web.browsing import csrf_on
from workers.devices import discover


@pytest.mark.long
def test_up_runs_kernels_signs_in_runs_again_and_ends_cleanly(tmp_path):
    need(any("opencl" in device.features for device in discover()), "there is no OpenCL device")
    port, opened, home = free_port(), tmp_path / "opened", tmp_path / "home"
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n')
    browser.chmod(0o755)
    env = os.environ | {"BROWSER": str(browser), "XDG_STATE_HOME": str(home), "XDG_DATA_HOME": str(home)}
    command = [CHIPBOARD, "up", "--port", str(port), "--data", "my data"]
    process = subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True)
    try:
        link = eventually(lambda: opened.exists() and opened.read_text().strip())
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", follow_redirects=True, trust_env=False
        ) as http:
            csrf = csrf_on(http.get(link))
            queued = http.get("/api/v1/jobs").json()["items"]
            assert queued[-1]["suite"] == "opencl"
            # One of its tests is enough here.
            for job in queued:
                http.post(f"/fleet/jobs/{job['id']}/cancel", data={"csrf": csrf})
            http.post("/fleet/jobs", data={"csrf": csrf, "suite": "opencl", "filter": "global_memory"})
            run = eventually(lambda: http.get("/api/v1/runs?suite=opencl").json()["items"], 300)[0]
            assert (run["total"], run["failing"], run["counts"]["pass"] >= 50) == (67, 0, True)
            again = http.post("/fleet/jobs", data={"csrf": csrf, "run": run["id"], "repeat": 100})
            eventually(lambda: http.get(again.url.path.replace("/fleet", "/api/v1")).json()["steps"])
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        printed = process.communicate(timeout=60)[0]
    finally:
        process.kill()
    assert process.returncode == 0
    eventually(lambda: all(map(has_ended, children)))
    assert re.search(rf"token create ci\)\n  curl .*127.0.0.1:{port}/api/v1/runs", printed)
    assert {"chipboard.db", "outbox"} <= {path.name for path in (tmp_path / "my data").iterdir()}
    assert not home.exists()


def test_a_port_that_is_taken_is_explained(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = [CHIPBOARD, "up", "--port", str(port), "--data", tmp_path, "--no-browser"]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 2
    assert f"Port {port} is taken" in ended.stderr
