"""What single pages say."""

import gzip
import sys

import pytest
from lxml import html

from app.settings import sqlite_url
from tests.histories import TESTS, WRONG, fails
from tests.pages.site import BROKEN, OLD, fill
from tests.services import bearer, sign_in_link

BROWSER = {"Accept": "text/html"}


@pytest.fixture
def database_url(tmp_path):
    return sqlite_url(tmp_path)


def main_of(answer):
    return html.fromstring(answer.text).find(".//main")


def words(answer):
    return " ".join(main_of(answer).text_content().split())


def test_an_empty_service_says_what_to_run(service):
    for page in (
        "",
        "runs",
        "trends",
        "matrix",
        "heatmap",
        "compare",
        "flaky",
        "coverage",
        "revision",
        "badges",
    ):
        answer = service.http.get(f"/{page}")
        assert answer.status_code == 200 and "chipboard run opencl" in words(answer), page


def test_an_error_is_a_page_that_names_the_cause(service):
    service.upload({"a": "PASS"})
    for address, status, cause in (
        ("/runs/99", 404, "There is no run 99."),
        ("/nowhere", 404, "There is no page at this address."),
        ("/runs/1?status=broken", 422, "'broken' is not a status"),
        ("/trends?by=colour", 422, "by: Input should be"),
        ("/compare/picked", 422, "Tick the runs"),
        ("/compare/logs?base=1&head=1&test=5", 404, "Neither run"),
        ("/revision?revision=gone", 404, "'gone'"),
    ):
        answer = service.http.get(address, headers=BROWSER)
        assert answer.status_code == status and cause in words(answer), address


def test_pages_say_what_the_fleet_shows(service):
    site = fill(service)
    service.upload({"c": "PASS"}, kind="compile", chipset="gfx942", revision="r4", branch="main")
    service.upload({BROKEN: "PASS"}, chipset="gfx1201", revision="r1", branch="main")
    run = site.runs["node0", 4]
    for address, said in (
        ("/", "1 test fails only on gfx90a"),
        ("/", "x86_64 CPU"),
        ("/", "incomplete No full run yet"),
        ("/", "Compile only: no kernel ran gfx942"),
        ("/", "behind r1"),
        ("/trends", "Latest by chipset"),
        ("/trends?suite=kernels&by=dtype&view=table", "bf16"),
        ("/trends?by=suite", "Latest by suite"),
        ("/matrix?suite=kernels&revision=r4", "gfx1201missing"),
        ("/matrix?suite=kernels", "behind gfx1201 r1 100%100%"),
        ("/matrix?suite=kernels&issue=1", "Tests 1"),
        ("/matrix?suite=kernels&differing=true&group=chipset", "2 runs"),
        ("/heatmap?suite=kernels", "unsupported"),
        ("/flaky?suite=kernels", "passed on a retry"),
        ("/coverage?suite=kernels", "1 test needs fp64"),
        ("/coverage?suite=kernels", "last ran at r1"),
        ("/known-issues?xpasses=true", "load_f16.cukernels sm_90"),
        ("/search?q=no member", "no member named 'lane'"),
        (f"/runs/{run}", "Healthy yesno"),
        (f"/runs/{run}?directory=k :: scan/&status=failing", "1 test"),
        (f"/runs/{site.sharded}", "Missing 1 of 2 shards: 2"),
        (f"/tests/{site.tests[OLD]}", "It has never worked here"),
        (f"/tests/{site.tests[BROKEN]}?last=1", "Last good r2"),
        (f"{site.retry}?other=1", "first try"),
        ("/compare/fleet?suite=kernels&by=driver&base=6.3&head=6.4", "revision r3 → r4"),
        ("/compare/fleet?suite=kernels&base=r1&head=r4", "other side: gfx1201, gfx942"),
    ):
        assert said in words(service.http.get(address)), address


def test_a_known_issue_is_labelled_wherever_its_failure_shows(service):
    site = fill(service)
    base, head, test = site.runs["node0", 3], site.runs["node0", 4], site.tests[OLD]
    for address in (
        f"/runs/{head}",
        f"/runs/{head}/clusters",
        f"/runs/{head}/results/{test}",
        f"/tests/{test}/history",
        f"/tests/{test}/breaks",
        "/search?q=no+member",
        f"/compare?base={base}&head={head}",
        f"/compare/logs?base={base}&head={head}&test={test}",
        "/compare/fleet?suite=kernels&base=r3&head=r4",
        "/matrix?suite=kernels",
    ):
        assert "known: lane is gone" in words(service.http.get(address)), address


