import random

import pytest

from tests.cascades.stories import ADDRESS, deqp_name, gtest_name, lit_name, pytest_name, told
from tests.databases import on_sqlite

OK = "." * 22


def akin_name(place):
    """The tests at 22 and 45 are cases of one function."""
    return f"test_ops::test_filter[{place}]" if place in (22, 45) else pytest_name(place)


# A story, and the number of victims by the place of each suspect.
CASCADES = {
    "one process": (OK + "A" + "a" * 30, {22: 30}),
    "no times or places": (OK + "f" * 30, {22: 29}),
    "near the end": (OK + "fff", {22: 2}),
    "the very first test": ("A" + "a" * 30, {0: 30}),
    "skips and expected failures between": (OK + "A--aa" + "e" * 20 + "a-a", {22: 4}),
    "tests that need no GPU between": (OK + "A" + "a" * 9 + "." * 60 + "a" * 9 + "." * 30, {22: 18}),
    "three processes": (OK + "A" + "a.." * 15 + OK, {22: 15}),
    "sixteen processes": (OK + "A" + ("." * 15 + "a") * 8, {22: 8}),
    "three processes, and no times or places": (OK * 2 + "f.." * 30, {44: 29}),
    "two processes, each with its own fault": (OK + "A" + "a.." * 5 + "I" + "ai." * 8, {22: 13, 38: 8}),
    "other processes pass while the fault is reported": (OK + "I" + OK * 3 + "jJ." * 9, {22: 18}),
    "and one of them meets another fault": (OK + "I" + OK * 3 + "A" + "ai" * 6, {22: 6, 89: 6}),
    "and its next case first works out a reference": (OK + "I" + OK + "R" + "i" * 9, {22: 10}, akin_name),
    "a victim works long before its first call": (OK + "I" + "ji" * 5 + OK + "R" + "i" * 9, {22: 20}),
    "a quick victim fails at a line of its own": (OK + "I" + "i" * 9 + OK + "J" + "j" * 9, {22: 19}),
    "a lone fault of another kind before": (OK + "I" + OK + "A" + "a" * 9, {45: 9}),
    "a new process after each": (OK + "A" + "a" * 9 + OK + "A" + "a" * 12, {22: 9, 54: 12}),
    "the same, with no times or places": (OK + "f" * 10 + OK + "f" * 13, {22: 9, 54: 12}),
    "a library reports it first": (OK + "B" + "i" * 20, {22: 20}),
    "each library words it in its own way": (OK + "I" + "iirB" * 5, {22: 20}),
    "the suspect only computes wrongly": (OK + "w" + "i" * 20, {22: 20}),
    "the suspect has an error of its own": (OK + "X" + "f" * 20, {22: 20}),
    "the victims only compute wrongly": (OK + "I" + "w" * 20, {22: 20}),
    "another failure just before": (OK + "wA" + "a" * 20, {23: 20}),
    "a common failure just before": ("..w" + OK + "w" + "f" * 20, {26: 19}),
    "another timeout shortly before": (OK + "T..A" + "a" * 20, {25: 20}),
    "other failures among the victims": (OK + "A" + "aaaCaaawaa", {22: 8}),
    "the suspect never waits for its kernel": (OK + "i" * 20, {21: 20}),
    "the same beside other processes": (OK + "i.." * 12, {21: 12}),
    "the suspect expects its fault": (OK + "e" + "a" * 20, {22: 20}),
    "the next test's fixture waits for it": (OK + "S" + "i" * 20, {21: 21}),
    "the suspect expects it, and takes its time": (OK + "E" + "j" * 20, {22: 20}),
    "memory stays taken": (OK + "M" + "mm.m" * 6, {22: 18}),
    "a test that passes keeps the memory": (OK + ":" + "m" * 20, {22: 20}),
    "a hang, then the device is busy": (OK + "T" + "u" * 12, {22: 12}),
    "a hang, then more": (OK + "T" * 14, {22: 13}),
    "HIP": (OK + "h" * 12, {22: 11}),
    "Level Zero": (OK + "z" * 12, {22: 11}),
    "Numba, beside other processes": (OK + "N" + "b.." * 12, {22: 12}),
    "OpenCL": (OK + "c" + "q" * 12, {22: 12}),
    "state that the tests share": (OK + "X" + "p" * 30, {22: 30}),
    "GoogleTest": (OK + "G" + "g" * 12, {22: 12}, gtest_name),
    "dEQP": (OK + "V" + "v" * 30 + OK, {22: 30}, deqp_name),
    "lit on a device that stays down": (OK + "f.." + "z" * 30, {25: 29}, lit_name),
}
INDEPENDENT = {
    "wrong values": (OK + "w" * 30,),
    "an outage": ("f" * 40,),
    "an outage with times and places": ("i" * 40,),
    "an outage after tests that need no GPU": (OK + "n" * 40,),
    "a build for another chip": (OK + "k" * 40,),
    "a broken header": (OK + "C" * 40,),
    "a lone fault": (OK + "I" + OK,),
    "lone faults, each with its own time": (OK + ("I" + OK) * 4,),
    "some of the last function's cases take their time to fault": (OK + "..." + "III",),
    "two at the end": (OK + "ff",),
    "one type faults, each in its own process": (OK + "." * 19 + "I..." * 20,),
    "one function faults, each in its own process": (OK + "..IIII" + OK,),
    "and that function is the last": (OK + "..IIII",),
    "the largest size needs too much memory": (OK + "." * 21 + "m..." * 20,),
    "memory was short long before": (OK + "..mmmm" + OK + ":" + "m" * 12,),
    "two neighbouring functions are refused": ("." * 24 + "d" * 8 + OK,),
    "the last kernels ask too much": (OK + "o" * 18,),
    "the last modules are broken": ("." * 20 + "p" * 40,),
    "slow tests end last": (OK + "T" * 6,),
    "one group loses the device, case by case": ("." * 40 + "V" * 40 + OK, deqp_name),
    "neighbouring cases lose it": (OK + "V" * 7 + OK, deqp_name),
    "lit starts with last time's failures": (".ffff.ffff" + OK * 3, lit_name),
    "neighbours in lit": (OK + "f" * 12 + OK, lit_name),
}


