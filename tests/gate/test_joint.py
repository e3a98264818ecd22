"""One verdict for a revision, and for an update."""

import pytest

from tests.databases import on_sqlite
from tests.histories import FAULT, TESTS, fails, hour, names

CHIPSETS = ("gfx1100", "gfx90a", "sm_90")
UNIT, SYSTEM = TESTS[:20], TESTS[20:]


def missing(verdict):
    return [(one["chipset"], one["job"]) for one in verdict["missing"]]


def test_a_revision_waits_for_every_target_and_job_of_its_base(history):
    for chipset in CHIPSETS:
        history.main(0, tests=UNIT, chipset=chipset)
    history.main(0, tests=SYSTEM)
    history.main(1, chipset="added later")
    assert (history.get("/gate", revision="p")["ok"], history.get("/gate", revision="p")["waiting"]) == (
        False,
        True,
    )
    for chipset in CHIPSETS[:2]:
        history.pull(0, tests=UNIT, revision="p", chipset=chipset)
    history.pull(0, tests=["t0"], revision="p", chipset="sm_90", partial=True)
    verdict = history.get("/gate", revision="p")
    assert (verdict["ok"], missing(verdict)) == (False, [("gfx90a", "t20"), ("sm_90", None)])
    assert history.get("/gate", revision="p", chipsets="GFX1100")["ok"]
    assert missing(history.get("/gate", revision="p", chipsets="gfx1100,sm_9")) == [("sm_9", None)]

    history.pull(0, tests=SYSTEM, revision="p")
    history.pull(0, fails("t1"), tests=UNIT, revision="p", chipset="sm_90")
    verdict = history.get("/gate", revision="p")
    assert (verdict["ok"], verdict["waiting"], names(verdict["blocking"])) == (False, False, ["t1"])
    history.pull(0, tests=UNIT, revision="p", chipset="sm_90")
    assert history.get("/gate", revision="p")["ok"]


@on_sqlite
def test_a_card_that_broke_off_blocks_until_it_is_run_again(history):
    history.main(0, device="one")
    history.pull(0, tests=["t0"], revision="p", device="two", error="<b>hung</b>")
    history.pull(0, revision="p", device="one")
    assert history.get("/gate", revision="p")["reasons"] == ["1 run did not finish."]
    assert "`<b>hung</b>`" in history.service.http.get("/api/v1/gate.md?suite=kernels&revision=p").text
    history.pull(0, revision="p", device="two")
    assert history.get("/gate", revision="p")["ok"]


@on_sqlite
def test_a_silent_chipset_is_not_waited_for_and_a_late_one_is(history):
    for number in range(8):
        for chipset, until in zip(CHIPSETS, (2, 8, 7), strict=True):
            if number < until:
                history.main(number, tests=["t0"], chipset=chipset)
    history.pull(7, tests=["t0"], revision="p")
    assert missing(history.get("/gate", revision="p")) == [("sm_90", None)]


@on_sqlite
def test_a_flaky_test_does_not_fail_on_every_chipset_by_chance(history):
    for chipset in CHIPSETS:
        for number in range(5):
            history.main(number, {"t0": "PASS" if number else "FLAKYPASS"}, tests=[], chipset=chipset)
    runs = [history.pull(4, fails("t0"), tests=[], revision="p", chipset=chipset) for chipset in CHIPSETS]
    assert all(history.gate(run)["ok"] for run in runs)
    assert names(history.get("/gate", revision="p")["blocking"]) == ["t0"]


def upgrade(history):
    """One node at a time. The second is always sick, the third breaks with it, and the last is left out."""
    for number in range(6):
        for node, since in (("one", 1), ("two", 3), ("three", 5), ("four", 9)):
            named = (
                fails("t0")
                if node == "two"
                else fails("t1", FAULT)
                if node == "three" and number >= since
                else ()
            )
            history.main(
                number, named, tests=TESTS[:4], device=node, driver="580" if number >= since else "550"
            )


def test_an_update_compares_each_device_with_itself(history):
    upgrade(history)
    found = history.get("/compare/fleet", by="driver", base="550", head="580")
    assert [
        (pair["base"]["device"], pair["head"]["device"], pair["head"]["revision"]) for pair in found["pairs"]
    ] == [
        ("one", "one", "r1"),
        ("three", "three", "r5"),
        ("two", "two", "r3"),
    ]
    assert (found["counts"]["regressed"], [run["device"] for run in found["unpaired"]]) == (1, ["four"])
    verdict = history.get("/gate", driver="580", base_driver="550")
    assert (names(verdict["blocking"]), [run["device"] for run in verdict["not_compared"]]) == (
        ["t1"],
        ["four"],
    )

    history.know(pattern="t1")
    assert history.get("/gate", driver="580", base_driver="550")["ok"]
    broke_off = history.main(6, tests=["t0"], device="four", driver="580", error="the GPU hung")
    assert history.get("/gate", driver="580", base_driver="550")["reasons"] == ["1 run did not finish."]
    assert history.get("/compare/fleet", by="driver", base="550", head="580")["incomplete"] == [broke_off]


