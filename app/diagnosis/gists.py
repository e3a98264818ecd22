"""What is left of a signature without its names and types. It only gathers clusters on a page.

Two faults may well have one gist, so nothing that excuses a failure may use it.
"""

import re
from functools import lru_cache

from app.diagnosis.filecheck import has_difference
from app.diagnosis.rules import Category
from app.diagnosis.type_words import type_tag_of_word

_GAP = "…"
_LONGEST = 100  # advice follows, and a signature may be cut anywhere in it
_REPORTED = re.compile(r"(?:terminate called .*?)?what\(\): |(?i:caught exception|exception caught|error): ")
_NAME = re.compile(
    r"""(?P<kept>^[\w.]+(?:Error|Exception):|\b[A-Z\d]+(?:_[A-Z\d]+)+\b|\b[a-z]+Error[A-Z]\w+|-\d+\b)"""
    r"""|(?<!\w)['"`\u2018][^'"` ]+(?: [^'"` ]+)?['"\u2019](?!\w)|(?<=\w)<[^<>]*>"""
    r"|[%@]?\b[^\W_]*+(?:(?:[._]|::)[^\W_]*+)+(?<=\w)|(?P<word>\w+)"
)
_GAPS = re.compile(rf"{_GAP}(?:[ ,]*{_GAP})+")
_WORD = re.compile(r"[A-Za-z]{2,}")


@lru_cache(maxsize=1 << 12)
def gist_of(signature: str, category: str) -> str:
    # A check is worded by its test, whichever fault it meets.
    if category == Category.WRONG_VALUES or (
        category == Category.FILECHECK and not has_difference(signature)
    ):
        return str(category)
    reported = _REPORTED.match(signature)
    # Of an assertion, a stack dump or a difference, the names are all that there is.
    if category in (Category.CRASH, Category.FILECHECK) and not reported:
        return signature
    gist = _GAPS.sub(_GAP, _NAME.sub(_unnamed, signature[reported.end() if reported else 0 :]))
    return gist[:_LONGEST].rstrip() if _WORD.search(gist) else signature


def _unnamed(found: re.Match[str]) -> str:
    is_plain = found["word"] and not type_tag_of_word(found["word"].lower()).mask
    return found[0] if found["kept"] or is_plain else _GAP