@pytest.mark.parametrize("name", ["a.b[1]+(x|y) $^\\{2}", "two\nlines", "long" + "." * 3000])
def test_the_prefilled_issue_covers_just_its_failure(service, name):
    run = service.upload({name: ("FAIL", "error: same"), "other": ("FAIL", "error: same")})
    triage = bearer(service.new_token("triage"))
    query = {"run": run["id"], "test": service.results(run)[name]["test_id"]}
    [form] = main_of(service.http.get("/known-issues/new", params=query, headers=triage)).forms
    assert service.http.post(form.action, data=dict(form.form_values()), headers=triage).status_code == 200
    assert [found for found, result in service.results(run).items() if result["known_issue"]] == [name]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"pattern": "("}, "not a valid RE2"),
        ({"pattern": "a", "url": "javascript:alert(1)"}, "url: must be an http"),
        ({"pattern": "a", "dtypes": "f16, half"}, "dtypes: Input should be"),
        ({}, "Give a pattern"),
    ],
)
def test_a_refused_issue_keeps_what_was_typed(service, typed, cause):
    service.upload({"a": "FAIL"})
    typed = {"suite": "kernels", "title": "My words"} | typed
    answer = service.http.post("/known-issues/new", data=typed, headers=bearer(service.new_token("triage")))
    assert answer.status_code == 422 and cause in words(answer)
    assert typed.items() <= dict(main_of(answer).forms[0].fields).items()
    assert service.items("/known-issues") == []


def test_an_upload_token_cannot_make_or_delete_an_issue(service):
    fill(service)
    typed = {"suite": "kernels", "title": "Mine", "pattern": "."}
    for address in ("/known-issues/new", "/known-issues/1/delete"):
        assert service.http.post(address, data=typed, headers=bearer(service.token)).status_code == 403


def test_a_long_log_opens_at_its_error_and_is_whole_as_plain_text(service):
    log = "<b>fine</b>\n" * 9000 + "error: the cause\n" + "after\n" * 9000
    run = service.upload({"a": ("FAIL", log)})
    address = f"/runs/{run['id']}/results/{service.results(run)['a']['test_id']}"
    assert main_of(service.http.get(address)).findtext(".//mark") == "error: the cause"
    assert "Lines 1 to 500 of 18,001" in words(service.http.get(address, params={"line": 1}))
    raw = service.http.get(f"{address}/log")
    assert (raw.text, raw.headers["content-type"]) == (log, "text/plain; charset=utf-8")


def test_static_files_are_compressed_and_cached_by_content(service):
    service.upload({"a": "PASS"})
    assert "plotly" not in service.http.get("/").text
    [script] = html.fromstring(service.http.get("/trends").text).xpath("//script[contains(@src, 'plotly')]")
    assert "defer" in script.attrib
    with service.http.stream("GET", script.get("src")) as answer:
        assert "immutable" in answer.headers["cache-control"]
        assert b"plotly.js" in gzip.decompress(b"".join(answer.iter_raw()))[:100]
    assert service.http.get("/static/0/site.js").headers["cache-control"] == "no-store"
    assert service.http.get("/static/0/nothing.js").status_code == 404
    assert "plotly" not in sys.modules


def test_a_run_that_executed_nothing_is_not_green(service):
    run = service.upload({"a": "UNSUPPORTED"}, chipset="sm_90", revision="r1")
    for address, said in (
        ("/", "nothing ran on 1 chipset"),
        ("/runs", "nothing ran"),
        ("/revision", "No test was executed"),
        (f"/runs/{run['id']}/gate", "No test was executed"),
    ):
        answer = service.http.get(address)
        assert said in words(answer) and not main_of(answer).xpath(".//*[contains(@class, 'pass')]"), address


