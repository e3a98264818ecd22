"""Finds the lines of a log that fit the rules."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import Any

import re2
from msgspec import Struct

from app.diagnosis.rules import Category, LineRule, line_rules

LONGEST_LINE = 2_000
_LEAD_IN = 160  # of a long line, what is kept before the words that matched
_SEEN_BY_IGNORING = 32  # past the start of what matched
_READ_AHEAD = 16_000
_MOST_PASSED_OVER = 500  # by each rank of rules
_SHORT_HEAD = 600  # all rules are tried on so many bytes in less time than one rule's search takes
_TAIL, _LAST_WORDS = 24, 3  # lines that are looked at, and those of them that say something
_NEAR = 8  # lines
_MOST_READS = 8  # by each rule
_CONTROLS = bytes.maketrans(bytes([*range(32), 127]), b" " * 33)
_CARET = re.compile(rb"\n[ \t|~]*\^")
# A compiler words the failures of its tools and of its verifier as errors of its own.
_OF_DRIVER, _OF_VERIFIER = "command failed", "cannot be verified"
# "expected 4, got 4", unless the line calls that a failure: rounding may hide a difference.
_AGREEING = re.compile(
    r"(?i)[ \w]{0,30}?[a-z][ :=]+(-?\d[\w.]*+)[ ,;(]+(?:expected|got|actual|result)[ :=]+\1\)?"
)
_SHORT_LINE = 80
_COMPLAINT = re.compile(r"(?i)err|fail|mismatch|wrong|incorrect|unexpected|diff")
UNSPECIFIC = (None, Category.OTHER)
_PLACE = re.compile(r"\S+:\d+:?")
# Words that say no more than the status does.
BARE = re.compile(
    r"(?i)(?:\W|tests?|sub-?(?:process|test)s?|child|fail(?:ed|ures?)?|errors?|crash(?:ed)?|abort(?:ed)?|exception"
    r"|timeout|incomplete|unresolved|segfault|other_fault|dmesg|exit(?:ed)?|with|code|status|value|\d|of|result"
    r"|collection|set-?up|tear-?down|execution|case|run|multiple|an error occurred|non-?zero|did not pass"
    r"|not ok|un(?:expected|caught) exception|see (?:the )?(?:output|log|system-out)(?: for details)?)*+"
)

_OPTIONS = re2.Options()
_OPTIONS.encoding = re2.Options.Encoding.LATIN1  # any byte may stand in a log
_OPTIONS.log_errors = False
_OPTIONS.never_capture = True
_OPTIONS.max_mem = 32 << 20


class Rank(IntEnum):
    ROOT = 0
    CAUSE = 1
    CLUE = 2
    OUTCOME = 3
    HINT = 4
    SUMMARY = 5


class Finding(Struct, frozen=True):
    line: str
    category: Category | None
    at: int
    rule: LineRule


class _Rule:
    """Few rules ever match, so each is compiled on its own only then."""

    def __init__(self, place: int, rank: Rank, written: LineRule) -> None:
        self.place, self.rank, self.written = place, rank, written
        self.is_outcome = rank in (Rank.OUTCOME, Rank.SUMMARY)
        self.spans_lines = any(r"\n" in pattern for pattern in written.match)

    @cached_property
    def search(self) -> Any:
        return re2.compile(_pattern(self.written), _OPTIONS).search

    @cached_property
    def reader(self) -> re.Pattern[bytes] | None:
        return re.compile(self.written.read.encode(), re.MULTILINE) if self.written.read else None


def _pattern(rule: LineRule) -> bytes:
    return any_of(rule.match)


def _patterns_of(rules: list[_Rule], waiting: bool) -> list[tuple[_Rule, bytes]]:
    own = {rule: [one for one in rule.written.match if (".*" in one) is waiting] for rule in rules}
    return [(rule, any_of(patterns)) for rule, patterns in own.items() if patterns]


def any_of(patterns: list[str]) -> bytes:
    return ("(?m)" + "|".join(f"(?:{one})" for one in patterns)).encode()


def set_of(patterns: Iterable[bytes]) -> Any:
    together = re2.Set.SearchSet(_OPTIONS)
    for pattern in patterns:
        together.Add(pattern)
    together.Compile()
    return together


class _Fitting(Struct, frozen=True):
    """The rules that are found in a text, in the file's order."""

    by_rank: list[list[_Rule]]
    first_with_category: _Rule | None
    any_outcome: bool


