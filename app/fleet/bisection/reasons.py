"""Why a bisection names no commit, in words."""

from app.fleet.bisection.trials import Reason

_FAILURE_TEXTS = {
    Reason.NOT_REPRODUCED: "The failure did not come again at the bad end. It may need the run's own "
    "device or driver, or tests that ran before it, or be very rare. Uncommitted changes on the "
    "worker's host may also hide it.",
    Reason.FAILS_AT_GOOD: "It now fails at the good end too, so no commit of this range did it. Look at what "
    "else has changed: the driver, the toolchain or the card.",
    Reason.DEVICE: "One device fails it at both ends, and another not even at the bad end. That card, its "
    "driver or its host is the cause, not a commit.",
    Reason.FLAKY: "It fails by chance, and not measurably more often at the bad end than at the good one.",
    Reason.UNTESTABLE: "The bad end did not build, or did not run it.",
    Reason.UNSETTLED: "Its results contradict each other, or the device that showed the failure is gone.",
}
_NOT_SLOWER = (
    "The bad end is not measurably slower than the good one now, so no commit of this range did it. Look at "
    "what else had changed: the driver, the toolchain, the card, or what ran beside it."
)
_SLOWDOWN_TEXTS = dict.fromkeys((Reason.NOT_REPRODUCED, Reason.FAILS_AT_GOOD, Reason.DEVICE), _NOT_SLOWER) | {
    Reason.FLAKY: "Its values vary too much to tell the bad end from the good one.",
    Reason.UNTESTABLE: "The bad end did not build, or the test did not pass there with a value.",
    Reason.UNSETTLED: "Its values contradict each other, or the device that showed the slowdown is gone.",
}


_FAILS_AT_FORK = (
    "It fails already where this branch left the good end's history. Bisect it again, with a later commit of "
    "the branch as the good end, such as its merge of main."
)


def text_of(reason: Reason, is_slowdown: bool, begins_at_fork: bool) -> str:
    if reason is Reason.FAILS_AT_GOOD and begins_at_fork and not is_slowdown:
        return _FAILS_AT_FORK
    return (_SLOWDOWN_TEXTS if is_slowdown else _FAILURE_TEXTS)[reason]
