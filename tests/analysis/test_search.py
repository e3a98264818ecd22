def test_one_search_finds_tests_revisions_and_messages(service):
    for revision in ("abc17", "def"):
        tests = {
            "load17": "PASS",
            "a": ("FAIL", "error: lane 5 is 100% wrong"),
            "b": ("FAIL", "error: lane 17 is 100% wrong"),
        }
        run = service.upload(tests, revision=revision)
    found = service.get("/search", q="17")
    assert [test["name"] for test in found["tests"][0]["tests"]] == ["load17"]
    assert [one["revision"] for one in found["revisions"]] == ["abc17"]
    assert [(one["message"], one["run_id"], one["count"]) for one in found["failures"]] == [
        ("error: lane 17 is 100% wrong", run["id"], 2)
    ]
    assert list(service.results(run, signature=found["failures"][0]["signature"])) == ["a", "b"]
    assert (
        len(service.get("/search", q="0% WRONG")["failures"]),
        service.get("/search", q="l%g")["failures"],
    ) == (1, [])


def test_a_failure_is_counted_over_the_whole_run(service):
    job = {"revision": "r1", "key": "job"}
    service.upload({"a": ("FAIL", "error: bad lane"), "b": ("FAIL", "error: hiccup")}, **job, shard="1/2")
    service.upload({"c": ("FAIL", "error: bad lane")}, **job, shard="2/2")
    service.upload({"b": "PASS"}, **job, shard="1/2", attempt=2, partial=True)
    counts = [service.get("/search", q=text)["failures"][0]["count"] for text in ("bad lane", "hiccup")]
    assert counts == [2, 0]