class _Rulebook:
    def __init__(self) -> None:
        written = line_rules()
        in_order = [(rank, rule) for rank in Rank for rule in getattr(written, rank.name.lower())]
        self._rules = [_Rule(place, *one) for place, one in enumerate(in_order)]
        # The words of these are so common that they would slow the passes over a whole log.
        self._innocent = set_of(map(_pattern, [*written.harmless, *written.ignore])).Match
        self._harmless = len(written.harmless)
        self.mentions = set_of(map(_pattern, written.mention)).Match
        self.follows = set_of(map(_pattern, written.follows)).Match
        self.start = re2.compile(b"|".join(map(_pattern, [*written.start, *written.title])), _OPTIONS).search
        self.titles = set_of(map(_pattern, written.title)).Match
        self.doubts = set_of(map(_pattern, written.doubt)).Match
        # A pattern that waits for the rest of its line multiplies the states of all those beside it.
        self._sets = [_patterns_of(self._rules, waiting) for waiting in (False, True)]
        self._prompt, self._waiting = (set_of(pattern for _, pattern in one).Match for one in self._sets)
        self._sorted = lru_cache(1 << 10)(self._sort)

    def fitting(self, text: bytes) -> _Fitting:
        """Two passes over the text try every rule."""
        return self._sorted(tuple(self._prompt(text) or ()), tuple(self._waiting(text) or ()))

    def is_innocent(self, line: bytes, at: int) -> bool:
        """Whether the line is no failure, although a rule matches it from this place."""
        if not (places := self._innocent(line)):
            return False
        if min(places) < self._harmless or len(line) <= at + _SEEN_BY_IGNORING:
            return True
        return any(place >= self._harmless for place in self._innocent(line[: at + _SEEN_BY_IGNORING]) or ())

    def _sort(self, *matches: tuple[int, ...]) -> _Fitting:
        found = {one[place][0] for one, places in zip(self._sets, matches, strict=True) for place in places}
        rules = [rule for rule in self._rules if rule in found]
        return _Fitting(
            [[rule for rule in rules if rule.rank is rank] for rank in Rank],
            next((rule for rule in rules if rule.written.category and rule.rank is not Rank.ROOT), None),
            any(rule.is_outcome for rule in rules),
        )


_rulebook = cache(_Rulebook)