def found(service, story, name=pytest_name, suite="kernels"):
    run = service.upload(told(story, name), suite=suite)
    places = {name(place): place for place in range(len(story))}
    return {
        places[one["suspect"]["name"]]: one["victim_count"]
        for one in service.items(f"/runs/{run['id']}/cascades")
    }


@on_sqlite
def test_each_cascade_has_its_suspect(service):
    answers = {title: found(service, story, *name) for title, (story, _, *name) in CASCADES.items()}
    assert answers == {title: case[1] for title, case in CASCADES.items()}


@on_sqlite
def test_independent_failures_have_none(service):
    assert [title for title, case in INDEPENDENT.items() if found(service, *case)] == []


@on_sqlite
@pytest.mark.parametrize("letters", ["f", "fmTw"])
def test_faults_that_fall_by_chance_have_none(service, letters):
    chance = random.Random(letters)
    for share in (0.02, 0.05, 0.1, 0.2, 0.3) * 2:
        story = "".join(chance.choice(letters) if chance.random() < share else "." for _ in range(200))
        assert not found(service, story + "."), story


@on_sqlite
def test_two_processes_that_meet_the_same_fault_each_have_a_suspect(service):
    answer = found(service, OK + "A" + "a.." * 6 + "A" + "aa." * 8)
    assert answer.keys() == {22, 41} and sum(answer.values()) == 22


def test_shards_have_their_own_and_a_rerun_keeps_what_still_fails(service):
    def send(story, first, **query):
        run = service.upload(told(story, first=first), key="job", **query)
        return [
            (one["suspect"]["name"], one["victim_count"])
            for one in service.items(f"/runs/{run['id']}/cascades")
        ]

    one, other = pytest_name(22), pytest_name(122)
    send(OK + "f" * 20, 100, shard="2/2")
    assert send(OK + "f" * 10, 0, shard="1/2") == [(other, 19), (one, 9)]
    # Run again by themselves, the failures look like an outage.
    assert send("f" * 20, 122, shard="2/2", attempt=2, partial=True) == [(other, 19), (one, 9)]
    assert send("." * 17 + "wf", 123, shard="2/2", attempt=3, partial=True) == [(one, 9), (other, 1)]
    assert send("." * 9, 23, shard="1/2", attempt=2, partial=True) == [(other, 1)]


@on_sqlite
@pytest.mark.parametrize("places", [(22, 30), (30, 22)])
def test_a_full_retry_has_its_own_suspect(service, places):
    for attempt, place in enumerate(places, 1):
        run = service.upload(told("." * place + "f" * (50 - place)), key="job", attempt=attempt)
    [cascade] = service.items(f"/runs/{run['id']}/cascades")
    assert (cascade["suspect"]["name"], cascade["victim_count"]) == (pytest_name(place), 49 - place)


@on_sqlite
def test_an_order_that_is_kept_only_around_failures_is_enough(service, monkeypatch):
    monkeypatch.setattr("app.store.order.MOST_BYTES", 0)
    assert found(service, OK + "i" * 20) == {21: 20}
    assert found(service, OK * 2 + "f.." * 30) == {44: 29}


@on_sqlite
def test_ctests_tests_share_no_context(service):
    def suspects(story):
        cases = "".join(
            f'<testcase name="{name}" classname="{name}" status="run"/>'
            if letter == "."
            else f'<testcase name="{name}" classname="{name}" status="fail"><failure/>'
            f"<system-out>{ADDRESS}</system-out></testcase>"
            for letter, name in zip(story, map(gtest_name, range(len(story))), strict=True)
        )
        counts = f'tests="{len(story)}" failures="{story.count("f")}" disabled="0" skipped="0"'
        run = service.upload(
            f'<testsuite name="Linux"\n\t{counts}\n\thostname="">{cases}</testsuite>'.encode()
        )
        return [one["suspect"]["name"] for one in service.items(f"/runs/{run['id']}/cascades")]

    assert suspects("." * 40 + "f" * 20) == []  # the last program is broken
    assert suspects("." * 30 + "f" * 30) == [f"Linux::{gtest_name(30)}"]  # the device stays down
