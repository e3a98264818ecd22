"""Facts that lit and the worker write on lines of their own."""

import re

_EXECUTED = "# executed command: "
_FAILED = "\n# error: command failed with exit status"
# An external shell traces its commands with +; lit before version 18 wrote them after $.
_TRACED = re.compile(r'^[+$] (?!"?:"? )(.+)', re.MULTILINE)
_TRACKER = re.compile(r"(?:XFAIL|UNSUPPORTED)-TRACKER:[ \t]*(https?://[^\s<>\"'\x00-\x1f]{1,2000})")
_FEATURES = re.compile(
    r"(?:Test requires the following unavailable features"
    r"|Test does not require any of the features specified in limit_to_features"
    r"|Missing required feature\(s\)): (.+)"
)


def failing_command(log: str) -> str | None:
    """The command that lit saw fail. In a pipeline that is the first to fail: the rest follow from it."""
    failed_at = log.find(_FAILED)
    before = log if failed_at < 0 else log[:failed_at]
    _, executed, after = f"\n{before}".rpartition(f"\n{_EXECUTED}")
    if executed:
        return after.partition("\n")[0].strip()
    traced: list[str] = _TRACED.findall(log) if "RUN: at line" in log else []
    return traced[-1].strip() if traced else None


def tracker_of(log: str) -> str | None:
    tracker = _TRACKER.search(log)
    return tracker[1].rstrip(".,;") if tracker else None


def missing_features(message: str) -> list[str]:
    """What a skipped test asked for. An expression such as `cuda || hip` stays whole."""
    listed = _FEATURES.search(message)
    return list(dict.fromkeys(filter(None, map(str.strip, listed[1].split(","))))) if listed else []
