"""Users' text in Markdown. It goes in code, where nothing links, mentions or formats."""

import re
from urllib.parse import quote

LONGEST = 300


def code(text: str | None) -> str:
    text = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text or "").split()) or "none"
    text = text if len(text) <= LONGEST else text[:LONGEST] + "…"
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def code_block(text: str) -> str:
    return f"{_fence(text, 3)}\n{text}\n{_fence(text, 3)}"


def address(url: str) -> str:
    """For a link's target, which a space or a parenthesis would end."""
    return quote(url, safe=":/?#&=%+@,;")


def _fence(text: str, shortest: int) -> str:
    return "`" * max(max(map(len, re.findall("`+", text)), default=0) + 1, shortest)
