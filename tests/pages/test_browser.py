import re
from contextlib import ExitStack, closing
from itertools import filterfalse

import pytest
from playwright.sync_api import expect

from app.db.schema import open_database
from app.settings import sqlite_url
from tests.browsers import follow, serious_accessibility_faults, settle, sign_in, watched_page
from tests.pages.serving import served
from tests.pages.site import BROKE_AT, BROKEN, addresses_of, fill
from tests.services import lit_file, scratch_postgresql


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with ExitStack() as stack:
        url = sqlite_url(folder)
        if request.param == "postgresql":
            server, template = map(request.getfixturevalue, ("postgresql_server", "migrated_postgresql"))
            url = stack.enter_context(scratch_postgresql(server, template))
        database = stack.enter_context(closing(open_database(url)))
        live = stack.enter_context(served(database))
        filled = fill(live)
        filled.live = live
        yield filled


@pytest.fixture(scope="module")
def tab(browser, site):
    with watched_page(browser, site.live.url) as shared:
        yield shared


@pytest.fixture
def page(tab):
    """A new tab would fetch and compile the scripts again."""
    yield tab
    tab.context.clear_cookies()
    tab.evaluate("localStorage.clear()")
    tab.emulate_media(color_scheme="light")
    tab.set_viewport_size({"width": 1280, "height": 720})
    faults, tab.faults[:] = tab.faults[:], []
    assert not faults


@pytest.mark.long
@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
def test_every_page_is_accessible_and_fits_a_phone(page, site):
    sign_in(page, site.admin)
    faults, colours = [], set()
    panels = re.compile(
        "/(clusters|directories|types|uploads|breaks|history|(?<!trends/)timing)"
    )  # seen inside their pages
    for address in [*filterfalse(panels.search, addresses_of(site)), f"/runs/{site.sharded}", site.retry]:
        page.set_viewport_size({"width": 1280, "height": 720})
        assert page.goto(address).status == 200
        settle(page)
        # The frame around the content is the same on every page.
        within = "html" if address in ("/", "/search?q=r") else "main"
        faults += serious_accessibility_faults(page, within, colours)
        page.set_viewport_size({"width": 360, "height": 720})
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth", timeout=5000)
    assert not faults


def test_the_navigation_stays_in_a_suite(page):
    page.goto("/flaky?suite=kernels")
    for name in ("Coverage", "Matrix", "Types", "Compare"):
        follow(page, name, "header.site")
        expect(page.locator(".menu summary")).to_have_text("kernels")
        expect(page.locator("header.site [aria-current]")).to_have_text(name)
    page.locator(".menu summary").click()
    follow(page, "sharded")
    expect(page.locator("main")).to_contain_text("only one revision")


def test_from_the_overview_to_a_log_its_first_bad_revision_and_a_green_gate(page, site):
    sign_in(page, site.live.new_token("triage"))
    follow(page, "1 test fails only on gfx90a")
    follow(page, re.compile("^fail$"))
    expect(page.locator("h1")).to_have_text(BROKEN)
    expect(page.locator(".log mark .c1")).to_have_text("error:")
    expect(page.locator(".command").first).to_contain_text("./scan --check")
    expect(page.locator("#breaks").get_by_role("link", name="Commits")).to_have_attribute(
        "href", f"https://github.com/example/kernels/compare/r{BROKE_AT - 1}...r{BROKE_AT}"
    )
    follow(page, f"r{BROKE_AT}", "#breaks")
    first_bad = "|".join(str(site.runs[card, BROKE_AT]) for card in ("node0", "node1"))  # both broke there
    follow(page, re.compile(f"^Run #({first_bad})$"))
    expect(page.locator("#gate")).to_contain_text("The gate blocks")

    page.go_back()
    follow(page, "Mark as known issue")
    page.get_by_role("button", name="Save known issue").click()
    expect(page.locator("#gate")).to_contain_text("The gate passes")
    expect(page.get_by_role("row", name=BROKEN)).to_contain_text("known: error: mismatch")

    follow(page, "known: error: mismatch")
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("main h2")).to_have_text(["lane is gone"])


def test_a_click_on_a_trend_point_opens_its_runs(page, site):
    page.goto("/trends?suite=kernels&chipset=gfx90a")
    settle(page)
    expect(page.locator(".annotation")).to_have_text("driver")
    point = page.locator(".scatterlayer .point").nth(BROKE_AT - 1).bounding_box()
    page.mouse.move(point["x"] + 3, point["y"] + 3)
    expect(page.locator(".hovertext")).to_contain_text(f"gfx90a at r{BROKE_AT}")
    page.mouse.click(point["x"] + 3, point["y"] + 3)
    expected = [f"#{site.runs[device, BROKE_AT]}" for device in ("node1", "node0")]
    expect(page.get_by_role("link", name=re.compile(r"^#\d+$"))).to_have_text(expected)


