"""Whole pieces of work in a browser, each from an empty service on both kinds of database."""

import re

import pytest
from playwright.sync_api import expect

from tests.bisection.bench import Bench, Host, card
from tests.browsers import follow, serious_accessibility_faults, settle, sign_in, watched_page
from tests.cascades.stories import told
from tests.fleet.crew import Worker, gpu
from tests.pages.serving import served
from tests.pages.site import BROKEN, OLD, upload_revision
from tests.timing.timed import Timings

pytestmark = pytest.mark.long
MARKUP, IMAGE = "<b>card</b>", "<img src=x onerror=alert(1)>"
SUBJECT = IMAGE + " {}"


@pytest.fixture
def live(database):
    with served(database) as service:
        yield service


@pytest.fixture
def page(browser, live):
    with watched_page(browser, live.url) as tab:
        yield tab


@pytest.fixture
def audit(page, database):
    """Both kinds of database give the same markup, so axe-core reads it once."""

    def check():
        assert not (database.is_sqlite and serious_accessibility_faults(page, "main"))

    return check


def test_from_one_click_to_the_answer_on_the_run_and_the_test(page, live, audit):
    bench = Bench(live.database, live)
    host = Host(live, card("a"), subject=SUBJECT, unbuildable={5})
    host.beat()
    run = bench.regress()
    page.clock.install()
    sign_in(page, live.new_token("triage"), f"/runs/{run['id']}")
    page.get_by_role("button", name="Bisect").click()
    expect(page.get_by_role("heading", name="Bisection 1")).to_be_visible()
    while len(host.done) < 4:
        bench.work(host, jobs=1)
    page.clock.run_for(2000)
    expect(page.get_by_text("3 of 7 commits left")).to_be_visible()
    while bench.read({"id": 1})["state"] == "running":
        bench.work(host)
    page.clock.run_for(2000)
    expect(page.get_by_text("Confirmed against its parent, r2")).to_be_visible()
    expect(page.get_by_text("only a range")).to_be_visible()
    audit()

    page.get_by_role("link", name="gemm").click()
    expect(page.locator("#bisections")).to_contain_text(f"r3 {SUBJECT.format(3)} by ci")
    expect(page.locator("#bisections")).not_to_contain_text("only a range")
    page.goto("/fleet/bisections")
    expect(page.get_by_text(SUBJECT.format(3))).to_be_visible()
    page.goto(f"/runs/{run['id']}")
    expect(page.locator("#bisections")).to_contain_text(SUBJECT.format(3))
    page.get_by_role("button", name="Bisect again").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Cancelled by")).to_be_visible()


def test_one_click_checks_a_suspect_and_the_answer_appears(page, live, audit):
    def name(place):
        return f"test_{IMAGE}::test_op{place}"

    worker = Worker(live, gpu("a0"))
    worker.beat()
    place = {"chipset": "gfx90a", "device": "a0", "branch": "main"}
    run = live.upload(told("....Aaaa", name), **place)
    page.clock.install()
    sign_in(page, live.new_token("triage"), f"/runs/{run['id']}")
    page.get_by_role("button", name="Check on a worker").click()
    expect(page.locator("#suspects")).to_contain_text("checking")
    for story, first in (("...", 5), ("A", 4)):
        job = worker.take()
        worker.upload(job, told(story, name, first), partial=True, **place)
        worker.beat({"lease": job["lease"], "state": "done"}, state="draining")
    page.clock.run_for(3000)
    expect(page.locator("#suspects")).to_contain_text("3 victims passed without it")
    expect(page.locator("#suspects")).to_contain_text(name(4))
    settle(page)
    audit()


