"""What a JUnit test case came to, by its attributes and its children."""

from typing import NamedTuple

from app.domain.status import FAILING, STATUSES, Status
from app.formats import ctest
from app.formats.values import number_or_text
from app.formats.xml_stream import Element

OUTPUTS = ("system-out", "system-err")
MAX_LINE = 200  # a longer message is more than a reason

_BY_CHILD = {
    "error": Status.ERROR,
    "failure": Status.FAIL,
    "rerunError": Status.ERROR,
    "rerunFailure": Status.FAIL,
    "flakyError": Status.FLAKY,
    "flakyFailure": Status.FLAKY,
    "rerun": Status.FLAKY,  # PyTorch's record of a try that failed
    "skipped": Status.SKIP,
}
_BY_ATTRIBUTE = {
    **dict.fromkeys(["fail", "failed", "failure"], Status.FAIL),
    **dict.fromkeys(["error", "errored", "interrupted", "aborted", "broken"], Status.ERROR),
    **dict.fromkeys(["skip", "skipped", "disabled", "notrun", "ignored", "suppressed"], Status.SKIP),
    "crash": Status.CRASH,
    "timeout": Status.TIMEOUT,
}
_MAY_FAIL = "TEST_CASE tagged with !mayfail"  # Catch2's mark beside a failure that it tolerates


class Outcome(NamedTuple):
    status: Status
    message: str
    log: str
    metrics: dict[str, int | float | str]
    failures: int  # as many as a suite's totals may count for it


def own_status(status: str, result: str) -> Status:
    """By the attributes of those names. `run` is GoogleTest's word for a test that skips itself, too."""
    return _BY_ATTRIBUTE.get(result if status.lower() == "run" else status.lower(), Status.PASS)


def outcome_of(children: list[Element], status: Status, status_attribute: str) -> Outcome:
    said = [child for child in children if child.tag in _BY_CHILD]
    statuses, message = list(map(_status, said)), ""
    if said:
        # A failed try makes a test flaky only if the last one passed.
        deciding = [one for one in statuses if one is not Status.FLAKY] or statuses
        worst = min(deciding, key=STATUSES.index)
        if status not in FAILING or STATUSES.index(worst) < STATUSES.index(status):
            status = worst
        message = _reason(said[statuses.index(worst)])
        if status_attribute in ("fail", "notrun"):
            status = ctest.refined(status, message)
        elif status in FAILING and _reason(said[0]) == _MAY_FAIL:
            status = Status.XFAIL
    failures = len(statuses) - statuses.count(Status.SKIP)
    texts = [_details(child, among_others=failures > 1) for child in said]
    metrics: dict[str, int | float | str] = {}
    for child in children:
        if child.tag in OUTPUTS:
            texts.append(child.text)
        elif child.tag == "properties":
            metrics |= _properties(child)
    return Outcome(status, message, joined_log(texts), metrics, max(failures, status in FAILING))


def _status(outcome: Element) -> Status:
    if outcome.tag == "skipped" and outcome.attributes.get("type", "").lower() in ("pytest.xfail", "xfail"):
        return Status.XFAIL
    return _BY_CHILD[outcome.tag]


def _reason(outcome: Element) -> str:
    return outcome.attributes.get("message") or (outcome.text if outcome.tag == "skipped" else "")


def _details(outcome: Element, among_others: bool) -> str:
    """With no body, its message, if the result's one line would lose some of that."""
    if text := joined_log([outcome.text, *[child.text for child in outcome.children]]):
        return text
    message = outcome.attributes.get("message", "").strip()
    return message if among_others or "\n" in message or len(message) > MAX_LINE else ""


def joined_log(texts: list[str]) -> str:
    return "\n".join([text for text in texts if text and not text.isspace()])


def _properties(group: Element) -> dict[str, int | float | str]:
    return {
        member.attributes["name"]: number_or_text(member.attributes.get("value", member.text))
        for member in group.children
        if "name" in member.attributes
    }
