from tests.databases import on_sqlite
from tests.fleet.crew import User, Worker, compilers, fall_silent, gpu
from tests.web.browsing import HTML, signed_in


@on_sqlite
def test_a_mistake_comes_back_in_its_form(service):
    Worker(service, gpu("a0")).beat()
    run, csrf = service.upload({"a": "FAIL"}), signed_in(service.http, service.new_token("triage"))
    for form, cause, kept in [
        ({"suite": "kernels", "filter": '("', "where": "vendor:amd"}, "not a valid RE2", 'value="(&#34;"'),
        (
            {"suite": "kernels", "revision": "r1", "where": "vendor:amd"},
            "no revision",
            '"vendor:amd" selected',
        ),
        (
            {"suite": "kernels", "repeat": "x", "device": "a0"},
            "<code>repeat</code>",
            'name="device" value="a0"',
        ),
        (
            {"run": run["id"], "repeat": "0", "where": "every:device"},
            "<code>repeat</code>",
            '"every:device" selected',
        ),
    ]:
        refused = service.http.post("/fleet/jobs", data=form | {"csrf": csrf}, headers=HTML)
        assert (refused.status_code, cause in refused.text, kept in refused.text) == (422, True, True), form


def test_pages_without_a_browser(service):
    http = service.http
    assert "chipboard worker" in http.get("/fleet").text
    run = service.upload({"a": "PASS"})
    assert "No worker offers the suite" in http.get(f"/fleet/again/{run['id']}").text

    worker = Worker(service, gpu("a0", temperature=41.0), compilers("cc", ["ir"]))
    worker.beat()
    User(service).queue()
    job = worker.take()
    for path in ("/fleet", "/fleet/devices/1", "/fleet/devices/2", f"/fleet/again/{run['id']}"):
        text = http.get(path).text
        assert "with a triage token" in text
        assert 'method="post"' not in text

    csrf = signed_in(http, service.new_token("triage"))
    worker.upload(job, job_uploads=2)
    for path in ("/fleet", "/fleet/devices/1", "/fleet/jobs/1"):
        assert "1 pass" in http.get(path).text
    fall_silent(service)
    assert "Its worker was lost" in http.get("/fleet/jobs/1").text
    assert http.post("/fleet/devices/1/forget", data={"csrf": csrf}).status_code == 200
    assert [device["name"] for device in service.items("/devices")] == ["cc"]
