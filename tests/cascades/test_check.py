import json

import pytest

from tests.cascades.stories import LETTERS, pytest_name, told
from tests.databases import on_sqlite
from tests.fleet.crew import PREPARED, User, Worker, gpu

PLACE = {"chipset": "gfx90a", "device": "a0", "revision": "r1", "branch": "pull/7"}
STORY = "." * 22 + "A" + "a" * 9


def results(tests, letters):
    listed = [
        {"name": name, "status": LETTERS[letter][0], "log": LETTERS[letter][1]}
        for name, letter in zip(tests, letters, strict=False)
    ]
    return json.dumps({"chipboard": 1, "results": listed}).encode()


class Lab:
    def __init__(self, service, story=STORY):
        self.service, self.worker = service, Worker(service, gpu("a0", suites=[PREPARED]))
        self.worker.beat()
        self.path = f"/runs/{service.upload(told(story), **PLACE)['id']}/cascades"
        self.check_path = f"{self.path}/{service.items(self.path)[0]['suspect']['test_id']}/check"

    def check(self, without, alone, more=()):
        """Gives what each job was asked for, and the answer."""
        assert User(self.service).send("POST", self.check_path).json()["check"]["answer"] == "waiting"
        asked = []
        for letters in (without, alone):
            job = self.worker.take()
            asked.append(job["tests"])
            if letters:
                body = results([*job["tests"], *more], letters)
                assert self.worker.upload(job, body, partial=True, key=f"job{job['id']}", **PLACE).is_success
            self.worker.beat(
                {"lease": job["lease"], "state": "done" if letters else "failed"}, state="draining"
            )
        return asked, self.service.items(self.path)[0]["check"]


def test_a_suspect_is_confirmed_and_its_revision_still_blocks(service):
    (without, alone), check = Lab(service).check("." * 9, "A")
    assert (alone, set(without)) == ([pytest_name(22)], set(map(pytest_name, range(23, 32))))
    assert (check["answer"], check["text"]) == (
        "confirmed",
        "It fails alone, and 9 victims passed without it.",
    )
    assert service.get("/gate", suite="kernels", revision="r1")["blocking_count"] == 10


@on_sqlite
def test_the_latest_check_gives_the_answer(service):
    lab = Lab(service)
    for without, alone, answer in (
        ("." * 8 + "w", "A", "partly"),
        ("." * 5, "A", "partly"),
        ("." * 9, ".", "not_alone"),
        ("a" * 9, "A", "cleared"),
        ("." * 9, None, "unknown"),
        (None, "A", "unknown"),
    ):
        assert lab.check(without, alone)[1]["answer"] == answer, (without, alone)
    _, check = lab.check("a" * 10, "Aa", more=[pytest_name(22)])
    assert check["answer"] == "unknown" and "CHIPBOARD_ONLY_FILE" in check["text"]


@on_sqlite
def test_a_second_culprit_among_the_victims_does_not_clear_the_first(service):
    lab = Lab(service)
    (without, _), check = lab.check("A" + "a" * 8, "A")
    assert (check["answer"], check["text"][:14]) == ("partly", "It fails alone")
    assert check["text"].endswith(f"{without[0]} is the suspect of 8 victims.")
    _, check = lab.check("A" + "a" * 8, ".")
    assert (check["answer"], without[0] in check["text"]) == ("cleared", True)
    assert lab.check("a" * 9, "A")[1]["text"].startswith("It fails alone, but the victims fail without it")


@on_sqlite
def test_a_suspect_that_passed_is_run_with_the_test_after_it(service):
    (_, alone), check = Lab(service, "." * 22 + "i" * 9).check("." * 9, ".i")
    assert (set(alone), check["answer"]) == ({pytest_name(21), pytest_name(22)}, "confirmed")


@on_sqlite
@pytest.mark.parametrize("prefix", ["", "/api/v1"])
def test_with_no_worker_nothing_is_queued_and_the_answer_says_why(service, prefix):
    run = service.upload(told(STORY), **PLACE)
    [cascade] = service.items(f"/runs/{run['id']}/cascades")
    path = f"{prefix}/runs/{run['id']}/cascades/{cascade['suspect']['test_id']}/check"
    answer = service.http.post(path, headers=User(service).headers)
    assert (answer.status_code, "No worker offers" in answer.text) == (422, True)


@on_sqlite
def test_victims_that_pass_without_their_suspect_have_not_shown_chance(history, service):
    story, main = "." * 22 + "Aaaa", {"chipset": "gfx90a", "branch": "main"}
    service.upload(told("." * 26), revision="r0", **main)
    service.upload(told(story), revision="r1", **main)
    service.upload(told("...", first=23), revision="r1", partial=True, **main)
    service.upload(told("." * 26), revision="r2", **main)
    run = service.upload(
        told("." * 25 + "a"), chipset="gfx90a", revision="p", branch="pull/1", base_revision="r2"
    )
    assert (history.items("/flaky"), history.blocked(run)) == ([], [pytest_name(25)])
