"""A second process that diagnoses failures: one core reads their logs while another parses the file."""

import multiprocessing
import os
import signal
import socket
from collections.abc import Sequence
from contextlib import suppress
from ctypes import c_uint64

import msgspec

from app.diagnosis.failures import Diagnosis, Failure, diagnose
from app.domain.status import Status

BATCH = 5  # sending one takes half as long as a diagnosis
UNHEARD = 10 * BATCH  # far fewer answers than would make the assistant wait
QUEUE_BYTES = 2**19  # the system may grant less
ANSWER_BYTES = 2**16  # far more than a batch's lines and signatures can take
NICENESS = 10  # it is to use an idle core, and to take little of one that pages or the reader need

_BATCHES = msgspec.msgpack.Decoder(tuple[int, dict[int, Failure]])
_ANSWERS = msgspec.msgpack.Decoder(dict[int, Diagnosis])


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
        # By the failures' hashes: the logs of a file that is read again are not to be held twice.
        self._answers: dict[int, Diagnosis] = {}
        self._asked: dict[int, None] = {}  # in order
        self._context = multiprocessing.get_context("spawn")
        self._round = self._context.RawValue(c_uint64)  # the batches of an earlier one are passed over
        self._start()

    def _start(self) -> None:
        # Such a socket takes a whole batch at once or none of it, so that sending never waits.
        self.socket, other_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, QUEUE_BYTES)
        self.socket.setblocking(False)
        with other_end:
            self.assistant = self._context.Process(target=_assist, args=(other_end, self._round), daemon=True)
            self.assistant.start()

    def foresee(self, failure: Failure) -> None:
        self._ahead.append(failure)
        if len(self._ahead) == BATCH:
            self.begin()

    def begin(self) -> None:
        if self._ahead and (not self._ask(self._ahead) or len(self._asked) % UNHEARD < BATCH):
            self._listen()
        self._ahead.clear()

    def diagnose(self, failures: Sequence[Failure]) -> list[Diagnosis]:
        """The assistant goes from the first and this process from the last, until they meet."""
        by_key, answers = {hash(failure): failure for failure in failures}, self._answers
        self._share([failure for key, failure in by_key.items() if key not in self._asked])
        self._listen()
        for key in reversed(self._asked):
            if key not in answers and key in by_key:
                answers[key] = diagnose(*by_key[key])
                self._listen()
        self._round.value += 1
        return [answers[hash(failure)] for failure in failures]

    def finish_upload(self) -> None:
        self._round.value += 1
        for held in (self._ahead, self._answers, self._asked):
            held.clear()
        if not self.assistant.is_alive():
            self.socket.close()
            self._start()

    def _share(self, failures: list[Failure]) -> None:
        """Each is either handed over or diagnosed here."""
        first, end = 0, len(failures)
        while first < end:
            if self._ask(failures[first : min(first + BATCH, end)]):
                first += BATCH
                continue
            own = failures[max(first, end - BATCH) : end]
            self._answers |= {hash(failure): diagnose(*failure) for failure in own}
            end -= BATCH
            self._listen()

    def _ask(self, failures: list[Failure]) -> bool:
        """False if the assistant has enough to do, or is gone."""
        batch = {hash(failure): failure for failure in failures}
        try:
            self.socket.send(msgspec.msgpack.encode((self._round.value, batch)))
        except OSError:
            return False
        self._asked |= dict.fromkeys(batch)
        return True

    def _listen(self) -> None:
        with suppress(OSError):
            while answer := self.socket.recv(ANSWER_BYTES):
                self._answers |= _ANSWERS.decode(answer)


def _assist(reader: socket.socket, current_round: c_uint64) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(NICENESS)
    diagnose(Status.FAIL, "error: 1 != 2", "", "")  # compiles the rules
    room = memoryview(bytearray(2 * QUEUE_BYTES))  # Linux doubles what is asked for
    with suppress(OSError):
        while size := reader.recv_into(room):
            of_round, batch = _BATCHES.decode(room[:size])
            if of_round == current_round.value:
                reader.send(msgspec.msgpack.encode({key: diagnose(*one) for key, one in batch.items()}))
