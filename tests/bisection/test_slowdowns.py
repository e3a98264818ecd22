from pathlib import Path

import pytest

from app.db.backup import read_backup
from app.db.database import Database
from app.db.snapshot import load_snapshot, read_snapshot
from app.settings import sqlite_url
from tests.bisection.bench import Bench, Host, card, culprits
from tests.databases import on_sqlite
from tests.fleet.crew import PREPARED, Worker, gpu

OWN, TWIN, OTHER = "MI250 (a #0)", "MI250 (b #0)", "MI210 (c #0)"
BASE, LAST = 15, 19


def results(commit, speed=1):
    """`gemm` takes longer from r17, and `scan` has a lower rate from r19."""
    seconds, rate = (3e-5 if commit >= 17 else 2e-5), (60 if commit >= 19 else 100)
    return {
        "gemm": {"code": "PASS", "elapsed": seconds / speed},
        "scan": {"code": "PASS", "metrics": {"gflops": rate * speed, "size": commit}},
        "sort": {"code": "PASS"},
    }


class TimingHost(Host):
    def probe(self, job):
        # Alone on the card, the tests are twice as fast as in their runs.
        for attempt in range(1, job["repeat"] + 1):
            assert self.send_try(job, attempt, results(int(job["revision"][1:]), 2)).status_code == 204


def slowed(bench):
    return [
        bench.history.main(at, results(at), device=OWN, variant="new")
        for at in (*range(BASE - 4, BASE + 1), LAST)
    ][-1]


def test_a_blocked_gate_is_bisected_on_the_same_model_in_released_data(database_url, tmp_path):
    database = Database(database_url)
    load_snapshot(database, read_backup(Path(__file__).parents[1] / "db/schema-0001.backup"))
    bench = Bench(database)
    for job in bench.service.items("/jobs"):
        bench.user.send("POST", f"/jobs/{job['id']}/cancel")
    run, released = slowed(bench), Worker(bench.service, gpu(OWN, suites=[PREPARED]), host="a")
    other, twin = (
        TimingHost(bench.service, card(OTHER), host="c"),
        TimingHost(bench.service, card(TWIN), host="b"),
    )
    released.beat(), other.beat()
    assert "'MI250'" in bench.ask(run, slower=0.05).json()["detail"]

    twin.beat()
    by_rate, by_time = bench.start(run, slower=0.05), bench.start(run, metric="duration")
    assert (by_rate["metric"], by_rate["left_out"], by_rate["good"]) == ("gflops", 1, f"r{BASE}")
    assert released.beat()["start"] == []
    bench.work(other, twin)
    assert (culprits(bench.read(by_rate)), other.done) == ({"r19": ["scan"]}, [])
    found = bench.read(by_time)
    assert (found["state"], culprits(found), found["unit"]) == ("done", {"r17": ["gemm"]}, "s")
    assert found["culprits"][0]["measured"] == [pytest.approx({"before": 1e-5, "after": 1.5e-5})]
    page = bench.service.http.get(f"/fleet/bisections/{found['id']}").text
    assert "It slowed 1 test" in page
    assert "10 µs → <b>15 µs</b>" in page

    copy = Database(sqlite_url(tmp_path / "copy"))
    load_snapshot(copy, read_snapshot(database))
    assert Bench(copy).read(found) == found
    copy.close(), database.close()


@on_sqlite
def test_what_is_no_slowdown_is_refused(bench):
    TimingHost(bench.service, card(OWN)).beat()
    run = slowed(bench)
    for request, words in (
        ({"slower": 3}, "300% slower"),
        ({"metric": "size", "tests": ["scan"]}, "Set its direction"),
        ({"metric": "gflops", "tests": ["gemm"]}, "No test named 'gemm'"),
        ({"slower": 0.1, "tests": ["nothing"]}, "No test named 'nothing'"),
    ):
        answer = bench.ask(run, **request)
        assert (answer.status_code, words in answer.json()["detail"]) == (422, True)


@on_sqlite
def test_google_benchmarks_cpu_time_has_its_unit(bench):
    TimingHost(bench.service, card(OWN), host="a").beat()
    timed = {"gemm": {"code": "PASS", "metrics": {"cpu_time": 2, "time_unit": "ms"}}}
    run = bench.history.main(LAST, timed, device=OWN)
    assert bench.start(run, tests=["gemm"], metric="cpu_time", good="r0")["unit"] == "ns"
