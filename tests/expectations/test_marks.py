import pytest

from tests.expectations.runs import deqp
from tests.histories import names


def test_lits_marks_are_listed_by_chipset(service):
    cases = ("FAIL", "CHIPBOARD-CASE: fail f16 -- wrong")
    both = {"s :: old": "XFAIL", "s :: slow": "TIMEOUT", "s :: unresolved": "UNRESOLVED"}
    amd = {"s :: fixed": "XPASS", "s :: new.cl": cases, "s :: odd;name": "FAIL", "s :: retried": "FLAKYPASS"}
    service.upload(both | amd, chipset="gfx90a", revision="r1")
    service.upload(both | {"s :: fixed": "XFAIL", "s :: new.cl": "PASS"}, chipset="sm_90", revision="r1")
    first, second = service.items("/expectations", suite="kernels")
    assert first["needless"] == [{"name": "s :: fixed", "status": None, "differs_on": ["sm_90"]}]
    assert [(one["name"], one["differs_on"]) for one in first["needed"]] == [
        ("s :: new.cl", ["sm_90"]),
        ("s :: odd;name", []),
    ]
    assert (first["lit_xfail"], first["lit_xfail_not"]) == ("s :: new.cl", "s :: fixed")
    assert (names(first["flakes"]), len(first["warnings"])) == (["s :: retried"], 3)
    assert (second["chipset"], second["needless"], second["lit_xfail"]) == ("sm_90", [], "")
    [whole] = service.items("/expectations", ids=second["run_ids"][0], expected=True)
    assert whole["lit_xfail"] == "s :: fixed;s :: old"


def test_one_sick_card_earns_its_chipset_no_mark(service):
    for device, code in (("sick", "FAIL"), ("well", "PASS")):
        service.upload({"s :: a": code}, chipset="gfx90a", device=device, revision="r1")
    [found] = service.items("/expectations", suite="kernels")
    assert found["needed"] == [] and "differ in device" in found["warnings"][0]


@pytest.mark.parametrize("devices", ["abc", "cba", "bca"])
def test_what_needs_a_mark_does_not_depend_on_which_card_reported_last(service, devices):
    rows = {"a": "x,Crash y,Crash", "b": "x,ExpectedFail y,Fail", "c": "x,ExpectedFail y,Timeout"}
    for device in devices:
        deqp(service, rows[device], device=device, revision="r1")
    [found] = service.items("/expectations", suite="kernels")
    assert [(one["name"], one["status"]) for one in found["needed"]] == [("x", "Crash"), ("y", "Timeout")]


def test_a_test_that_one_of_two_toolchains_fails_needs_a_mark_and_is_no_flake(service):
    for toolchain, code in (("clang", "FAIL"), ("dxc", "PASS")):
        service.upload({"s :: a": code}, chipset="gfx90a", toolchain=toolchain, revision="r1")
    found = {one["toolchain"]: one for one in service.items("/expectations", suite="kernels")}
    assert found["clang"]["needed"] == [{"name": "s :: a", "status": "Fail", "differs_on": ["gfx90a dxc"]}]
    assert found["dxc"]["needed"] == found["dxc"]["flakes"] == found["clang"]["flakes"] == []


def test_a_run_that_shows_nothing_says_so(service):
    [found] = service.items("/expectations", ids=service.upload({"s :: a": "UNSUPPORTED"})["id"])
    assert found["is_lit"] and "executed no test" in found["warnings"][0]


def test_last_good_sees_through_a_mark_on_request(history, service):
    for number in range(1, 41):
        run = history.main(number, {"t0": "XFAIL"} if number > 3 else {}, tests=["t0"])
    test = service.results(run)["t0"]["test_id"]
    assert service.get(f"/tests/{test}")["breaks"] == []
    [found] = service.get(f"/tests/{test}", expected=True)["breaks"]
    assert (found["last_good"]["revision"], found["first_bad"]["revision"]) == ("r3", "r4")
    assert "Last good" in service.http.get(f"/tests/{test}?expected=true").text
    assert "1 test fails" in service.http.get("/revision?expected=true").text
