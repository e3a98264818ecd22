import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sqlalchemy import select

from app.db.backup import read_backup
from app.db.database import Database
from app.db.snapshot import load_snapshot, read_snapshot
from app.models import Task, now
from app.settings import sqlite_url
from app.tasks.runner import Turn
from tests.bisection.bench import BREAKS, LAST, Bench, Host, card, culprits, usual
from tests.databases import on_postgresql, on_sqlite
from tests.fleet.crew import PREPARED, User, Worker, fall_silent, gpu
from tests.histories import fails
from tests.services import bearer

BOTH = {"r3": ["gemm"], "r6": ["scan"]}


def joined(bench, *devices, **more):
    host = Host(bench.service, *devices or [card("a")], **more)
    host.beat()
    return host


def test_it_finds_the_culprits_and_leaves_no_trace_among_the_runs(database, tmp_path):
    bench = Bench(database, webhook_url="https://hooks.example/x", public_url="https://board.example")
    host = joined(bench, card("other", "sm_90"), card("twin"), card("a"), subject="<!here> change {}")
    run = bench.regress(device="a", variant="hip")

    def views():
        asked = ("/runs", "/trends", "/flaky", "/revisions", "/gate", "/overview")
        return [bench.history.get(path, revision=f"r{LAST}" * (path == "/gate")) for path in asked]

    before, started = views(), bench.start(run)
    assert (started["state"], started["good"], started["test_count"]) == ("queued", "r0", 2)
    assert bench.start(run)["id"] == started["id"]
    bench.work(host)

    found = bench.read(started)
    assert (found["state"], culprits(found), found["open"]) == ("done", BOTH, [])
    assert [found["culprits"][0][name] for name in ("subject", "author", "parent")] == [
        "<!here> change 3",
        "ci",
        "r2",
    ]
    assert {(job["device"], job["variant"]) for job in host.done} == {("a", "hip")}
    assert [job["purpose"] for job in host.done] == ["list", *["probe"] * len(found["probes"]), "restore"]
    assert {name for job in host.done for name in job["tests"]} == set(BREAKS)
    assert views() == before

    with database.read() as db:
        (call,) = db.scalars(select(Task).filter_by(kind="call webhook"))
    body = json.loads(call.payload["body"])
    assert "• `r3` `&lt;!here&gt; change 3` by `ci` broke `gemm`" in body["text"]
    assert (body["chipboard"]["event"], culprits(body["chipboard"]["bisection"])) == ("bisection", BOTH)

    admin = bearer(bench.service.new_token("admin"))
    for one in bench.service.items("/runs"):
        assert bench.service.http.delete(f"/api/v1/runs/{one['id']}", headers=admin).status_code == 204
    copy = Database(sqlite_url(tmp_path / "copy"))
    load_snapshot(copy, read_snapshot(database))
    assert Bench(copy).read(started) == found | {"run_id": None}
    copy.close()


def test_released_data_can_be_bisected(database_url):
    database = Database(database_url)
    load_snapshot(database, read_backup(Path(__file__).parents[1] / "db/schema-0001.backup"))
    bench = Bench(database)
    assert {(job["purpose"], job["background"]) for job in bench.service.items("/jobs")} == {("run", False)}
    for job in bench.service.items("/jobs"):
        bench.user.send("POST", f"/jobs/{job['id']}/cancel")
    host, started = joined(bench, card("new")), bench.start(bench.regress(variant="new"))
    bench.work(host, jobs=2)
    assert [probe["outcome"] for probe in bench.read(started)["probes"]] == ["fail", None]
    database.close()


@on_sqlite
def test_a_range_is_called_a_range_and_an_added_test_has_a_culprit(bench):
    def result(test, commit):
        return None if test == "scan" and commit < 6 else usual(test, commit)

    host = joined(bench, result=result, unbuildable={2, 3})
    started = bench.start(bench.regress())
    bench.work(host)
    found = bench.read(started)
    (hidden,) = found["ranges"]
    assert (culprits(found), found["culprits"][0]["added_count"]) == ({"r6": ["scan"]}, 1)
    assert "which does not run it" in bench.service.http.get(f"/fleet/bisections/{found['id']}").text
    assert (hidden["tests"], [one["revision"] for one in hidden["commits"]]) == (["gemm"], ["r2", "r3", "r4"])


def test_a_failure_of_another_kind_that_was_mended_frames_no_commit(bench):
    def result(test, commit):
        return (
            "FAIL got 1, expected 2"
            if 1 <= commit < 5
            else "FAIL double free or corruption"
            if commit >= 6
            else "PASS"
        )

    host, started = joined(bench, result=result), bench.start(bench.regress(), tests=["scan"])
    bench.work(host)
    found = bench.read(started)
    assert (culprits(found), found["culprits"][0]["added_count"]) == ({"r6": ["scan"]}, 0)


@on_sqlite
def test_a_run_that_stopped_at_an_import_is_bisected_since_the_run_before(bench):
    joined(bench)
    bench.history.main(2)
    started = bench.start(bench.history.main(LAST, {"module": "UNRESOLVED"}, tests=["module"]))
    assert (started["good"], started["test_count"]) == ("r2", 1)


