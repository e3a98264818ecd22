from playwright.sync_api import expect

from tests.browsers import serious_accessibility_faults, sign_in, watched_page
from tests.fleet.crew import User, Worker, compilers, fall_silent, gpu
from tests.web.browsing import HTML, signed_in

MARKUP = "<b>card</b>"


def test_queue_watch_cancel_and_run_again(browser, live_service):
    worker = Worker(live_service, gpu(MARKUP), gpu("n0", "sm_90", "nvidia", fault="too hot"))
    worker.beat()
    expect.set_options(timeout=30_000)
    with watched_page(browser, live_service.url) as page:
        sign_in(page, live_service.new_token("triage"))
        page.goto("/fleet")
        page.get_by_role("button", name="Queue").click()
        expect(page.get_by_text("waits for a device to recover")).to_be_visible()
        job = worker.take()
        worker.beat(job | {"steps_done": 3, "steps": 8})
        expect(page.get_by_text("3 of 8")).to_be_visible()
        assert serious_accessibility_faults(page) == []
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


def test_pages_without_a_browser(service):
    http = service.http
    assert "chipboard worker" in http.get("/fleet").text
    run = service.upload({"a": "PASS"})
    assert http.get(f"/fleet/again/{run['id']}").text.strip() == ""

    worker = Worker(service, gpu("a0", temperature=41.0), compilers("cc", ["ir"]))
    worker.beat()
    User(service).queue()
    worker.take()
    for path in ("/fleet", "/fleet/devices/1", "/fleet/devices/2", f"/fleet/again/{run['id']}"):
        text = http.get(path).text
        assert "with a triage token" in text
        assert 'method="post"' not in text

    csrf = signed_in(http, service.new_token("triage"))
    refused = http.post("/fleet/jobs", data={"csrf": csrf, "suite": "kernels", "repeat": "x"}, headers=HTML)
    assert (refused.status_code, "<code>repeat</code>" in refused.text) == (422, True)
    fall_silent(service)
    assert "Its worker was lost" in http.get("/fleet/jobs/1").text
    assert http.post("/fleet/devices/1/forget", data={"csrf": csrf}).status_code == 200
    assert [device["name"] for device in service.items("/devices")] == ["cc"]
