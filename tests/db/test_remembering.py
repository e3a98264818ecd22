import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.store.suites import lock_named_suite, named_suite


@pytest.fixture
def ask(database):
    with database.write() as db:
        lock_named_suite(db, "default", "kernels")

    def ask(question, work_out):
        with database.read() as db:
            return db.remember(named_suite(db, "default", "kernels"), question, work_out)

    return ask


def test_readers_of_one_answer_share_the_work_and_hold_up_no_other(ask):
    begun, may_end, calls = threading.Event(), threading.Event(), []

    def slowly():
        calls.append(1)
        begun.set()
        return may_end.wait(60)

    with ThreadPoolExecutor(4) as threads:
        answers = [threads.submit(ask, "report", slowly) for _ in range(4)]
        assert begun.wait(60)
        assert ask("overview", lambda: "quick") == "quick"
        may_end.set()
    assert [answer.result() for answer in answers] == [True] * 4
    assert len(calls) == 1


def test_work_that_fails_is_left_to_the_next_reader(ask):
    with pytest.raises(ZeroDivisionError):
        ask("report", lambda: 1 / 0)
    assert ask("report", lambda: 2) == 2