@on_sqlite
def test_a_sick_card_is_told_from_a_commit(bench):
    sick = joined(bench, card("sick"), result=lambda *_: "FAIL")
    twin = joined(
        bench, card("twin"), host="rack2", result=lambda test, at: usual(test, at * (test == "gemm"))
    )
    started = bench.start(bench.regress(device="sick"))
    bench.work(sick, twin)
    found = bench.read(started)
    assert culprits(found) == {"r3": ["gemm"]}
    assert [(one["reason"], one["tests"]) for one in found["unexplained"]] == [("device", ["scan"])]
    assert sick.done[-1]["purpose"] == twin.done[-1]["purpose"] == "restore"


@on_postgresql
def test_a_lost_workers_tries_do_not_count_and_its_twin_goes_on(bench):
    lost, twin = joined(bench, card("a")), joined(bench, card("b"), host="rack2")
    started = bench.start(bench.regress(device="a"), tests=["gemm"])
    bench.work(lost, jobs=3)
    job = lost.take()
    for _ in range(2):
        assert lost.send_try(job, 1, {"gemm": "PASS"}).status_code == 204
    assert lost.upload(job).status_code == 409
    fall_silent(bench.service)
    twin.beat()
    bench.work(twin)
    assert lost.send_try(job, 2, {"gemm": "PASS"}).status_code == 409
    found = bench.read(started)
    assert (found["state"], culprits(found)) == ("done", {"r3": ["gemm"]})
    assert not any(probe["flaky"] for probe in found["probes"])
    assert lost.take()["purpose"] == "restore"


@on_sqlite
def test_a_test_that_does_not_compile_for_a_while_frames_no_commit(bench):
    def result(test, commit):
        does_not_compile = commit in (2, 3) if test == "scan" else commit >= BREAKS[test]
        return (
            "FAIL k.cu:3:1: error: expected ';' after expression" if does_not_compile else usual(test, commit)
        )

    host, started = joined(bench, result=result), bench.start(bench.regress())
    bench.work(host)
    assert culprits(bench.read(started)) == BOTH


@on_sqlite
def test_only_a_try_that_ran_to_its_end_shows_a_test_to_be_absent(bench):
    host, started = joined(bench), bench.start(bench.regress())
    bench.work(host, jobs=1)
    wrong = {"gemm": ("FAIL", "error: wrong sum")}
    for results, query, absent in (
        (wrong, {"error": "It died."}, 0),
        (wrong | {"sort": "UNRESOLVED"}, {"exit_status": 1}, 0),
        (wrong | {"sort": "FAIL"}, {"exit_status": 1}, 1),
    ):
        job = host.take()
        for _ in range(2):
            host.send_try(job, 1, results, **query)
        host.report(job, "done")
        probe = bench.read(started)["probes"][-1]
        assert [probe[name] for name in ("failing", "tries", "absent", "message")] == [
            1,
            1,
            absent,
            wrong["gemm"][1],
        ]
        bench.step()


@on_sqlite
def test_a_range_that_one_checkout_lacks_is_asked_of_the_next_host(bench):
    hosts = [joined(bench, card(f"{name}1"), card(f"{name}2"), host=name) for name in "ab"]
    run, hosts[0].list = bench.regress(), lambda job: "It has no commit r0."
    started = bench.start(run, tests=["scan"], good="r5")
    bench.work(*hosts)
    assert culprits(bench.read(started)) == {"r6": ["scan"]}
    assert [job["purpose"] for job in hosts[0].done] == ["list", "restore"]

    hosts[1].list = hosts[0].list
    started = bench.start(run)
    bench.work(*hosts)
    assert [bench.read(started)[name] for name in ("state", "error")] == ["failed", "It has no commit r0."]


@on_sqlite
@pytest.mark.parametrize("route", ["bisections", "jobs"])
def test_cancelling_it_or_its_job_stops_it_and_restores_the_checkout(bench, route):
    host, started = joined(bench), bench.start(bench.regress())
    bench.work(host, jobs=2)
    job = host.take()
    which = started if route == "bisections" else job
    assert bench.user.send("POST", f"/{route}/{which['id']}/cancel").json()["state"] == "cancelled"
    assert host.beat(job)["drop"] == [job["lease"]]
    bench.work(host)
    assert [one["purpose"] for one in host.done] == ["list", "probe", "restore"]
    assert bench.read(started)["state"] == "cancelled"


@on_postgresql
def test_replicas_take_each_step_once(bench):
    host, started = joined(bench), bench.start(bench.regress(), tests=["gemm"])
    turn = Turn({"bisection_id": started["id"]}, now() - now(), now() - now(), False)
    with ThreadPoolExecutor(4) as pool:
        for done in range(3):
            list(pool.map(bench.stepper.work, [turn] * 4))
            assert len(bench.service.items("/jobs")) == done + 1
            host.work()


