import pytest

from app.diagnosis.assistant import BATCH, MOST_BATCHES, AssistedDiagnoser, Diagnoser
from app.diagnosis.failures import Failure, diagnose
from app.domain.status import Status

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
    assert diagnoser._pipe.poll(60), "the assistant has started"
    yield diagnoser
    diagnoser.assistant.kill()


def test_what_the_assistant_answered_is_not_done_again(diagnoser, monkeypatch):
    [failure] = failures(1)
    diagnoser.foresee(failure)
    diagnoser.begin()
    while not diagnoser._answers:
        assert diagnoser._pipe.poll(60)
        diagnoser._listen()
    monkeypatch.delattr("app.diagnosis.assistant.diagnose")
    assert read(diagnoser, [], [failure]) == [diagnose(*failure)]


@pytest.mark.parametrize("count", [0, 1, BATCH, BATCH + 1, 5 * BATCH * MOST_BATCHES])
@pytest.mark.parametrize("foreseen", [True, False])
def test_the_answers_are_those_of_one_process(diagnoser, count, foreseen):
    final = failures(count)
    assert read(diagnoser, final if foreseen else [], final) == Diagnoser().diagnose(final)


def test_a_failure_that_changed_after_it_was_foreseen_is_diagnosed_anew(diagnoser):
    final = failures(3 * BATCH, Status.TIMEOUT)
    assert read(diagnoser, failures(3 * BATCH), final) == Diagnoser().diagnose(final)


def test_logs_that_fill_the_pipes_block_neither_process(diagnoser):
    final = [one._replace(log=f"{one.log} {'é' * 30_000}") for one in failures(2 * BATCH * MOST_BATCHES)]
    assert read(diagnoser, final, final) == Diagnoser().diagnose(final)


def test_a_lost_assistant_costs_no_answer_and_is_replaced(diagnoser):
    lost, final = diagnoser.assistant, failures(3 * BATCH)
    lost.kill()
    lost.join()
    assert read(diagnoser, final, final) == Diagnoser().diagnose(final)
    assert diagnoser.assistant is not lost and diagnoser.assistant.is_alive()