@on_sqlite
def test_an_update_tried_on_a_branch_waits_for_the_other_chipsets(history):
    for chipset in CHIPSETS[:2]:
        history.main(0, chipset=chipset, toolchain="clang 19")
    asked = {"toolchain": "clang 20", "base_toolchain": "clang 19"}
    assert len(history.get("/gate", **asked)["missing"]) == 2
    history.send(branch="try", revision="b", revision_time=hour(1), toolchain="clang 20")
    assert missing(history.get("/gate", **asked)) == [("gfx1100", None)]
    assert history.get("/gate", chipsets="gfx90a", **asked)["ok"]
    for wrong, status in (({"toolchain": "clang 20"}, 422), (asked | {"base_toolchain": "gcc"}, 404)):
        assert (
            history.service.http.get("/api/v1/gate", params={"suite": "kernels"} | wrong).status_code
            == status
        )


@on_sqlite
def test_a_known_issue_marks_only_the_devices_that_it_covers(history):
    for chipset in CHIPSETS[:2]:
        history.main(0, {"add_f16": "PASS"}, chipset=chipset, driver="old")
        history.main(1, fails("add_f16"), chipset=chipset, driver="new")
    history.know(pattern="add", chipsets=["gfx90a"])
    [row] = history.items("/compare/fleet", by="driver", base="old", head="new")
    assert ([bool(issue) for issue in row["known_issues"]], row["known_issue"]) == ([False, True], None)
    assert [cell["known"] for cell in history.get("/heatmap")["rows"][0]["cells"]] == [0, 1]


@on_sqlite
def test_an_update_leaves_out_no_job_toolchain_or_branch(history):
    def verdict():
        return history.get("/gate", driver="new", base_driver="old")

    history.main(0, tests=SYSTEM, device="one", driver="old", toolchain="gcc")
    for device, toolchain in (("one", "gcc"), ("one", "clang"), ("two", "gcc")):
        history.main(0, tests=UNIT, device=device, driver="old", toolchain=toolchain)
    history.main(1, tests=UNIT, device="one", driver="new", toolchain="gcc")
    assert missing(verdict()) == [("gfx90a", "t20")]
    history.main(2, fails("t1"), tests=UNIT, device="one", driver="new", toolchain="clang")
    history.pull(0, fails("t2"), tests=UNIT, device="two", driver="new", toolchain="gcc")
    assert names(verdict()["blocking"]) == ["t1", "t2"]


@on_sqlite
def test_an_updates_own_flakes_do_not_excuse_it(history):
    for number in range(3):
        history.main(number, driver="old")
        history.retried(number, "t0", driver="new") if number < 2 else history.main(
            2, fails("t0"), driver="new"
        )
    assert names(history.get("/gate", driver="new", base_driver="old")["blocking"]) == ["t0"]


@on_sqlite
def test_flaky_tests_in_several_jobs_do_not_all_fail_by_chance(history):
    for number in range(8):
        for name in TESTS[:3]:
            history.main(number, {name: "PASS" if number else "FLAKYPASS"}, tests=[])
    for name in TESTS[:3]:
        history.pull(7, fails(name), tests=[], revision="p")
    assert history.get("/gate", revision="p")["blocking_count"] == 3


@on_sqlite
def test_a_job_that_is_run_again_on_a_new_runner_replaces_its_first_attempt(history):
    history.main(0)
    for revision, first_runners in (("alone", ["one"]), ("matrix", ["one", "two"])):
        for runner in first_runners:
            history.pull(0, fails("t0"), revision=revision, key="ci", device=runner)
        history.pull(0, revision=revision, key="ci", device="three", attempt=2)
    assert [history.get("/gate", revision=revision)["ok"] for revision in ("alone", "matrix")] == [
        True,
        False,
    ]


@on_sqlite
def test_a_first_attempt_that_arrives_late_is_replaced_too(history):
    history.main(0)
    history.pull(0, revision="p", key="ci", device="two", attempt=2)
    history.pull(0, fails("t0"), revision="p", key="ci", device="one")
    assert history.get("/gate", revision="p")["ok"]


@on_sqlite
@pytest.mark.parametrize("axis", ["device", "toolchain"])
def test_a_job_of_a_matrix_that_is_run_again_mends_only_its_own_failures(history, axis):
    history.main(0)
    for revision, jobs in (("a-first", "ab"), ("b-first", "ba")):
        for job in jobs:
            history.pull(0, fails({"a": "t0", "b": "t1"}[job]), revision=revision, key="ci", **{axis: job})
        history.pull(0, revision=revision, key="ci", attempt=2, **{axis: "b"})
        assert names(history.get("/gate", revision=revision)["blocking"]) == ["t0"], revision


@on_sqlite
@pytest.mark.parametrize("toolchain", ["a", "a, without the tools of the other tests", None])
def test_a_rerun_of_failures_joins_its_run_unless_it_could_be_of_two(history, toolchain):
    rerun = {"key": "ci", "tests": ["t0"], "attempt": 2, "partial": True, "toolchain": toolchain}
    late_rerun = history.main(0, **rerun)
    assert history.main(0, fails("t0"), key="ci", toolchain="a")["id"] == late_rerun["id"]
    alone = history.main(1, fails("t0"), key="ci", toolchain="a")
    assert history.main(1, **rerun)["id"] == alone["id"]
    ids = [history.main(2, fails("t0"), key="ci", toolchain=one)["id"] for one in "ba"]
    joined = history.main(2, **rerun)["id"]
    assert joined == ids[1] if toolchain == "a" else joined not in ids
