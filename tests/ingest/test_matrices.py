"""Jobs of a CI matrix that share a key and number their shards alike."""

from itertools import permutations

import pytest

from tests.databases import on_sqlite
from tests.histories import History, fails, names

AXES = ["toolchain", "driver", "device"]


def in_every_order(service, *uploads):
    """What the run says once they are all in, which no order may change."""
    seen = []
    for number, order in enumerate(permutations(uploads)):
        for tests, query in order:
            run = service.upload(tests, revision=f"r{number}", key="job", **query)
        results = service.results(run)
        said = {name: (one["status"], one["message"]) for name, one in results.items()}
        seen.append((said, run["error"], run["missing_shards"]))
    assert seen == seen[:1] * len(seen)
    return seen[0]


@on_sqlite
@pytest.mark.parametrize("axis", AXES)
def test_one_jobs_retry_leaves_anothers_failure(service, axis):
    history = History(service)
    history.main(0, chipset="gfx90a")
    place = {"revision": "p1", "key": "ci", "shard": "1/1"}
    history.pull(0, fails("t0"), **place, **{axis: "a"})
    history.pull(0, fails("t1"), **place, **{axis: "b"})
    run = history.pull(0, attempt=2, **place, **{axis: "b"})
    assert names(history.get("/gate", revision="p1")["blocking"]) == ["t0"]
    assert service.statuses(run, status="flaky") == {"t1": "flaky"}
    assert any("Several jobs" in warning for warning in run["warnings"])


@on_sqlite
@pytest.mark.parametrize("later", [{}, {"partial": True}, {"repeat": True}])
def test_a_late_shard_of_other_tests_can_show_that_two_cards_are_two_jobs(service, later):
    said, *_ = in_every_order(
        service,
        (fails("t", "error: a"), {"shard": "1/2", "device": "a"}),
        ({"t": "PASS"}, {"shard": "1/2", "device": "b", "attempt": 2} | later),
        ({"u": "PASS"}, {"shard": "1/2", "device": "b"}),
    )
    assert said["t"] == ("fail", "error: a")


@on_sqlite
@pytest.mark.parametrize(("axis", "status"), list(zip(AXES, ["fail", "fail", "flaky"], strict=True)))
def test_a_retry_may_take_another_card_but_no_other_software(service, axis, status):
    said, error, missing = in_every_order(
        service,
        (fails("t", "error: a"), {"shard": "1/2", axis: "a", "error": "killed"}),
        ({"u": "PASS"}, {"shard": "2/2", axis: "b"}),
        ({"t": "PASS"}, {"shard": "1/2", axis: "b", "attempt": 2}),
    )
    assert (said["t"][0], error, missing) == (status, None, [])


@on_sqlite
def test_a_rerun_of_failures_counts_for_shards_on_any_driver(service):
    said, *_ = in_every_order(
        service,
        ({"t": "FAIL"}, {"shard": "1/2", "driver": "a"}),
        ({"u": "FAIL"}, {"shard": "2/2", "driver": "b"}),
        ({"t": "PASS", "u": "PASS"}, {"shard": "1/2", "driver": "c", "attempt": 2, "partial": True}),
    )
    assert [status for status, _ in said.values()] == ["flaky"] * 2


@on_sqlite
@pytest.mark.parametrize(("axis", "missing"), list(zip(AXES, [[2], [2], []], strict=True)))
def test_one_job_neither_mends_anothers_error_nor_stands_in_for_its_shard(service, axis, missing):
    place = {"revision": "r1", "key": "job"}
    service.upload({"t": "PASS"}, shard="1/2", error="killed", **place, **{axis: "a"})
    for shard, attempt in ("1/2", 1), ("2/2", 1), ("1/2", 2):
        run = service.upload({shard: "PASS"}, shard=shard, attempt=attempt, **place, **{axis: "b"})
    assert (run["error"], run["missing_shards"]) == ("killed", missing)
    service.upload({"t": "PASS"}, shard="1/2", attempt=2, **place, **{axis: "a"})
    assert service.upload({"u": "PASS"}, shard="2/2", attempt=2, **place, **{axis: "a"})["complete"]


@on_sqlite
def test_a_retry_mends_an_error_that_named_no_toolchain(service):
    place = {"revision": "r1", "key": "job", "shard": "1/1"}
    service.upload({"t": "PASS"}, toolchain="a", **place)
    assert not service.upload(b"", error="killed", **place)["complete"]
    assert service.upload({"t": "PASS"}, toolchain="a", attempt=2, **place)["complete"]


@on_sqlite
@pytest.mark.parametrize("axis", AXES)
def test_one_jobs_old_failure_hides_no_new_one_of_another(service, axis):
    history = History(service)
    place = {"key": "ci", "shard": "1/1"}
    history.main(0, fails("t0"), **place, **{axis: "a"})
    history.main(0, fails("t1"), **place, **{axis: "b"})
    run = history.pull(0, fails("t0"), revision="p1", **place, **{axis: "a"})
    assert history.get(f"/runs/{run['id']}/gate")["ok"]
    history.pull(0, fails("t0") | fails("t1"), revision="p1", **place, **{axis: "b"})
    assert names(history.get(f"/runs/{run['id']}/gate")["blocking"]) == ["t0"]
    assert names(history.get("/gate", revision="p1")["blocking"]) == ["t0"]