def test_empty_and_error_pages_offer_to_sign_in_or_out(service):
    def offers():
        pages = (service.http.get(page, headers=BROWSER) for page in ("/trends", "/runs/99", "/nowhere"))
        return [html.fromstring(page.text).find_class("account")[0][1] for page in pages]

    assert [offer.text_content() for offer in offers()] == ["Sign in"] * 3
    service.http.get(sign_in_link(service.database, service.token))
    assert [offer.text_content() for offer in offers()] == ["Sign out"] * 3
    service.http.post("/sign-out", data=dict(offers()[-1].fields))
    assert [offer.text_content() for offer in offers()] == ["Sign in"] * 3


def test_going_earlier_in_a_log_skips_no_line(service):
    lines = [f"line {n} " + "x" * (n < 600 and n % 3 * 80) for n in range(1400)]
    run = service.upload({"a": ("FAIL", "\n".join([*lines, "error: the cause"]))})
    address, seen = f"/runs/{run['id']}/results/{service.results(run)['a']['test_id']}", set()
    while address:
        page = main_of(service.http.get(address))
        seen |= {line.text for line in page.find_class("log")[0]}
        address = "".join(page.xpath("//a[.='Earlier']/@href"))
    assert seen == {*lines, "error: the cause"}


def test_a_branchs_overview_leads_only_to_that_branch(history):
    history.main(0)
    history.pull(0, fails(TESTS[:9]))
    links = main_of(history.service.http.get("/?branch=pull/1")).xpath(".//a/@href")
    by_suite = [link for link in links if "suite=" in link]
    assert by_suite and all("branch=pull/1" in link for link in by_suite)


def test_every_filter_in_force_is_shown_and_can_be_dropped(history):
    history.main(0, fails("add_f16"), driver="6.4")
    for page in ("", "runs", "matrix", "heatmap", "flaky", "coverage", "revision", "known-issues"):
        [chip] = main_of(history.service.http.get(f"/{page}?until=2999-01-01")).find_class("chip")
        assert "2999-01-01" in chip.text_content() and "until" not in chip.get("href"), page


def test_the_two_logs_show_what_differs_and_the_message(history):
    base, head = history.main(0, driver="6.3"), history.main(0, fails("t0"), driver="6.4")
    query = {"base": base["id"], "head": head["id"], "test": history.service.results(head)["t0"]["test_id"]}
    answer = history.service.http.get("/compare/logs", params=query)
    assert "driver 6.3" in words(answer) and "driver 6.4" in words(answer)
    assert [one.text for one in main_of(answer).find_class("telling")] == [WRONG]


def test_an_issue_is_made_from_failures_that_say_nothing_and_then_changed(history):
    run, service = history.main(0, {"t0": "FAIL", "t1": "FAIL"}), history.service
    triage = bearer(service.new_token("triage"))

    def submit(address, query, **typed):
        [form] = main_of(service.http.get(address, params=query, headers=triage)).forms
        assert service.http.post(
            form.action, data=dict(form.form_values()) | typed, headers=triage
        ).is_success
        [issue] = service.items("/known-issues")
        return issue

    cluster = {"run": run["id"], "test": service.results(run)["t0"]["test_id"], "whole_cluster": True}
    submit("/known-issues/new", cluster, owner="runtime team")
    assert submit("/known-issues/new", cluster, owner="runtime team")["pattern"] == "^t0$|^t1$"
    changed = submit("/known-issues/1/edit", {}, owner="", expires="2999-01-01")
    assert (changed["pattern"], changed["owner"], changed["expires"]) == ("^t0$|^t1$", None, "2999-01-01")


def test_the_chooser_offers_only_drivers_that_can_be_compared(history):
    history.main(0, driver="6.3")
    history.pull(0, driver="6.4")
    history.pull(0, driver="6.5", partial=True)
    offered = main_of(history.service.http.get("/compare")).forms[2].inputs["head"].value_options
    assert offered == ["6.4", "6.3"]
    assert len(history.get("/compare/fleet", by="driver", base="6.3", head="6.4")["pairs"]) == 1


def test_the_lack_of_a_message_takes_no_line(service):
    name = "dEQP-VK.pipeline.msaa_offset.<i2x3>&amp;"
    run = service.upload({name: "FAIL", "short.name": ("FAIL", WRONG)})
    long, short = main_of(service.http.get(f"/runs/{run['id']}")).find_class("grow")
    assert list(long.itertext()) == [name]
    assert list(short.itertext()) == ["short.name", WRONG]
    found = service.http.get("/search?q=msaa")
    assert name in words(found) and "No message" not in words(found)
