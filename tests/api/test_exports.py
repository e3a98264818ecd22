import csv
import io

import pytest
from lxml import etree

from app.analysis import paging
from app.api.badge import GREEN
from app.api.markdown import code

TESTS = {
    "=cmd()": ("FAIL", "error: <b>\x1b[0m\0"),
    'a,"b"\nc': "PASS",
    "flaky": "FLAKYPASS",
    "x": "XFAIL",
    "s": "UNSUPPORTED",
}


def table(service, path, **query):
    answer = service.http.get(f"/api/v1{path}", params=query)
    assert answer.headers["content-disposition"].startswith("attachment")
    return list(csv.DictReader(io.StringIO(answer.text, newline="")))


def test_exports_hold_every_page_and_no_formula(service, monkeypatch):
    monkeypatch.setattr(paging, "EXPORT_LIMIT", 2)
    base, run = service.upload({"x": "PASS"}, device="@one"), service.upload(TESTS)
    path = f"/runs/{run['id']}/results"
    assert service.get(f"{path}.json") == service.items(path)
    assert service.get(f"{path}.json", q="nothing") == []
    assert [row["name"] for row in table(service, f"{path}.csv")] == [
        "'=cmd()",
        "flaky",
        "x",
        'a,"b"\nc',
        "s",
    ]
    assert [row["device"] for row in table(service, "/runs.csv")] == ["", "'@one"]
    assert len(table(service, "/compare.csv", base=base["id"], head=run["id"])) == 5
    [row] = table(service, "/matrix.csv", runs=f"{base['id']},{run['id']}", q="x")
    assert list(row.values())[1:] == ["x", "pass", "xfail"]
    assert [entry["status"] for entry in table(service, f"/tests/{row['test_id']}/history.csv")] == [
        "xfail",
        "pass",
    ]


def test_a_run_as_junit_reads_back_the_same(service):
    run = service.upload(TESTS)
    exported = service.http.get(f"/api/v1/runs/{run['id']}/junit.xml").content
    assert "error: <b>" in etree.fromstring(exported).findtext(".//failure")
    assert service.upload(exported, suite="again")["counts"] == run["counts"]


@pytest.mark.parametrize("why", [{"error": "no <compiler>"}, {"shard": "1/2", "key": "k"}])
def test_an_incomplete_run_as_junit_is_not_green(service, why):
    run = service.upload({"a": "PASS"}, **why)
    exported = etree.fromstring(service.http.get(f"/api/v1/runs/{run['id']}/junit.xml").content)
    assert (exported[0].get("tests"), exported[0].get("errors")) == ("2", "1")
    assert exported.find(".//error").get("message").startswith("The run is incomplete")


def test_a_badge_never_rounds_a_failure_away(service):
    def text(**query):
        return etree.fromstring(service.http.get("/api/v1/badge.svg", params=query).content).findtext(
            "{*}title"
        )

    service.upload(
        {f"t{number}": "PASS" if number else "FAIL" for number in range(2500)}, suite="<s>", chipset="sm_90"
    )
    service.upload({"t": "UNSUPPORTED"}, suite="<s>", chipset="gfx90a")
    assert text(suite="<s>", chipset="sm_90") == "<s> sm_90: 99.9% pass, 100% run"
    assert text(suite="<s>", chipset="gfx90a") == "<s> gfx90a: nothing executed"
    assert text(suite="missing") == "missing: no results"


@pytest.mark.parametrize("revisions", [(None, None), ("r1", "r1"), ("r1", "r2")])
def test_a_badge_is_not_green_after_a_run_that_broke_off(service, revisions):
    service.upload({"a": "PASS"}, revision=revisions[0], device="one")
    service.upload({"a": "FAIL"}, revision=revisions[1], device="two", error="the card fell off the bus")
    service.upload({"a": "FAIL"}, branch="pull/1", chipset="new", error="no compiler")
    image = service.http.get("/api/v1/badge.svg").text
    assert ", 1 incomplete</title>" in image and GREEN not in image


def test_markdown_leads_with_the_explanation_and_quotes_what_users_wrote(service):
    name = "`[x](http://elsewhere.example)\n# @team"
    service.upload({name: "PASS"}, revision="r1", chipset="sm_90", device="<a>")
    service.upload({name: "PASS"}, revision="r2", chipset="sm_90", device="twin")
    run = service.upload({name: "FAIL"}, revision="r2", chipset="sm_90", device="<a>", error="@team")
    lines = service.http.get(f"/api/v1/runs/{run['id']}/gate.md").text.split("\n\n")
    assert lines[0] == "### ❌ Blocked: `kernels` on `sm_90`"
    assert lines[1] == "- **1 test fails only on device `<a>`, while its twin passes**"
    assert lines[2] == "The run is incomplete: `@team` 1 test regressed."
    assert code(name) == "`` `[x](http://elsewhere.example) # @team ``"
    assert code(name) in lines[4]