class Scan:
    """A text, and the rules that may fit it."""

    __slots__ = ("_fitting", "text")

    def __init__(self, text: str) -> None:
        self.text = text.encode(errors="replace")
        self._fitting = _rulebook().fitting(self.text)

    def first(self, *ranks: Rank) -> Finding | None:
        """The first line of the first of these ranks that has one."""
        found = None
        for rank in ranks:
            if not (rules := self._fitting.by_rank[rank]):
                continue
            before, tries, above = len(self.text), _MOST_PASSED_OVER // len(rules), rules
            for rule in rules:
                if (rule in above or rule.spans_lines) and (earlier := self._first_by(rule, before, tries)):
                    found, before = earlier, earlier.at
                    if not before:
                        break
                    if before < _SHORT_HEAD and rule is not rules[-1]:
                        above = _rulebook().fitting(self.text[:before]).by_rank[rank]
            if found:
                break
        return found

    def category(self, rank: Rank) -> Category | None:
        """Of the first rule of this rank that holds anywhere, and names one."""
        for rule in self._fitting.by_rank[rank]:
            if rule.written.category and self._first_by(rule, len(self.text), _MOST_READS):
                return rule.written.category
        return None

    def last_words(self, end: int) -> str | None:
        """A word of failure or of doubt in the last lines before this place, verdicts apart.

        One further up may be a notice that every run prints, which would give all causes one signature.
        """
        tail = self.text[max(0, end - _READ_AHEAD) : end].rsplit(b"\n", _TAIL)
        left = _LAST_WORDS
        for before, raw in reversed([*pairwise([b"", *tail])][-_TAIL:]):
            line = one_line(raw)
            if BARE.fullmatch(line) or before.startswith(b'  File "') or is_outcome(line):
                continue
            may_hint = _fitting_line(line).by_rank[Rank.HINT]
            if (may_hint and Scan(line).first(Rank.HINT)) or _is_doubtful(raw[:LONGEST_LINE]):
                return line
            if not (left := left - 1):
                break
        return None

    def prelude(self, found: Finding) -> Finding | None:
        """The error just above a line that only follows from one."""
        if not found.at or not _rulebook().follows(found.line.encode()):
            return None
        above = b"\n".join(self.text[max(0, found.at - _READ_AHEAD) : found.at].rsplit(b"\n", _NEAR)[-_NEAR:])
        return Scan(above.decode(errors="replace")).first(Rank.CLUE)

    def after_start(self, at: int) -> "Scan | None":
        """The test itself, if this place is in what was printed while it was being set up."""
        start = _rulebook().start(self.text) if self.text.count(b"\n", at) > 1 else None
        if not start or start.start() <= at or self.text.find(b"FAIL", at, start.start()) >= 0:
            return None
        return Scan(self.text[self.text.rfind(b"\n", 0, start.start()) + 1 :].decode())

    def below(self, at: int) -> str:
        """The next few lines of the paragraph."""
        paragraph = self.text[at : at + LONGEST_LINE].partition(b"\n\n")[0]
        return one_line(b" ".join(paragraph.split(b"\n", 4)[1:4]))

    def _first_by(self, rule: _Rule, before: int, tries: int) -> Finding | None:
        text, end = self.text, 0
        limit = before + _READ_AHEAD if rule.spans_lines else before
        for _ in range(min(tries, _MOST_READS) if rule.reader else tries):
            if (found := rule.search(text, end, limit)) is None:
                break
            at = found.start()
            if (start := text.rfind(b"\n", 0, at) + 1) >= before:
                break
            if (end := text.find(b"\n", at + 1)) < 0:
                end = len(text)
            if not self._is_quotation(start, at, end) and (line := self._line(rule, start, at)):
                return Finding(line, self._category_of(line, rule), start, rule.written)
        return None

    def _category_of(self, line: str, found_by: _Rule) -> Category | None:
        own = found_by.written.category
        if found_by is self._fitting.first_with_category or found_by.rank is Rank.ROOT:
            return own
        if self._fitting.first_with_category is None and found_by.reader is None:
            return None
        other = _fitting_line(line).first_with_category
        return other.written.category if other and (not own or other.place < found_by.place) else own

    def _is_quotation(self, start: int, at: int, end: int) -> bool:
        text = self.text
        begin = max(start, at - LONGEST_LINE)
        if _rulebook().is_innocent(text[begin : min(end, at + LONGEST_LINE)], at - begin):
            return True
        # Compilers underline the source that they quote; Python puts it below the file's name.
        return _CARET.match(text, end) is not None or (
            text.startswith(b"    ", start)
            and text.startswith(b'  File "', text.rfind(b"\n", 0, start - 1) + 1)
        )

    def _line(self, rule: _Rule, start: int, at: int) -> str | None:
        """None if the line turns out not to be one for this rule."""
        text = self.text
        if rule.reader:
            start = max(start, at - LONGEST_LINE)
            if (read := rule.reader.match(text[start : start + _READ_AHEAD])) is None:
                return None
            groups = [one_line(group) if group else "" for group in read.groups()]
            said = rule.written.say.format(*groups) if rule.written.say else " ".join(groups)
            return " ".join(said.split())
        if at - start > _LEAD_IN:
            start = text.find(b" ", at - _LEAD_IN, at) + 1 or at - _LEAD_IN
        line = line_at(text, start)
        category = rule.written.category
        if rule.rank is Rank.ROOT and _rulebook().mentions(line.encode()):
            return None
        if category is Category.WRONG_VALUES:
            return None if _agrees(line) else line
        if rule.is_outcome or (
            category not in UNSPECIFIC and _OF_DRIVER not in line and _OF_VERIFIER not in line
        ):
            return line
        return None if (self._fitting.any_outcome and is_outcome(line)) or BARE.fullmatch(line) else line


@lru_cache(1 << 7)  # an upload's failures mostly share a few lines
def _fitting_line(line: str) -> _Fitting:
    return _rulebook().fitting(line.encode(errors="replace"))


def _agrees(line: str) -> bool:
    return len(line) < _SHORT_LINE and not _COMPLAINT.search(line) and bool(_AGREEING.fullmatch(line))


def _is_doubtful(line: bytes) -> bool:
    return bool(_rulebook().doubts(line)) and not _rulebook().is_innocent(line, len(line))


def is_outcome(line: str) -> bool:
    return _fitting_line(line).any_outcome


def is_title(line: str) -> bool:
    return bool(_rulebook().titles(line.encode(errors="replace")))


def category_of(line: str) -> Category | None:
    rule = _fitting_line(line).first_with_category
    return rule.written.category if rule else None


def line_at(text: bytes, start: int) -> str:
    """With the next lines, if it only announces them."""
    first, _, rest = text[start : start + LONGEST_LINE].partition(b"\n")
    line = one_line(first)
    if not line or line[-1] == ":" or (" " not in line and _PLACE.fullmatch(line)):
        sequel = rest.lstrip().partition(b"\n\n")[0].split(b"\n", 4)[: 1 if line.endswith("Error:") else 4]
        return one_line(b" ".join([first, *sequel]))
    return line


def one_line(text: bytes) -> str:
    line = text[:LONGEST_LINE].translate(_CONTROLS).decode(errors="replace")
    return line.strip() if line.isascii() and "  " not in line else " ".join(line.split())
