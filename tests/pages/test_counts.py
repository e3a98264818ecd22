"""A number leads to as many results as it says, and results that differ in their conditions look so."""

import re
from urllib.parse import urlencode

import pytest
from lxml import html

from tests.databases import on_sqlite
from tests.histories import FAULT, History, fails
from tests.pages.crawler import Crawler, text_of
from tests.services import bearer

pytestmark = on_sqlite
TYPED = ["add_f16", "add_f16x2", "mul_f16x2", "mul_f16x4", "div_i8"]


def page_of(service, address):
    answer = service.http.get(address, headers={"Accept": "text/html"})
    assert answer.status_code == 200, address
    return html.fromstring(answer.text).find(".//main")


def crawled(service, *addresses):
    crawler = Crawler(service.http)
    for address in addresses:
        crawler.check(address)
    assert crawler.mismatches == []
    return crawler.followed


@pytest.fixture
def toolchains(service):
    """One card that runs two toolchains at each revision, and gets a new driver at the second."""
    history = History(service, tests=TYPED)
    for number, driver in ((1, "6.3"), (2, "6.3"), (2, "6.4"), (3, "6.4")):
        for toolchain, failing in (("clang", TYPED[:3]), ("dxc", TYPED[:1])):
            run = history.main(number, fails(failing), device="a", toolchain=toolchain, driver=driver)
    return run


def test_a_matrix_counts_the_results_that_led_to_it(service, toolchains):
    for address in ("/", "/trends?suite=kernels"):
        [failing] = page_of(service, address).xpath("//td/a[@class='status fail']")
        assert text_of(failing) == "4"
        for grouped in ("", "&group=chipset"):
            [tally] = page_of(service, failing.get("href") + grouped).xpath("//*[@id='tally']")
            assert text_of(tally) == "6 results: 4 failing, 2 working"


def test_a_cell_of_one_width_leads_to_no_other(service):
    run = service.upload(dict.fromkeys(TYPED, "PASS"), chipset="sm_90", revision="r1")
    for address in (f"/runs/{run['id']}/types", "/heatmap?suite=kernels&widths=true"):
        cells = page_of(service, address).xpath("//td/a")
        said = [re.search(r"(\d+) work", cell.get("title"))[1] for cell in cells]
        listed = [len(page_of(service, cell.get("href")).xpath("//td/a[@class='test']")) for cell in cells]
        assert list(map(int, said)) == listed and sorted(listed) == [1, 1, 1, 2]


def test_toolchains_side_by_side_get_a_row_each_and_an_update_does_not(service, toolchains):
    test = service.results(toolchains)["add_f16x2"]["test_id"]
    rows = page_of(service, f"/tests/{test}").xpath("//table[contains(@class, 'latest-last')]/tbody/tr")
    assert {text_of(row[0]): row.xpath("td/a/@class") for row in rows} == {
        "gfx90a a clang": ["cell fail"] * 4,
        "gfx90a a dxc": ["cell pass"] * 4,
    }
    runs = page_of(service, "/runs")
    assert "a · 6.4 · clang" in text_of(runs) and "a · 6.4 · dxc" in text_of(runs)
    assert set(runs.xpath("//select[@name='toolchain']/option/text()")) == {"All", "clang", "dxc"}


def test_an_explanation_leads_to_its_own_side(service):
    """Two faults overlap in one test, and a flaky test has its type from its log."""
    tests = [f"{op}_{dtype}" for op in ("add", "mul", "min", "max") for dtype in ("bf16", "i8")] + ["plain"]
    history = History(service, tests=tests)
    history.main(1, fails(["add_i8", "plain"]), chipset="sm_90")
    history.main(1, fails("add_bf16"), chipset="sm_80")
    history.main(
        1, fails([*tests[:8:2], "plain"], "error: Scalar<bf16>[0] is 1, expected 2"), device="a", key="job"
    )
    history.main(1, tests=["plain"], device="a", key="job", attempt=2, partial=True)
    assert crawled(service, "/revision", "/") > 20


def test_a_verdict_against_several_bases_leads_to_what_it_counted(history):
    for failing in (["t0", "t1"], ["t0", "t2"]):
        history.main(1, fails(failing), device="a")
    run = history.main(2, fails(["t0", "t1", "t2"]), device="a")
    assert history.gate(run)["counts"]["regressed"] == 2
    fleet = "/compare/fleet?suite=kernels&base=r1&head=r2"
    assert crawled(history.service, f"/runs/{run['id']}/gate", fleet) > 5


def test_results_that_a_later_run_replaces_are_not_listed(history):
    history.main(1, fails(["t0", "t1", "t39"]), device="a")
    history.main(1, fails("t39"), tests=history.tests[1:], device="a")
    assert crawled(history.service, "/", "/trends") > 5


