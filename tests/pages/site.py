"""A small fleet with one fault of each kind, and an address for every page."""

from types import SimpleNamespace

from tests.services import bearer

DEVICES = {"node0": "gfx90a", "node1": "gfx90a", "node2": "sm_90", "host": "x86_64"}
BROKEN, OLD, FLAKY = "k :: scan/scan_bf16.cu", "k :: load/load_i32.cu", "k :: store/store_f32.cu"
BROKE_AT = 3
LOG = (
    "# executed command: ./scan --check\n# .---command stderr------------\n"
    "# | \x1b[31merror:\x1b[0m mismatch at index 7: got 1.5, expected 2.5\n# `-----------------------------\n"
    "# error: command failed with exit status: 1\n"
)


def results(device, revision, extra=0):
    chipset = DEVICES[device]
    return {
        BROKEN: ("FAIL", LOG) if chipset == "gfx90a" and revision >= BROKE_AT else ("PASS", "all match"),
        OLD: ("FAIL", "load.cu:3:1: error: no member named 'lane'"),
        FLAKY: "FLAKYPASS" if (device, revision) == ("node2", 2) else "PASS",
        "k :: scan/scan_f32.cu": {"code": "PASS", "elapsed": 9.0 if revision == 4 else 1.0},
        "k :: scan/scan_i8.cu": {"code": "PASS", "metrics": {"bandwidth": 100 + revision}},
        "k :: load/load_f16.cu": "XPASS" if chipset == "sm_90" else "XFAIL",
        "k :: load/load_f64.cu": ("UNSUPPORTED", "Test requires the following unavailable features: fp64"),
        "k :: store/store_u8.cu": "PASS" if revision == 1 else "UNSUPPORTED",
    } | {
        f"k :: more{n % 7}/extra{n}.cu": ("FAIL", f"error: bad {n}") if n % 2 else "PASS"
        for n in range(extra)
    }


def upload_revision(service, revision, extra=0):
    return {
        (device, revision): service.upload(
            results(device, revision, extra),
            device=device,
            chipset=chipset,
            revision=f"r{revision}",
            branch="main",
            driver="6.4" if revision >= 4 else "6.3",
            url="https://github.com/example/kernels/actions/runs/1",
            label=[
                "reproduce:chipboard run k --only {test}",
                "health.before.ok:true",
                "health.after.ok:false",
            ],
        )["id"]
        for device, chipset in DEVICES.items()
    }


def fill(service):
    runs = {}
    for revision in range(1, 5):
        runs |= upload_revision(service, revision)
    tests = {name: found["test_id"] for name, found in service.results({"id": runs["node0", 4]}).items()}
    sharded = {"suite": "sharded", "chipset": "gfx1100", "revision": "s1", "key": "job", "shard": "1/2"}
    service.upload({"a": ("FAIL", "first try")}, **sharded)
    retried = service.post({"a": ("PASS", "second try")}, attempt=2, **sharded).json()
    admin = service.new_token("admin")
    issue = {"suite": "kernels", "title": "lane is gone", "pattern": "load_i32"}
    assert service.http.post("/api/v1/known-issues", json=issue, headers=bearer(admin)).status_code == 201
    retry = f"/runs/{retried['id']}/results/{service.results(retried)['a']['test_id']}"
    return SimpleNamespace(runs=runs, tests=tests, admin=admin, sharded=retried["id"], retry=retry)


def addresses(base, head, test, suite="kernels", before="r2", after="r4"):
    pair = f"base={base}&head={head}"
    return [
        "/",
        "/runs",
        *(
            f"/runs/{head}{panel}"
            for panel in (
                "",
                "/gate",
                "/clusters",
                "/clusters/alike?gist=wrong+values",
                "/cascades",
                "/families",
                "/directories",
                "/types",
                "/uploads",
            )
        ),
        f"/runs/{head}/results/{test}",
        f"/runs/{head}/results/{test}/report",
        f"/gate?suite={suite}&revision={after}",
        *(f"/tests/{test}{panel}" for panel in ("", "/breaks", "/history", "/timing")),
        f"/trends/timing?suite={suite}",
        *(f"/{page}?suite={suite}" for page in ("trends", "revision", "compare", "matrix", "heatmap")),
        *(f"/{page}?suite={suite}" for page in ("flaky", "coverage", "badges")),
        f"/trends?suite={suite}&by=device&view=table",
        f"/matrix?runs={base},{head}&view=directories",
        f"/matrix?suite={suite}&query=any:failing",
        "/search?q=any:failing",
        "/search?q=any:faling",
        f"/compare?{pair}",
        f"/compare/timing?{pair}",
        f"/compare/logs?{pair}&test={test}",
        f"/compare/fleet/timing?suite={suite}&base={before}&head={after}",
        f"/compare/fleet?suite={suite}&base={before}&head={after}",
        *(f"/report{page}?suite={suite}&base_revision={before}" for page in ("", "/tests")),
        "/known-issues",
        "/known-issues?xpasses=true",
        f"/known-issues/new?run={head}&test={test}",
        "/known-issues/1/edit",
        "/known-issues/import",
        f"/expectations?suite={suite}",
        "/search?q=r",
        "/upload",
    ]


def addresses_of(site):
    return addresses(site.runs["node0", 2], site.runs["node0", 4], site.tests[BROKEN])