@on_sqlite
def test_a_released_worker_gets_none_of_its_jobs(bench):
    older, run = Worker(bench.service, gpu("a", suites=[PREPARED])), bench.regress()
    older.beat()
    assert "No worker can bisect 'kernels' on gfx90a" in bench.ask(run).json()["detail"]
    older.beat(state="stopped")
    newer = joined(bench)
    started = bench.start(run)
    bench.step()
    newer.beat(state="stopped")
    assert older.beat()["start"] == []
    bench.make_due()
    bench.step()
    assert "any more" in bench.read(started)["error"]
    assert older.beat()["start"] == []


@on_sqlite
def test_which_tests_and_which_range(bench):
    joined(bench)
    history = bench.history
    first = history.main(0, fails("sort"))
    history.main(2, fails("sort"))
    history.main(4, fails(["sort", "gemm"]))
    last, still = (history.main(at, fails(["sort", "gemm", "scan"])) for at in (6, 7))

    def asked(run, **request):
        answer = bench.ask(run, **request).json()
        return answer.get("detail") or (answer["good"], answer["test_count"])

    assert asked(last) == ("r4", 1)
    assert asked(last, tests=["gemm", "scan"]) == ("r2", 2)
    assert asked(last, tests=["sort"], good="v1.0") == ("v1.0", 1)
    # Its merge base was never tested, so the gate goes by r2.
    assert asked(history.pull(3, fails("scan"), base_revision_time=1_700_010_000)) == ("r3", 1)
    assert "no new failures" in asked(still) and "no new failures" in asked(first)
    assert "Give one as `good`" in asked(last, tests=["sort"])
    assert "No test named 'gemm' fails" in asked(first, tests=["gemm"])
    assert "No test named 'x' fails" in asked(first, tests=["x"])
    assert "names no revision" in asked(history.send(fails("gemm")))
    assert "not committed" in asked(history.pull(2, fails("gemm"), revision="p-dirty"))
    history.main(0, variant="v", driver="1")
    assert "own revision" in asked(history.main(0, fails("gemm"), variant="v", driver="2"))


@on_sqlite
def test_tokens_keep_to_their_project_and_branch(bench):
    host, run = joined(bench), bench.regress()
    started = bench.start(run)
    bench.work(host, jobs=1)
    job, stranger = host.take(), User(bench.service, project="other")
    for method, path in (("GET", "/bisections/1"), ("POST", "/bisections/1/cancel")):
        assert stranger.send(method, path).status_code == 404
    assert stranger.send("POST", "/bisections", run=run["id"]).status_code == 404
    assert stranger.send("GET", "/bisections").json()["items"] == []
    test_id = bench.service.results(run)["gemm"]["test_id"]
    for page in (
        "",
        "/bisections",
        "/bisections/1",
        f"/bisections/of-test/{test_id}",
        "/bisections/of-run/2",
    ):
        assert "kernels" not in (
            text := bench.service.http.get(f"/fleet{page}", headers=stranger.headers).text
        )
        assert "Bisection 1" not in text
    barred = User(bench.service, barred_from_main=True)
    assert barred.send("POST", "/bisections", run=2).status_code == 403
    assert barred.send("POST", "/bisections/1/cancel").status_code == 403
    assert Host(bench.service, project="other").send_try(job, 1, {"gemm": "PASS"}).status_code == 409
    assert [one["id"] for one in bench.service.items("/bisections", suite="kernels", run=2)] == [
        started["id"]
    ]


@on_postgresql
def test_a_regression_on_main_is_bisected_once_and_after_peoples_jobs(bench):
    places = {"a": "gfx90a", "b": "gfx90a", "n": "sm_90"}
    host = joined(bench, *(card(name, chipset, auto_bisect=True) for name, chipset in places.items()))
    for name, chipset in places.items():
        bench.history.main(0, device=name, chipset=chipset)
    host.beat()
    for name, chipset in places.items():
        bench.history.main(LAST, fails("gemm"), device=name, chipset=chipset)
    bench.history.main(5, fails("gemm"), device="a")
    bench.history.pull(0, fails("sort"))
    bench.step()
    (started,) = bench.service.items("/bisections")
    (later,) = bench.user.queue(device=bench.read(started)["job"]["device"])
    job = host.take()
    assert job["id"] == later["id"]
    host.report(job, "done")
    bench.work(host)
    bench.history.main(LAST + 1, fails("gemm"), device="a")
    bench.work(host)
    (found,) = bench.service.items("/bisections")
    assert (found["automatic"], culprits(found)) == (True, {"r3": ["gemm"]})

    bench.history.main(9, device="a")
    again = bench.history.main(10, fails("gemm"), device="a")
    bench.step()
    assert [(one["good"], one["automatic"]) for one in bench.service.items("/bisections")[:1]] == [
        ("r9", True)
    ]
    assert bench.start(again)["job"]["background"] is False

    host.devices = [card(name, chipset) for name, chipset in places.items()]
    host.beat()
    bench.history.main(11, fails(["gemm", "scan"]), device="a")
    bench.step()
    assert len(bench.service.items("/bisections")) == 2