def test_a_device_of_a_sharded_run_leads_to_its_own_shard(service):
    history = History(service, tests=TYPED)
    history.main(1, fails(TYPED[:2]), tests=TYPED[:3], device="a", key="job", shard="1/2")
    history.main(1, fails(TYPED[3]), tests=TYPED[3:], device="b", key="job", shard="2/2")
    history.main(1, chipset="sm_90", device="c")
    assert crawled(service, "/trends?by=device", "/?device=a", "/heatmap?device=b", "/revision") > 20


def test_a_directory_keeps_the_filter_that_picked_its_tests(service):
    history = History(service, tests=[f"{folder}/{name}" for folder in "ab" for name in TYPED])
    for chipset, failing in (("sm_90", ["a/add_f16"]), ("sm_80", ["a/div_i8", "b/div_i8"])):
        history.main(1, fails(failing, FAULT), chipset=chipset)
    assert crawled(service, "/matrix?view=directories", "/matrix?view=directories&status=failing") > 10


def test_a_cell_that_counts_its_failures_leads_to_just_those(service):
    results = {"add_f16x2": "FAIL", "mul_f16x2": "PASS", "add_f16x4": "XFAIL", "mul_f16x4": "PASS"}
    run = service.upload(results | {"add_i8x2": "PASS", "mul_i8x2": "UNSUPPORTED", "add_i8x4": "UNSUPPORTED"})
    assert crawled(service, f"/runs/{run['id']}/types") == 4


def test_similar_tests_are_those_that_the_filter_by_type_finds(service):
    """One card's failure names a type in its log, and the test works on the other."""
    tests = [f"{op}_{dtype}" for op in ("add", "mul", "min", "max") for dtype in ("bf16", "i8")] + ["plain"]
    history = History(service, tests=tests)
    history.main(
        1, fails(tests[:8:2]) | fails("plain", "error: Scalar<bf16>[0] is 1, expected 2"), device="a"
    )
    history.main(1, fails(tests[:8:2]), device="b")
    assert {one["id"]: one["others_passing"] for one in history.items("/explain")}["dtype=bf16"] == 1
    assert crawled(service, "/revision") > 5


def test_a_directorys_numbers_drop_the_cause_that_they_ignore(service):
    run = service.upload({"a/x": ("FAIL", FAULT), "a/y": "FAIL", "a/z": "PASS", "b/x": ("FAIL", FAULT)})
    cause = service.items(f"/runs/{run['id']}/clusters")[0]["signature"]
    assert crawled(service, f"/runs/{run['id']}/directories?{urlencode({'signature': cause})}") == 6


def test_alike_clusters_stand_behind_their_largest_that_is_not_known(service):
    sizes = {"got 1, expected 2": 3, "sums differ at index 2": 2, "wrong result": 1, FAULT: 4}
    run = service.upload({f"{log}/{n}": ("FAIL", log) for log, size in sizes.items() for n in range(size)})
    address = f"/runs/{run['id']}/clusters"

    def counts(address):
        return [
            int(text_of(link)) for link in page_of(service, address).xpath("//li//a[@class='status fail']")
        ]

    def folded():
        [details] = page_of(service, address).xpath(".//details")
        return text_of(details.find("summary")), counts(details.get("hx-get"))

    assert (counts(address), folded()) == ([4, 3], ("3 more failures in 2 alike clusters", [2, 1]))
    assert crawled(service, address, f"{address}/alike?gist=wrong+values") == 4
    clusters = service.items(address)
    assert [(one["count"], one["gist"] == "wrong values") for one in clusters] == [
        (4, False), (3, True), (2, True), (1, True)
    ]  # fmt: skip

    issue = {"suite": run["suite"], "title": "sums", "signature": clusters[1]["signature"]}
    service.http.post("/api/v1/known-issues", json=issue, headers=bearer(service.new_token("admin")))
    assert (counts(address), folded()) == ([4, 2], ("4 more failures in 2 alike clusters", [1, 3]))


def test_the_types_of_a_run_do_not_look_clear_of_failures_that_they_leave_out(service):
    for log, untyped in ("got 1, expected 2", 1), ("error: Scalar<bf16>[0] is 1, expected 2", 0):
        run = service.upload({"add_f16": "PASS", "mul_f32": "FAIL", "plain": ("FAIL", log)})
        address = f"/runs/{run['id']}/types"
        assert service.get(address)["untyped_failures"] == untyped
        assert ("have no type" in text_of(page_of(service, address))) == bool(untyped)


def test_the_rest_of_a_verdict_is_not_passed_off_as_a_wider_list(service):
    tests = [f"t{number}" for number in range(140)]
    history = History(service, tests=tests)
    history.main(1, fails(tests[:10]))
    run = history.main(2, fails(tests[:130]))
    for address, wider in (
        (f"/runs/{run['id']}/gate", "changes"),
        ("/gate?suite=kernels&revision=r2", "failures"),
    ):
        [rest] = page_of(service, address).xpath("//p[@class='rest']")
        assert text_of(rest) == f"20 more are among all the {wider}."
        crawled(service, address)
