import json

from tests.formats.reading import durations, outcomes, read, statuses


def test_statuses():
    wanted = {"warn": "pass", "dmesg-warn": "pass", "dmesg-fail": "fail", "incomplete": "crash"}
    wanted |= {"abort": "crash", "timeout": "timeout", "notrun": "skip"}
    tests = {word: {"result": word, "dmesg-warnings": "GPU hang\n"} for word in wanted}
    report = read(json.dumps({"totals": {"root": {"pass": 99}}, "tests": tests}))
    assert (statuses(report), report.messages[1]) == (list(wanted.values()), "dmesg-warn: GPU hang")


def test_subtests_count_beside_their_parent():
    subtests = {"__type__": "Subtests", "int2": "pass", "int4": "fail"}
    test = {
        "result": "fail",
        "subtests": subtests,
        "time": {"start": 1e9, "end": 1e9 + 2},
        "out": "o",
        "err": "e",
    }
    report = read(json.dumps({"tests": {"cl@add": test}}))
    assert outcomes(report) == [("cl@add", "fail"), ("cl@add@int2", "pass"), ("cl@add@int4", "fail")]
    assert durations(report) == [2, None, None]
    assert report.logs == dict.fromkeys([0, 2], "o\n--- stderr ---\ne\n")
