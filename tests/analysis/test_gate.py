from tests.services import bearer

GOOD = {f"t{number}": "PASS" for number in range(40)}


def gate(service, run, **query):
    return service.get(f"/runs/{run['id']}/gate", **query)


def know(service, **issue):
    headers = bearer(service.new_token("triage"))
    return service.http.post(
        "/api/v1/known-issues", json={"suite": "kernels", "title": "Bug"} | issue, headers=headers
    )


def test_which_run_is_the_base(service):
    def upload(revision, **query):
        return service.upload(GOOD, **{"revision": revision, "branch": "main", "chipset": "sm_90"} | query)

    first, twin = upload("r1", device="one"), upload("r1", device="two")
    upload("r2", chipset="gfx90a")
    latest = upload("r3", device="two")
    upload("r4", partial=True)
    upload("r5", error="killed")
    upload("p0", branch="pull/0")

    def base(**query):
        return gate(service, upload("p1", branch="pull/1", **query))["base_run_id"]

    assert base(device="one") == latest["id"]
    assert base(device="one", base_revision="r1") == first["id"]
    assert base(device="two", base_revision="r2") == twin["id"]
    assert base(device="two", base_revision="unknown") == latest["id"]
    assert (gate(service, twin)["base_run_id"], gate(service, twin, base=first["id"])["base_run_id"]) == (
        None,
        first["id"],
    )


def test_what_blocks(service):
    first = service.upload(GOOD | {"old": "FAIL", "known": "XPASS"}, revision="r1", branch="main", driver="1")
    assert gate(service, first)["reasons"] == ["1 test failed, and there is no base run to show that as old."]

    def verdict(tests, strict=False, **query):
        tests = GOOD | {"old": "FAIL", "known": "XPASS"} | tests
        return gate(service, service.upload(tests, revision="p", branch="pull/1", **query), strict=strict)

    assert verdict({}, strict=True)["ok"]
    blocked = verdict({"t1": "TIMEOUT", "new": "FAIL"}, driver="2")
    assert [(test["name"], test["change"]) for test in blocked["blocking"]] == [
        ("new", "new_failing"),
        ("t1", "regressed"),
    ]
    assert {"name": "driver", "base": "1", "head": "2"} in blocked["differences"]
    assert verdict(dict.fromkeys(["t1", "t2"], "UNSUPPORTED"))["ok"]
    assert "3 of the 42 tests" in verdict(dict.fromkeys(["t1", "t2", "t3"], "UNSUPPORTED"))["reasons"][0]
    assert [verdict({"t1": "XPASS"}, strict, host=strict)["ok"] for strict in (False, True)] == [True, False]
    assert "missing: 1, 3" in verdict({}, key="job", shard="2/3")["reasons"][0]


def test_a_known_issue_excuses_only_what_it_names_and_changes_no_rate(service):
    tests = {
        "add_f16": ("FAIL", "error: bad lane 3"),
        "add_f32": ("FAIL", "error: bad lane 9"),
        "mul": ("FAIL", "error: other"),
    }
    run = service.upload(tests, chipset="gfx90a", driver="6.4", revision="r1")
    signature = service.items(f"/runs/{run['id']}/clusters")[0]["signature"]
    for issue, excused in [
        ({"signature": signature}, ["add_f16", "add_f32"]),
        ({"signature": signature, "dtypes": ["f16"]}, ["add_f16"]),
        ({"signature": signature, "pattern": "32$|mul"}, ["add_f32"]),
        ({"pattern": "^mul", "chipsets": ["GFX90A:xnack-"], "drivers": ["6.4"]}, ["mul"]),
        ({"pattern": ".", "chipsets": ["sm_90"]}, []),
        ({"pattern": ".", "drivers": ["6.3"]}, []),
    ]:
        made = know(service, **issue).json()
        assert [test["name"] for test in gate(service, run)["excused"]] == excused
        assert [name for name, result in service.results(run).items() if result["known_issue"]] == excused
        assert (made["failing"]["count"], made["stopped_failing"]) == (len(excused), not excused)
        service.http.delete(f"/api/v1/known-issues/{made['id']}", headers=bearer(service.new_token("triage")))

    know(service, pattern=".")
    assert (gate(service, run)["ok"], service.get(f"/runs/{run['id']}")["pass_rate"]) == (True, 0)
    assert service.items("/overview")[0]["explanations"][0]["known"] == 3
    [entry] = service.items(f"/tests/{service.results(run)['mul']['test_id']}/history")
    assert entry["known_issue"]["title"] == "Bug"
    service.upload(dict.fromkeys(tests, "XPASS"), chipset="gfx90a", revision="r2")
    assert [issue["stopped_failing"] for issue in service.items("/known-issues")] == [True]
    assert [(test["name"], test["passes_on"]) for test in service.items("/xpasses")][2] == ("mul", ["gfx90a"])


def test_bad_known_issues_are_refused(service):
    service.upload({"t": "FAIL"})
    for issue, cause in [
        ({}, "a pattern of tests, a signature"),
        ({"pattern": r"(a)\1"}, "RE2"),
        ({"pattern": "t", "url": "javascript:alert(1)"}, "http"),
    ]:
        answer = know(service, **issue)
        assert (answer.status_code, cause in answer.json()["detail"]) == (422, True)
    assert service.items("/known-issues") == []


def test_revisions_with_one_time_are_ordered_by_first_arrival_on_every_target(service):
    def upload(revision, chipset, tests=GOOD):
        return service.upload(tests, revision=revision, chipset=chipset, revision_time="2024-01-01T10:00:00Z")

    arrivals = [(revision, "sm_90") for revision in "cab"] + [(revision, "gfx90a") for revision in "bac"]
    runs = {arrival: upload(*arrival) for arrival in arrivals}
    again = upload("c", "sm_90", {"t0": "PASS"})
    assert gate(service, again)["base_run_id"] is None
    assert gate(service, runs["b", "gfx90a"])["base_run_id"] == runs["a", "gfx90a"]["id"]
    [series] = service.get("/trends", chipset="gfx90a", until="2024-01-01T10:00:00Z")["series"]
    assert [point["revision"] for point in series["points"]] == ["c", "a", "b"]
    assert [target["revision"] for target in service.items("/overview")[0]["targets"]] == ["b", "b"]


def test_markdown_does_not_call_a_run_passed_that_executed_nothing(service):
    run = service.upload({"a": "UNSUPPORTED"})
    assert gate(service, run)["ok"]
    assert service.get(f"/runs/{run['id']}/gate")["nothing_ran"]
    assert service.http.get(f"/api/v1/runs/{run['id']}/gate.md").text.startswith("### ⚠️ No test was executed")
