import sys
from select import select

import psutil
import pytest

from app.diagnosis.assistant import BATCH, QUEUE_BYTES, AssistedDiagnoser, Diagnoser
from app.diagnosis.failures import Failure, diagnose
from app.domain.status import Status

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has an assistant")

LOGS = ("error: no member named 'lane{}'", "Vector<f,4>[{}] mismatch\npass rate: 50% (1/2)", "Killed é {}")


def failures(count, status=Status.FAIL):
    return [Failure(status, LOGS[number % 3].format(number), "", f"t{number}") for number in range(count)]


def read(diagnoser, foreseen, final):
    for failure in foreseen:
        diagnoser.foresee(failure)
    diagnoser.begin()
    try:
        return diagnoser.diagnose(final)
    finally:
        diagnoser.finish_upload()


@pytest.fixture(scope="module")
def diagnoser():
    diagnoser = AssistedDiagnoser()
    yield diagnoser
    diagnoser.assistant.kill()


def test_what_the_assistant_answered_is_not_done_again(diagnoser, monkeypatch):
    [failure] = failures(1)
    diagnoser.foresee(failure)
    diagnoser.begin()
    while not diagnoser._answers:
        assert select([diagnoser.socket], [], [], 60)[0]
        diagnoser._listen()
    monkeypatch.delattr("app.diagnosis.assistant.diagnose")
    assert read(diagnoser, [], [failure]) == [diagnose(*failure)]


@pytest.mark.parametrize("count", [0, 1, BATCH, BATCH + 1, 5000])
@pytest.mark.parametrize("foreseen", [True, False])
def test_the_answers_are_those_of_one_process(diagnoser, count, foreseen):
    final = failures(count)
    assert read(diagnoser, final if foreseen else [], final) == Diagnoser().diagnose(final)


def test_a_failure_that_changed_after_it_was_foreseen_is_diagnosed_anew(diagnoser):
    final = failures(3 * BATCH, Status.TIMEOUT)
    assert read(diagnoser, failures(3 * BATCH), final) == Diagnoser().diagnose(final)


@pytest.mark.parametrize("length", [QUEUE_BYTES // 50, QUEUE_BYTES // 2], ids=["a few fit", "no batch fits"])
def test_logs_that_fill_the_queue_block_neither_process(diagnoser, length):
    final = [one._replace(log=f"{one.log} {'é' * length}") for one in failures(8 * BATCH + 1)]
    assert read(diagnoser, final, final) == Diagnoser().diagnose(final)


def test_an_assistant_that_gets_no_time_is_not_waited_for(diagnoser):
    final, assistant = failures(5000), psutil.Process(diagnoser.assistant.pid)
    assistant.suspend()
    try:
        assert read(diagnoser, final, final) == Diagnoser().diagnose(final)
    finally:
        assistant.resume()


def test_a_lost_assistant_costs_no_answer_and_is_replaced(diagnoser):
    lost, final = diagnoser.assistant, failures(3 * BATCH)
    lost.kill()
    lost.join()
    assert read(diagnoser, final, final) == Diagnoser().diagnose(final)
    assert diagnoser.assistant is not lost and diagnoser.assistant.is_alive()
