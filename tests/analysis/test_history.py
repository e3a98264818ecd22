from app.selection.streaks import STRETCH
from tests.databases import on_sqlite
from tests.histories import fails

JOB = "https://github.example/org/repo/actions/runs/7"


def test_history_is_by_revision_and_passes_over_runs_without_the_test(service, monkeypatch):
    for day in (3, 1, 5, 2, 4):
        tests = {"other": "PASS"} | ({} if day == 4 else {"t": {"code": "PASS", "elapsed": day}})
        at = {"revision": f"r{day}", "revision_time": f"2024-01-0{day}", "key": "job"}
        service.upload(tests, **at, shard="1/2", device="left")
        run = service.upload({"third": "PASS"}, **at, shard="2/2", device="right")
    test = service.get("/search", q="t")["tests"][0]["tests"][1]
    assert (test["name"], run["device"]) == ("t", None)
    expected = [(f"r{day}", "left", day) for day in (5, 3, 2, 1)]
    for limit, most_parts in ((100, 500), (1, 500), (2, 500), (100, 1)):
        monkeypatch.setattr("app.analysis.trends.history.PARTS_PER_PAGE", most_parts)
        entries = service.items(f"/tests/{test['test_id']}/history", limit=limit)
        assert [(entry["revision"], entry["device"], entry["duration"]) for entry in entries] == expected
    on = [len(service.items(f"/tests/{test['test_id']}/history", device=name)) for name in ("left", "right")]
    assert on == [4, 0]
    assert service.http.get(f"/api/v1/tests/{test['test_id'] + 5}/history").status_code == 404


def test_last_good_and_first_bad_per_chipset(service):
    codes = {
        "gfx90a": "FAIL PASS UNSUPPORTED FAIL FAIL",
        "sm_80": "FAIL FAIL FAIL FAIL FAIL",
        "sm_90": "FAIL FAIL PASS PASS PASS",
    }
    for at in range(5):
        for chipset, own in codes.items():
            where = {
                "revision": f"r{at}",
                "chipset": chipset,
                "driver": "new" if at > 2 else "old",
                "branch": "main",
            }
            run = service.upload({"t": own.split()[at]}, **where, url=JOB)
    service.upload({"t": "PASS"}, revision="p1", chipset="gfx90a", branch="pull/1")
    path = f"/tests/{service.results(run)['t']['test_id']}"
    broke, always = service.get(path)["breaks"]
    assert (broke["last_good"]["revision"], broke["first_bad"]["revision"]) == ("r1", "r3")
    assert broke["commit_range"] == "https://github.example/org/repo/compare/r1...r3"
    assert [one["name"] for one in broke["differences"]] == ["revision", "driver"]
    assert (always["latest"]["chipset"], always["last_good"]) == ("sm_80", None)
    assert (service.get(path)["has_earlier"], service.get(path, last=2)["has_earlier"]) == (False, True)


def test_a_driver_can_break_a_test_within_one_revision(service):
    service.upload({"t": "PASS"}, revision="r1", device="gpu", driver="old")
    run = service.upload({"t": "FAIL"}, revision="r1", device="gpu", driver="new")
    [broke] = service.get(f"/tests/{service.results(run)['t']['test_id']}")["breaks"]
    assert broke["differences"] == [{"name": "driver", "base": "old", "head": "new"}]


def ranges(history, run):
    found = history.service.get(f"/tests/{history.service.results(run)['t0']['test_id']}", last=1)["breaks"]
    return [
        (one["last_good"] and one["last_good"]["revision"], one["first_bad"]["revision"]) for one in found
    ]


def test_first_bad_has_no_window_and_partial_runs_narrow_it(history):
    history.main(0)
    history.main(0, chipset="sm_90")
    history.main(1, fails("t0"), chipset="sm_90")
    for number in range(10, 60):
        run = history.main(number, fails("t0"), tests=[])
    assert ranges(history, run) == [("r0", "r10"), ("r0", "r1")]
    history.main(4, tests=["t0"], partial=True)
    history.main(5, fails("t0"), tests=[], partial=True)
    history.main(60, tests=["t1"])
    assert ranges(history, run) == [("r4", "r5"), ("r0", "r1")]


@on_sqlite
def test_last_good_is_found_on_either_side_of_a_stretchs_end(history):
    history.main(0)
    for number in range(1, STRETCH + 2):
        history.main(number, fails("t0"), device="twin")
        assert ranges(history, history.main(number, fails("t0"))) == [("r0", "r1")]


@on_sqlite
def test_a_good_nodes_turn_does_not_end_a_sick_ones_streak(history):
    for number in range(7):
        run = history.main(number, fails("t0") if number in (2, 4, 6) else (), device=f"node{number % 2}")
    assert ranges(history, run) == [("r0", "r2")]


@on_sqlite
def test_a_bug_report_says_where_a_failure_began(history):
    history.main(0, driver="6.3")
    history.main(1, fails("t0"), driver="6.3")
    log = "error: use ``` here"
    run = history.pull(1, fails("t0") | fails("t1", log), driver="6.3", label="reproduce:run --only {test}")

    def report(name):
        path = f"/api/v1/runs/{run['id']}/results/{history.service.results(run)[name]['test_id']}/report.md"
        return history.service.http.get(path).text

    for said in (
        "`t0`: fail on `gfx90a`",
        "Driver: `6.3`",
        "Last good: `r0`",
        "First bad: `r1`",
        "run --only t0",
    ):
        assert said in report("t0")
    for said in ("Last good: `r1`", f"First bad: `{run['revision']}`", f"````\n{log}\n````"):
        assert said in report("t1")
