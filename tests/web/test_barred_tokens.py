"""A pull request's token runs strangers' code. Nothing that it sends may change main."""

import pytest

from tests.databases import on_sqlite
from tests.services import bearer
from tests.web.routes import ISSUE, fill, read_everything

GOOD, BAD = {"a": "PASS"}, {"a": "FAIL"}
# These show every branch, each run with its branch's name.
OF_ALL_BRANCHES = ("/runs", "/runs.{format}", "/history", "/history.{format}", "/search", "/suites")


@pytest.fixture
def from_pr(service):
    token = bearer(service.new_token("upload", barred_from_main=True))
    return lambda tests, **query: service.post(tests, token, **{"branch": "pr"} | query)


@on_sqlite
def test_it_is_refused_on_whatever_is_or_could_become_main(service, from_pr):
    assert from_pr(BAD).status_code == 201
    assert service.items("/projects")[0]["main_branch"] is None
    service.upload(GOOD, branch="trunk", key="k")
    for branch in ("trunk", "main", "master", ""):
        assert from_pr(BAD, branch=branch).status_code == 403
    assert from_pr(BAD, key="k", attempt=2).status_code == 403


@on_sqlite
def test_it_changes_nothing_that_main_shows(service, from_pr):
    fill(service)

    def of_main():
        answers = read_everything(service.http) | {
            f"{path} at r2": answer
            for path, answer in read_everything(service.http, revision="r2").items()
            if not path.endswith(OF_ALL_BRANCHES)
        }
        return {path: answer.text for path, answer in answers.items() if not path.endswith(OF_ALL_BRANCHES)}

    before = of_main()
    tests = {"s :: add_f16.cu": "FLAKYPASS", "s :: mul_i8.cu": "FAIL", "s :: new.cu": "XPASS"}
    for revision, driver in (("r1", "1.0"), ("r2", "2.0"), ("r3", "2.0")):
        for chipset in ("gfx90a", "sm_90"):
            like_main = {"revision": revision, "driver": driver, "chipset": chipset, "device": "gpu"}
            assert from_pr(tests, revision_time="2999-01-01T00:00:00Z", **like_main).status_code == 201
    after = of_main()
    assert {path for path in before if before[path] != after[path]} == set()


def test_it_cannot_lie_in_wait_for_mains_next_run(service, from_pr):
    service.upload(GOOD, branch="main", revision="r1")
    planted = from_pr(BAD, revision="r2", key="build-2", revision_time="1999-01-01T00:00:00Z").json()
    run = service.upload(GOOD, branch="main", revision="r2", key="build-2")
    assert run["id"] != planted["id"] and run["on_main"] and run["pass_rate"] == 1
    assert [one["revision"] for one in service.items("/revisions", suite="kernels")] == ["r2", "r1"]


def test_it_is_a_base_only_for_its_own_kind_and_never_in_place_of_mains(service, from_pr):
    def base_of(run):
        return service.get(f"/runs/{run['id']}/gate")["base_run_id"]

    main = service.upload(GOOD, branch="main", revision="r1")
    from_pr(BAD, revision="r1")
    below = from_pr(BAD, revision="stacked").json()
    assert base_of(from_pr(BAD, revision="x", base_revision="r1").json()) == main["id"]
    assert base_of(from_pr(BAD, revision="y", base_revision="stacked").json()) == below["id"]
    assert base_of(service.upload(BAD, branch="main", revision="r2", base_revision="stacked")) == main["id"]


@on_sqlite
def test_neither_it_nor_an_upload_token_can_excuse_a_failure(service):
    fill(service)
    for token in (service.token, service.new_token("triage", barred_from_main=True)):
        assert service.http.post("/api/v1/known-issues", json=ISSUE, headers=bearer(token)).status_code == 403
        assert service.http.delete("/api/v1/known-issues/1", headers=bearer(token)).status_code == 403
