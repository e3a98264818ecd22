"""What is stored of the changes, on both databases."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import func, select, update

from app.analysis.timing import keeping, searching, sources, windows
from app.analysis.timing.keeping import outdated_suites, store_changes
from app.db.backup import read_backup
from app.db.database import Database
from app.db.schema import open_database
from app.db.snapshot import load_snapshot, read_snapshot
from app.models import Part, Run, Suite, TimingWindow, now
from app.service.timings import giving_way, timing_keeper
from app.settings import Settings, sqlite_url
from app.tasks.runner import request_if_called_for, run_next
from app.upkeep.removal import prune
from tests.conftest import database_url  # noqa: F401 - both kinds
from tests.databases import on_sqlite
from tests.histories import hour
from tests.services import Service, prepared_app
from tests.timing.timed import Timings


@pytest.fixture
def searched(monkeypatch):
    """The last revision of each window that is worked out."""
    seen = []

    def noting(db, suite, window, *rest):
        seen.append(window.lane[-1][0].run.revision)
        return windows.find_changes(db, suite, window, *rest)

    monkeypatch.setattr(searching, "find_changes", noting)
    return seen


def stored_windows(database):
    with database.read() as db:
        return db.scalar(select(func.count()).select_from(TimingWindow))


@pytest.fixture
def short_windows(monkeypatch):
    for name, size in {"OWN": 8, "BEFORE": 8, "AFTER": 6, "MARGIN": 2}.items():
        monkeypatch.setattr(windows, name, size)
    monkeypatch.setattr(sources, "IDS_AT_ONCE", 5)


def test_only_the_windows_near_an_upload_are_searched_again(timings, database, searched, short_windows):
    # On each side of a border between windows, and on it.
    firsts = {"add_f16": 15, "mul_f32": 16, "copy": 17}
    runs = [timings.main(at, {name: 2 for name, first in firsts.items() if at >= first}) for at in range(32)]
    expected = sorted((name, f"r{first}", 2) for name, first in firsts.items())
    store_changes(database, 1)
    assert (sorted(timings.changes()), searched) == (expected, ["r31", "r29", "r21", "r13"])

    searched.clear()
    timings.main(32, dict.fromkeys(firsts, 2))
    assert (sorted(timings.changes()), searched) == (expected, ["r32"])
    store_changes(database, 1)
    assert (stored_windows(database), sorted(timings.changes()), searched) == (4, expected, ["r32"])

    prune(database, 1, [run["id"] for run in runs[:17]], [])
    assert timings.changes() == []
    store_changes(database, 1)
    assert stored_windows(database) == 2


@on_sqlite
def test_a_reader_searches_only_its_period(timings, searched, short_windows):
    for at in range(32):
        timings.main(at, {"copy": 4 if at >= 28 else 2 if at >= 5 else 1})
    assert (timings.changes(since=hour(27)), searched) == ([("copy", "r28", 2)], ["r31"])
    assert (timings.changes(until=hour(5)), searched) == ([("copy", "r5", 2)], ["r31", "r13"])
    assert timings.get("/timing/changes", until=hour(5))["warnings"] == []


@on_sqlite
def test_a_second_slowdown_is_not_taken_for_a_known_one_before_the_period(timings, short_windows):
    for at in range(32):
        timings.main(at, {"copy": 4 if at >= 28 else 2 if at >= 5 else 1})
    assert timings.know(pattern="copy", slower=1.05, revision="r5").status_code == 201
    assert [one["known_issue"] for one in timings.items("/timing/changes", since=hour(27))] == [None]


@on_sqlite
def test_readers_wait_for_the_search_under_way_and_it_then_stops_resting(timings, database, searched):
    timings.steady(range(5))
    timings.steady(range(5, 8), {"copy": 2})
    rests, is_resting = [], threading.Event()

    def rest_until_two_wait():
        rests.append(is_resting.set())
        end = time.monotonic() + 30
        while len(searching._awaited) < 2 and time.monotonic() < end:
            time.sleep(0.005)

    with ThreadPoolExecutor() as pool:
        task = pool.submit(store_changes, database, 1, rest_until_two_wait)
        assert is_resting.wait(30)
        with database.read() as db:
            hurried = keeping.Sought(None, None, None, seconds=0.01)
            assert keeping.current_changes(db, db.get(Suite, 1), hurried)[1] == 1
        readers = [pool.submit(timings.changes) for _ in range(2)]
    task.result()
    assert [reader.result() for reader in readers] == [[("copy", "r5", 2)]] * 2
    assert (searched, len(rests)) == (["r7"], 1)


@on_sqlite
def test_a_database_that_stepped_back_gets_nothing_kept_for_the_same_ids(timings, database, searched):
    timings.steady(range(5))
    timings.steady(range(5, 8), {"copy": 2})
    timings.changes()
    with database.write() as db:
        db.execute(update(Part).where(Part.id == 8).values(created_at=now()))
        db.execute(update(Run).where(Run.id == 8).values(revision="other"))
    timings.changes()
    assert searched == ["r7", "other"]


def test_the_task_rests_only_while_others_work(monkeypatch):
    spent, rests = {"own": 0, "others": 0}, []
    clock = SimpleNamespace(
        thread_time=lambda: spent["own"], process_time=lambda: sum(spent.values()), sleep=rests.append
    )
    monkeypatch.setattr("app.service.timings.time", clock)
    give_way = giving_way()
    for own, others in (1, 0), (1, 5), (1, 0.5), (1, 0):
        spent.update(own=spent["own"] + own, others=spent["others"] + others)
        give_way()
    assert rests == [0, 9, 4.5, 0]


def test_the_task_waits_for_quiet_and_a_reader_says_what_it_left(timings, database, monkeypatch):
    timings.steady(range(5))
    timings.steady(range(5, 8), {"copy": 2}, revision_time=None)
    monkeypatch.setattr(keeping, "READING_SECONDS", -1)
    answer = timings.get("/timing/changes")
    assert (answer["items"], "still being searched" in answer["warnings"][0]) == ([], True)

    keeper, ran = timing_keeper(database), []
    for _ in range(3):
        request_if_called_for(database, keeper)
        ran.append(run_next(database, keeper))
    assert ran == [False, True, False]
    assert (timings.changes(), timings.get("/timing/changes")["warnings"]) == ([("copy", "r5", 2)], [])

    # Another chipset's upload gives a revision its time, and so another place in this one's series.
    monkeypatch.setattr(keeping, "READING_SECONDS", 60)
    timings.main(7, chipset="sm_80", revision_time=hour(-1))
    assert timings.changes() == []


def test_released_data_gets_its_changes_and_a_copy_keeps_them(database_url, tmp_path, searched):  # noqa: F811
    database = Database(database_url)
    load_snapshot(database, read_backup(Path(__file__).parents[1] / "db" / "schema-0001.backup"))
    timings = Timings(Service(TestClient(prepared_app(Settings(), database)), database))
    timings.steady(range(10, 15))
    timings.steady(range(15, 18), {"copy": 2})
    assert timings.know(pattern="copy", slower=1.05, revision="r15").status_code == 201
    with database.read() as db:
        outdated = outdated_suites(db)
    assert len(outdated) == 3
    for suite_id in outdated:
        store_changes(database, suite_id)

    copy = open_database(sqlite_url(tmp_path / "copy"))
    load_snapshot(copy, read_snapshot(database))
    searched.clear()
    [change] = Service(TestClient(prepared_app(Settings(), copy)), copy).items(
        "/timing/changes", suite="kernels"
    )
    assert (change["revision"], change["known_issue"]["title"], searched) == ("r15", "Bug", [])
    database.close()
    copy.close()