def test_from_an_empty_fleet_to_a_run_made_again(page, live, audit):
    worker = Worker(live, gpu(MARKUP), gpu("n0", "sm_90", "nvidia", fault="too hot"))
    page.clock.install()
    sign_in(page, live.new_token("triage"), "/fleet")
    expect(page.get_by_text("The form appears here once")).to_be_visible()

    page.route("**/fleet", lambda route: route.abort())
    page.clock.run_for(10_000)
    expect(page.get_by_role("alert")).to_contain_text("out of date")
    worker.beat()
    page.unroute("**/fleet")
    page.clock.run_for(10_000)
    expect(page.get_by_role("alert")).to_be_hidden()
    page.faults[:] = [fault for fault in page.faults if not re.search("ERR_FAILED|htmx:", fault)]

    page.get_by_role("button", name="Queue").click()
    expect(page.get_by_text("waits for a device to recover")).to_be_visible()
    job = worker.take()
    worker.beat(job | {"steps_done": 3, "steps": 8})
    page.clock.run_for(2000)
    expect(page.get_by_text("3 of 8")).to_be_visible()
    audit()
    page.get_by_label("Cancel job 2").click()
    expect(page.get_by_text("Cancelled by")).to_be_visible()

    worker.upload(job, {"a": "PASS", "b": "FAIL"}, device=MARKUP, chipset="gfx90a")
    worker.beat(job | {"state": "done"})
    page.get_by_role("link", name=MARKUP).first.click()
    page.get_by_role("link", name="#1").click()
    page.get_by_role("button", name="Run again").click()
    page.get_by_label("Times").fill("20")
    page.get_by_role("button", name="Queue").click()
    expect(page.get_by_role("heading", name="Job 3")).to_be_visible()
    again = worker.take()
    assert (again["device"], again["tests"], again["repeat"]) == (MARKUP, ["b"], 20)
    worker.upload(again, {"b": "PASS"}, device=MARKUP, chipset="gfx90a", partial=True)
    worker.beat(again | {"state": "done"})
    page.clock.run_for(2000)
    expect(page.get_by_role("row", name="b flaky")).to_be_visible()
    audit()


def test_a_query_is_completed_put_right_saved_and_found_again(page, live, audit):
    upload_revision(live, 4)
    sign_in(page, live.new_token("triage"), "/matrix")
    box, rows = page.get_by_label("Query", exact=True), page.locator("tbody a.test")
    box.press_sequentially("gf")
    page.get_by_role("option", name="gfx90a:").click()
    expect(page.get_by_role("option", name="failing").first).to_be_visible()
    box.press("ArrowDown")
    box.press("Enter")
    expect(box).to_have_value("gfx90a:failing")
    box.press_sequentially(" sm_9o:works")
    box.press("Enter")
    expect(page.locator("#mistake mark")).to_have_text("sm_9o")
    assert "422" in page.faults.pop()
    audit()
    page.locator("#mistake").get_by_role("link", name="sm_90").click()
    expect(rows).to_have_text([BROKEN])
    assert "query=gfx90a:failing+sm_90:works" in page.url

    page.get_by_label("A name for this query").fill("AMD only")
    page.get_by_role("button", name="Save for the team").click()
    expect(page.locator("main")).to_contain_text("Saved as AMD only")
    page.goto("/matrix")
    page.get_by_role("link", name="Fails everywhere").click()
    expect(rows).to_have_text([OLD])
    page.get_by_text("Saved", exact=True).click()
    page.get_by_role("link", name="AMD only").click()
    expect(rows).to_have_text([BROKEN])

    page.locator("#search").fill("all:failing")
    page.locator("#search").press("Enter")
    page.get_by_role("link", name="Open in the matrix").click()
    expect(rows).to_have_text([OLD])


def test_from_the_trends_to_a_chart_a_known_slowdown_and_a_green_gate(page, live, audit):
    timings = Timings(live, tests=["add_f16", MARKUP])
    timings.steady(range(6), driver="550", device=MARKUP)
    timings.steady(range(6, 11), {MARKUP: 1.5, "add_f16": 0.8}, driver="560", device=MARKUP)
    page.set_viewport_size({"width": 360, "height": 720})
    sign_in(page, live.new_token("admin"), "/runs/7/gate")
    follow(page, "5%")
    expect(page.locator("#gate")).to_contain_text("The gate blocks")
    expect(page.locator("#speed li")).to_contain_text([MARKUP])

    page.goto("/trends")
    follow(page, "Timings")
    expect(page.locator(".timing-changes .test")).to_have_text([MARKUP, "add_f16"])
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    audit()
    follow(page, "By data type")
    page.get_by_role("row", name="no type").get_by_role("link", name="1", exact=True).click()
    expect(page.locator(".timing-changes li")).to_contain_text(["new driver 550 → 560"])

    follow(page, MARKUP)
    expect(page.locator(".legendtext")).to_have_text(f"sm_90 {MARKUP}")
    expect(page.locator(".annotation")).to_have_text("driver")
    # The band of its noise, a point for each revision, and the mark of its change.
    expect(page.locator(".js-fill")).to_have_count(1)
    expect(page.locator(".cartesianlayer .point")).to_have_count(12)

    follow(page, "Mark as known")
    page.get_by_role("button", name="Save known issue").click()
    page.goto("/runs/7/gate?slower=0.05")
    expect(page.locator("#gate")).to_contain_text("The gate passes")

    follow(page, "known:")
    follow(page, "worse from")
    follow(page, MARKUP)
    page.locator("#timing select").select_option("higher")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()
    expect(page.locator("#timing li")).to_contain_text("better")
