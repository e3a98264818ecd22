import pytest
from lxml import html

from tests.cascades.stories import pytest_name, told
from tests.databases import on_sqlite
from tests.histories import names

STORY = ".w" + "." * 20 + "A" + "a" * 30
SUSPECT, OTHER = pytest_name(22), pytest_name(1)
PULL = {"revision": "p1", "branch": "pull/1", "base_revision": "r0"}


def send(service, story, **query):
    return service.upload(told(story), **{"chipset": "sm_90"} | query)


@pytest.fixture
def run(service):
    send(service, "." * len(STORY), revision="r0", branch="main")
    return send(service, STORY, **PULL)


@on_sqlite
def test_verdicts_lead_with_the_suspect_and_fold_its_victims(service, run):
    for path, query in ((f"/runs/{run['id']}/gate", {}), ("/gate", {"suite": "kernels", "revision": "p1"})):
        verdict = service.get(path, **query)
        suspect, other, *victims = verdict["blocking"]
        assert (names([suspect, other]), verdict["blocking_count"]) == ([SUSPECT, OTHER], 32)
        assert [test["victim_of"] for test in victims] == [suspect["test_id"]] * 30
        assert SUSPECT in verdict["explanation"][0]
        markdown = service.http.get(f"/api/v1{path}.md", params=query).text
        assert SUSPECT in markdown.split("\n\n")[1] and "[30 victims]" in markdown
        for text in (markdown, service.http.get(path, params=query).text):
            assert OTHER in text and "30 victims" in text and victims[0]["name"] not in text
    clusters = service.items(f"/runs/{run['id']}/clusters")
    assert [one["suspect"] and one["suspect"]["name"] for one in clusters] == [SUSPECT, None]
    assert clusters[0]["example"]["name"] == SUSPECT


@on_sqlite
def test_victims_block_though_their_suspect_is_excused(history, service, run):
    history.know(pattern=r"test_op5\[f32|test_op0\[")
    verdict = history.gate(run)
    assert (verdict["ok"], verdict["blocking_count"], verdict["cascades"][0]["blocking_victims"]) == (
        False,
        30,
        30,
    )
    assert "30 victims" in service.http.get(f"/api/v1/runs/{run['id']}/gate.md").text


@on_sqlite
def test_a_victim_that_fails_by_itself_elsewhere_is_not_folded(service, run):
    send(service, "." * 40 + "w" + "." * 12, chipset="sm_80", **PULL)
    send(service, STORY, chipset="sm_89", **PULL)
    verdict = service.get("/gate", suite="kernels", revision="p1")
    [cascade] = verdict["cascades"]
    assert (len(cascade["run_ids"]), cascade["blocking_victims"]) == (2, 29)
    assert names(verdict["blocking"][:3]) == [SUSPECT, pytest_name(40), OTHER]


@on_sqlite
def test_a_verdict_that_passes_still_says_that_a_cascade_hides_tests(service):
    send(service, STORY, revision="r0", branch="main")
    verdict = service.get(f"/runs/{send(service, STORY, **PULL)['id']}/gate")
    assert verdict["ok"] and verdict["cascades"][0]["victim_count"] == 30
    assert "30 tests failed in a cascade" in verdict["warnings"][-1]


def test_results_are_listed_as_they_ran(service):
    service.upload(told("..w", first=40), key="job", shard="2/2")
    run = service.upload(told(STORY[:30]), key="job", shard="1/2")
    path = f"/runs/{run['id']}/results"
    assert names(service.items(path, order="execution", limit=7)) == list(
        map(pytest_name, [*range(30), 40, 41, 42])
    )
    [cascade] = service.items(f"/runs/{run['id']}/cascades")
    victims = service.items(path, order="execution", victims_of=cascade["suspect"]["test_id"])
    assert names(victims) == list(map(pytest_name, range(23, 30)))
    assert service.http.get(f"/api/v1{path}", params={"victims_of": 1}).status_code == 404


@on_sqlite
def test_results_with_no_known_place_follow_the_others(service, monkeypatch):
    monkeypatch.setattr("app.store.order.MOST_BYTES", 0)
    run = send(service, "...w..w")
    listed = names(service.items(f"/runs/{run['id']}/results", order="execution", limit=3))
    assert listed[:4] == list(map(pytest_name, (2, 3, 5, 6))) and len(set(listed)) == len(listed) == 7


@on_sqlite
def test_the_run_page_folds_victims_only_where_nothing_is_filtered(service, run):
    def listed(**query):
        page = html.fromstring(service.http.get(f"/runs/{run['id']}", params=query).text)
        assert page.xpath("//*[@id='suspects']//a/text()")[0] == SUSPECT
        return len(page.xpath("//td/span[@class='status fail']"))

    assert (listed(), listed(status="failing"), listed(status="fail", order="execution")) == (2, 32, 32)


@on_sqlite
def test_a_verdict_does_not_count_a_suspect_as_the_only_failure(service):
    send(service, "." * 8, revision="r0", branch="main")
    run = send(service, "....Aaaa", **PULL)
    for path, query in ((f"/runs/{run['id']}/gate", {}), ("/gate", {"suite": "kernels", "revision": "p1"})):
        [sentence] = service.get(path, **query)["explanation"]
        assert sentence.startswith("Suspect:")
        assert "wherever" not in service.http.get(f"/api/v1{path}.md", params=query).text
