def test_tests_that_stopped_and_tests_that_nothing_runs(service):
    needs = ("UNSUPPORTED", "Test requires the following unavailable features: aspect-fp64, gpu-intel")
    service.upload({"gone": "PASS", "skipped": "PASS", "kept": "PASS"}, revision="r1", chipset="sm_90")
    service.upload({"skipped": "UNSUPPORTED", "kept": "PASS", "never": needs}, revision="r2", chipset="sm_90")
    service.upload({"skipped": "PASS", "never": needs}, revision="r2", chipset="gfx90a")
    gaps = service.get("/coverage", suite="kernels")
    [stopped] = gaps["stopped"]
    assert (stopped["chipset"], stopped["last_revision"], stopped["count"], stopped["skipped"]) == (
        "sm_90",
        "r1",
        2,
        1,
    )
    assert {group["reason"]: [test["name"] for test in group["tests"]] for group in gaps["never_run"]} == {
        "aspect-fp64": ["never"],
        "gpu-intel": ["never"],
    }
