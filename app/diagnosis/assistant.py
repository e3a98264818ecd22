"""A second process that diagnoses failures: one core reads their logs while another parses the file."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from multiprocessing.connection import Connection

import msgspec
import xxhash

from app.diagnosis.failures import Diagnosis, Failure, diagnose
from app.domain.status import Status

BATCH = 10  # sending one takes as long as a diagnosis
MOST_BATCHES = 7  # unanswered
NICENESS = 10  # it is to use an idle core, and to take little of one that pages or the reader need

_FAILURES = msgspec.msgpack.Decoder(list[Failure])
_ANSWERS = msgspec.msgpack.Decoder(dict[bytes, Diagnosis])


class Diagnoser:
    """Does all of the work itself, when it is asked for the answers."""

    def foresee(self, failure: Failure) -> None:
        """Of a file that is still being read. The failure may yet change, and is then diagnosed anew."""

    def begin(self) -> None:
        """No more failures are to be foreseen."""

    def diagnose(self, failures: Sequence[Failure]) -> list[Diagnosis]:
        return [diagnose(*failure) for failure in failures]

    def finish_upload(self) -> None:
        """Also one that was refused."""


class AssistedDiagnoser(Diagnoser):
    """The assistant is never waited for: what it has not answered is done here. It may be slow, or gone."""

    def __init__(self) -> None:
        self._ahead: list[Failure] = []
        self._answers: dict[bytes, Diagnosis] = {}
        self._asked: set[bytes] = set()
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, other_end = context.Pipe()
        self.assistant = context.Process(target=_assist, args=(other_end,), daemon=True)
        self.assistant.start()
        other_end.close()
        self._room = 0  # each answer makes room for a batch, and it starts with empty ones

    def foresee(self, failure: Failure) -> None:
        self._ahead.append(failure)
        if len(self._ahead) == BATCH:
            self.begin()

    def begin(self) -> None:
        if self._ahead and (self._room or self._listen()):
            self._ask(self._ahead)
        self._ahead.clear()

    def diagnose(self, failures: Sequence[Failure]) -> list[Diagnosis]:
        keys, answers = [_key(failure) for failure in failures], self._answers
        left = deque(one for key, one in zip(keys, failures, strict=True) if key not in self._asked)
        while left:
            while len(left) > BATCH * (1 + MOST_BATCHES - self._listen()) and self._room:
                self._ask([left.pop() for _ in range(BATCH)])
            answers |= _answered([left.popleft() for _ in range(min(len(left), BATCH))])
        # From the last, since the assistant goes from the first.
        unanswered = (one for key, one in zip(keys[::-1], failures[::-1], strict=True) if key not in answers)
        self._listen()
        while few := list(islice(unanswered, BATCH // 3)):
            answers |= _answered(few)
            self._listen()
        return [answers[key] for key in keys]

    def finish_upload(self) -> None:
        for held in (self._ahead, self._answers, self._asked):
            held.clear()
        if not self.assistant.is_alive():
            self._start()

    def _ask(self, failures: list[Failure]) -> None:
        self._room -= 1
        with suppress(OSError):
            self._pipe.send_bytes(msgspec.msgpack.encode(failures))
            self._asked.update(map(_key, failures))

    def _listen(self) -> int:
        """Takes the answers that have come, and gives the room for batches."""
        with suppress(EOFError, OSError):
            while self._room < MOST_BATCHES and self._pipe.poll():
                self._answers |= _ANSWERS.decode(self._pipe.recv_bytes())
                self._room += 1
        return self._room


def _key(failure: Failure) -> bytes:
    return xxhash.xxh3_128_digest(msgspec.msgpack.encode(failure))


def _answered(failures: list[Failure]) -> dict[bytes, Diagnosis]:
    return {_key(failure): diagnose(*failure) for failure in failures}


def _assist(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(NICENESS)

    def answer(failures: list[Failure]) -> None:
        pipe.send_bytes(msgspec.msgpack.encode(_answered(failures)))

    diagnose(Status.FAIL, "error: 1 != 2", "", "")  # compiles the rules
    # One thread always listens, so that two full pipes cannot block both processes.
    with ThreadPoolExecutor(1) as thread, suppress(EOFError, OSError):
        for _ in range(MOST_BATCHES):
            answer([])
        while True:
            thread.submit(answer, _FAILURES.decode(pipe.recv_bytes()))