def test_a_chart_shows_names_as_text(page, site):
    name = '<a href="/x">A</a>&amp;'
    for revision, ticks in (("<b>1</b>", [name]), ("2", ["<b>1</b>", "2"])):  # bars, then a line
        site.live.upload({"a": "PASS"}, suite="marked", device=name, revision=revision)
        page.goto("/trends?suite=marked&by=device")
        settle(page)
        expect(page.locator(".xtick")).to_have_text(ticks)
    expect(page.locator(".legendtext")).to_have_text(name)


@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
def test_a_long_name_wraps_between_its_words(page, site):
    words = ["dEQP-VK.", "fragment_", "shading_", "barycentric.", "weights.", "pipeline_", "topology.<b>"]
    run = site.live.upload({"".join(words): "FAIL"}, suite="wrapped")
    page.goto(f"/runs/{run['id']}")
    pieces = "link => [...link.childNodes].filter(one => one.nodeName != 'WBR').map(one => one.data)"
    assert page.locator("td a.test").evaluate(pieces) == words


def drop(page, *contents):
    make = "text => { const all = new DataTransfer(); all.items.add(new File([text], 'r.json')); return all }"
    for content in contents:
        page.dispatch_event(".drop", "drop", {"dataTransfer": page.evaluate_handle(make, content)})
    page.get_by_label("Suite").fill("dropped")
    page.get_by_role("button", name="Upload").click()


def test_alike_clusters_unfold_and_lead_to_their_tests(page, site):
    logs = {"a": "got 1, expected 2", "b": "got 3, expected 4", "c": "wrong result"}
    run = site.live.upload({name: ("FAIL", log) for name, log in logs.items()}, suite="alike")
    page.goto(f"/runs/{run['id']}")
    page.get_by_text("1 more failure in 1 alike cluster").click()
    page.locator("#causes .alike").get_by_role("link", name="wrong result").click()
    expect(page.locator("table a.test")).to_have_text(["c"])


def test_a_dropped_file_goes_in_with_the_session(page, site):
    sign_in(page, site.live.token, "/upload")
    drop(page, lit_file({"with the session": "FAIL"}).decode(), lit_file({"a second drop": "PASS"}).decode())
    expect(page.get_by_role("row", name="a second drop")).to_contain_text("pass")
    expect(page.get_by_role("row", name="with the session")).to_contain_text("fail")


def test_a_bad_file_is_refused_with_its_cause_and_a_pasted_token_works(page, site):
    page.goto("/upload")
    page.get_by_label("Token").fill(site.live.token)
    drop(page, '{"tests": [')
    expect(page.get_by_role("alert")).to_contain_text("r.json")
    assert ["422" in fault for fault in page.faults] == [True]
    page.faults.clear()
    drop(page, lit_file({"with a token": "PASS"}).decode())
    expect(page.get_by_role("row", name="with a token")).to_contain_text("pass")


def test_runs_are_filtered_picked_and_compared(page, site):
    page.goto("/runs?suite=kernels")
    page.get_by_label("Device").first.select_option("node0")
    page.get_by_role("button", name="Apply").click()
    expect(page).to_have_url(re.compile(r"/runs\?suite=kernels&device=node0$"))
    for revision in (2, 4):
        page.get_by_label(f"Pick run {site.runs['node0', revision]}", exact=True).check()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("row", name="driver")).to_contain_text("6.4")
    expect(page.locator("#timing")).to_contain_text("9.0× slower")  # noqa: RUF001
    follow(page, "Both logs")
    expect(page.locator(".log")).to_contain_text(["all match", "mismatch at index 7"])


def test_search_copy_and_theme_by_keyboard(page, site):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"/runs/{site.runs['node0', 4]}/results/{site.tests[BROKEN]}")
    page.get_by_label("Copy the command that reproduces it").press("Enter")
    expect(page.get_by_text("Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == f"chipboard run k --only '{BROKEN}'"
    page.get_by_text("Copy as a bug report").press("Enter")
    page.get_by_label("Copy the bug report").press("Enter")
    expect(page.locator("#report")).to_contain_text("Copied")
    assert f"First bad: `r{BROKE_AT}`" in page.evaluate("navigator.clipboard.readText()")
    page.get_by_label("Switch between light and dark").press("Enter")
    page.keyboard.type("/scan_bf16\n")
    expect(page.locator("main li").first).to_contain_text(re.compile("scan_bf16.*mismatch at index 7"))
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
