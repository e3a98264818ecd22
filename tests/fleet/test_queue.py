from tests.databases import on_sqlite
from tests.fleet.crew import PREPARED, User, Worker, compilers, fall_silent, gpu


def places(jobs):
    return [(job["kind"], job["chipset"], job["device"]) for job in jobs]


def test_selectors_and_fanning_out(service):
    user = User(service)
    suites = ("kernels", "both")
    amd = gpu("a0", "gfx90a:xnack-", suites=suites), gpu("a1")
    worker = Worker(service, *amd, gpu("n0", "sm_90", "nvidia"), compilers("cc", ("both", "ir")))
    worker.beat()

    assert places(user.queue(every="chipset")) == [("device", "gfx90a", None), ("device", "sm_90", None)]
    assert [job["device"] for job in user.queue(every="device", vendor="AMD")] == ["a0", "a1"]
    assert places(user.queue("both", every="chipset")) == [
        ("device", "gfx90a", None),
        ("compile", None, None),
    ]
    assert places(user.queue("both", chipset="GFX90A")) == [("device", "gfx90a", None)]
    assert places(user.queue("ir", chipset="gfx1201")) == [("compile", "gfx1201", None)]
    assert len(service.items("/jobs", limit=2)) == 7  # the same job does not wait twice

    held = []
    while started := worker.beat(*held)["start"]:
        held += started
    assert [(job["id"], job["device"]) for job in held] == [(1, "a0"), (2, "n0"), (4, "a1"), (6, "cc")]
    assert {job["waits_for"] for job in service.items("/jobs", state="queued")} == {"its turn"}


@on_sqlite
def test_a_request_that_cannot_be_met_names_the_cause(service):
    user = User(service)
    assert "Start one with `chipboard worker`" in user.refusal()
    Worker(service, gpu("a0")).beat()
    for request, cause in [
        ({"suite": "kernel"}, "They offer: kernels"),
        ({"suite": None}, "Name a `suite`"),
        ({"chipset": "sm_80"}, "No device with chipset 'sm_80' offers 'kernels'. These do: a0 [gfx90a]"),
        ({"revision": "abc"}, "takes no revision"),
        ({"filter": "(?<=a)b"}, "RE2"),
        ({"tests": ["a\nb"]}, "one line"),
        ({"repeat": 1001}, "`repeat`"),
        ({"command": "true"}, "`command` is not known here"),
        ({"failures": True}, "needs `run`"),
        ({"run": 9}, "no run 9"),
        ({"run": service.upload({"a": "PASS"})["id"], "failures": True}, "has no failures"),
    ]:
        assert cause in user.refusal(**request)
    assert service.items("/jobs") == []


@on_sqlite
def test_a_short_hash_stands_for_the_revision_that_it_starts(service):
    user, full = User(service), "4f2a9c1e" * 5
    Worker(service, gpu("a0", suites=[PREPARED])).beat()
    service.upload({"a": "PASS"}, revision=full)
    service.upload({"a": "PASS"}, revision="build-123")
    asked = (full[:8], "build-12", "0123abcd")
    assert [user.queue(revision=revision)[0]["revision"] for revision in asked] == [full, *asked[1:]]


def test_projects_keep_to_themselves(service):
    ours, theirs = User(service, project="ours"), User(service, project="theirs")
    own = Worker(
        service, gpu("ours0", suites=["kernels", {"name": "x", "project": "theirs"}]), project="ours"
    )
    shared = Worker(service, gpu("shared", suites=["secret", {"name": "kernels", "project": "theirs"}]))
    own.beat(), shared.beat()
    (job,) = theirs.queue()
    assert own.beat()["start"] == []
    assert [(d["name"], d["suites"]) for d in theirs.send("GET", "/devices").json()["items"]] == [
        ("shared", ["kernels"])
    ]
    assert "No worker offers" in theirs.refusal("secret")
    assert "limited to project" in ours.refusal(project="theirs")
    assert "Several projects" in User(service).refusal()
    assert ours.send("GET", "/jobs").json()["items"] == []
    for method, path in [("GET", "/jobs/1"), ("POST", "/jobs/1/cancel"), ("GET", "/devices/2")]:
        assert ours.send(method, path).status_code == 404
    assert shared.take()["id"] == job["id"]

    barred = User(service, project="ours", barred_from_main=True)
    assert "barred" in barred.refusal()
    (own,) = barred.queue(branch="pull/7")
    (mains,) = ours.queue()
    cancels = [barred.send("POST", f"/jobs/{one['id']}/cancel").status_code for one in (own, mains)]
    assert (own["branch"], cancels) == ("pull/7", [200, 403])


def test_a_device_is_removed_only_when_its_worker_is_gone(service):
    user, worker = User(service), Worker(service, gpu("a0"))
    worker.beat()
    (job,) = user.queue()
    worker.take()
    assert user.send("DELETE", "/devices/1").status_code == 409
    fall_silent(service)
    assert user.job(job)["waits_for"] == "a worker to come back"
    assert user.send("DELETE", "/devices/1").status_code == 204
    assert user.job(job)["waits_for"] == "a device that fits"
