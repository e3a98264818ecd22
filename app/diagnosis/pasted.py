"""What text that was copied from a terminal or a CI log means: an error, or the name of a test."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice

from app.diagnosis.cleaning import in_place, plain
from app.diagnosis.failures import MAX_SIGNATURE, NO_MESSAGE, diagnose, says_nothing
from app.diagnosis.log_lines import is_of_lit
from app.domain.status import Status

_FEWEST_WORDS = 3
_LONGEST_GAP = 16  # words, as of a path or of the parts of a check that a signature leaves out
_MOST_LINES = 40
_LONGEST_LINE = 2000
_FEWEST_IN_A_ROW = 8  # words. Different errors of one runtime begin with the same four or five
_MOST_GUESSED_NAMES = 5  # each costs a search of all names
# A size that is printed in another unit is only another number.
_UNITS = frozenset({"b", "bytes", "kb", "kib", "mb", "mib", "gb", "gib", "tb", "tib"})
_ERROR_NAME = re.compile(r"\b(?:[A-Z\d]+(?:_[A-Z\d]+){2,}|[a-z]+Error(?:[A-Z][a-z]+)+)\b")
_WORD = re.compile(r"\b[A-Za-z_]\w*")
_CUT_WORD = re.compile(r"\b[A-Za-z]{1,40}\.{3}$", re.MULTILINE)  # as pytest ends a line of its summary
_MASKED = re.compile(r"<(?:path|test|operator|option|T)>|\bN\b")
# A browser's search box turns line ends into spaces. These show where they were.
_LOST_LINE_END = re.compile(
    r" (?=# [|.`]|# (?:executed|error|note|RUN)\b|E   |\^ |<stdin>:\d)|(?<=found in input) |(?<=match here) "
)

_PRINTED_NAMES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"TEST '(.+?)' (?:FAILED|RESULTS)",  # lit
        r"\b[A-Z]{4,11}: (\S.*?) \(\d+ of \d+",
        r"([^\s'\"`]+\.py::[\w:]+(?:\[.*?\](?=['\"`]?(?: |$)))?)",  # pytest
        r"(?:FAIL|ERROR|DISABLED)\b.*? (\w+) \((?:__main__\.)?([\w.]+?)(?:\.\1)?\)",  # unittest
        r"^(\w+) \((?:__main__\.)?([\w.]+?)(?:\.\1)?\)",
        r"\[ +(?:FAILED|RUN|OK|SKIPPED) +\] ([^\s,]+\.[^\s,]+)",  # GoogleTest
        r"Test +#\d+: (.+?) ?\.{3}",  # CTest
        r"^\s*\d+ - (.+?) \([A-Z][\w ]+\)",
        r"Start +\d+: (.+)",
        r"\b((?:dEQP|KHR|GTF)-[\w.#-]*\w)",
        r"^test (\S+) \.\.\. ",  # Cargo
        r"(?:^|Test )([\w-]+[@/][^\n,]+?)(?:,|: )(?i:fail|crash|timeout|flake|warn|pass|skip)\b",  # piglit
        # FileCheck words every miss alike, so that only the file tells which is meant.
        r"(?<!\S)(\S+):\d+:\d+: error: [\w-]+: (?:expected string|excluded string|is not on|is on the)",
        r"^\s*(?:[A-Z]{4,11}: )?((?:\S+ :: )+\S+|[^\s,]+)(?:,\w+(?:,[\d.]+)?)?\s*\Z",  # alone, or in a list
    )
]
_CATCH2_HEADING = re.compile(r"(?:-{20,}\n)?(\S.*(?=\n)(?:\n +\S.*){0,6})(?:\n-{20}|\s*\Z)")
_QUOTED = re.compile(r"""(['"`])\^?(.+?)\$?\1""")
_FLAG_OR_PLACE = re.compile(r"^--?[\w-]+=|(?:(?::\d+){1,2}|#L\d+)?[.,:;]?$")
_LIKE_A_NAME = re.compile(r"\w(?:[./_\[]|::| - )\w")
_SEPARATORS = re.compile(r"(?:\.py)?(?: ?:: ?|[./\\@])+")


class PastedError:
    def __init__(self, text: str) -> None:
        text = text if "\n" in text else _LOST_LINE_END.sub("\n", text)
        text = _CUT_WORD.sub("", plain(text) if is_of_lit(text) else in_place(text))
        whole = diagnose(Status.FAIL, text, "", "")
        if whole.message.startswith(NO_MESSAGE):  # those are not the text's words
            whole = whole._replace(message="", signature="")
        self.line = whole.message if len(_words(whole.message)) >= _FEWEST_WORDS else None
        # Whoever pasted several lines may have meant another than the one that tells most.
        lines = [line for line in text.split("\n") if len(_words(line)) >= _FEWEST_WORDS][:_MOST_LINES]
        signatures = {whole.signature, *(diagnose(Status.FAIL, line, "", "").signature for line in lines)}
        self._signatures = {one for one in signatures if not says_nothing(one)}
        self._signature = whole.signature
        self._error_names = set(_ERROR_NAME.findall(text))
        self._phrase, self._words = _unmasked_words(whole.signature), _words(text)

    @property
    def has_words(self) -> bool:
        return len(self._words) > 1

    @property
    def has_phrase(self) -> bool:
        """Fewer words would be in too many lines."""
        return len(self._phrase) >= _FEWEST_WORDS

    def meant(self, signatures: Sequence[str]) -> list[str]:
        """Those that it has, or is a part of. If it has none, also those whose words it holds."""
        same = [signature for signature in signatures if signature in self._signatures]
        phrase, vocabulary = f" {' '.join(self._phrase)} ", set(self._words)
        longer, within = [], []
        for signature in signatures:
            words = _unmasked_words(signature)
            if self.has_phrase and phrase in f" {' '.join(words)} ":
                longer.append(signature)
            words = words[:-1] if len(signature) >= MAX_SIGNATURE else words  # the last may be cut
            may_hold = not same and len(words) >= _FEWEST_WORDS and vocabulary >= set(words)
            if may_hold and _holds(self._words, words):
                within.append(signature)
        return list(dict.fromkeys([*same, *sorted(within, key=len, reverse=True), *longer]))

    def worded_the_same(self, signatures: Sequence[str]) -> list[str]:
        """However short, as `assert 1 == 2` is; failing that, with other quotes or signs."""
        same = [signature for signature in signatures if signature == self._signature]
        return same or [one for one in signatures if self._phrase and _unmasked_words(one) == self._phrase]

    def is_in(self, log: str) -> bool:
        """Whether one line of it has the error's words, in their order."""
        if not all(map(log.lower().__contains__, self._phrase)):
            return False
        lines = (line for line in plain(log).lower().split("\n") if all(map(line.__contains__, self._phrase)))
        return any(_holds(_words(line[:_LONGEST_LINE]), self._phrase) for line in islice(lines, _MOST_LINES))

    def alike(self, signatures: Sequence[str]) -> list[str]:
        """As a last resort, those that name its error code, or share half of their words in a row."""
        matcher, vocabulary = SequenceMatcher(None, [], self._words, autojunk=False), set(self._words)
        shares = {}
        for signature in signatures:
            words = _unmasked_words(signature)
            fewest = max(_FEWEST_IN_A_ROW, min(len(words), len(self._words)) / 2)
            if sum(word in vocabulary for word in words) >= fewest:
                matcher.set_seq1(words)
                if (in_a_row := matcher.find_longest_match().size) >= fewest:
                    shares[signature] = in_a_row
            if any(name in signature for name in self._error_names):
                shares.setdefault(signature, 0)
        return sorted(shares, key=lambda signature: -shares[signature])


def _holds(text: list[str], words: list[str]) -> bool:
    places = {place for place, word in enumerate(text) if word == words[0]}
    for word in words[1:]:
        near = {place + step for place in places for step in range(1, _LONGEST_GAP)}
        places = {place for place in near if text[place : place + 1] == [word]}
    return bool(places)


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word not in _UNITS]


def _unmasked_words(signature: str) -> list[str]:
    return _words(_MASKED.sub(" ", signature))


def printed_names(text: str) -> Iterator[list[str]]:
    """The test that a runner's line names, as the parts of its name: formats join those in other ways."""
    text = plain(text)
    for pattern in _PRINTED_NAMES:
        if found := pattern.search(text):
            yield name_parts(".".join(reversed(found.groups())))
    if heading := _CATCH2_HEADING.match(text):  # only some of its formats have the sections in the name
        lines = [line.strip() for line in heading[1].split("\n")]
        yield from (name_parts("/".join(lines)), name_parts(lines[0]))


def guessed_names(text: str) -> Iterator[list[str]]:
    """For text of no known form, such as a command or a link: what it quotes, its lines and its words."""
    text = plain(text)
    pieces = [*(found[2] for found in _QUOTED.finditer(text)), *text.split("\n"), *text.split()]
    bare = dict.fromkeys(_FLAG_OR_PLACE.sub("", piece.strip()) for piece in pieces)
    return map(name_parts, [*filter(_LIKE_A_NAME.search, bare)][:_MOST_GUESSED_NAMES])


def name_parts(name: str) -> list[str]:
    return [part for part in _SEPARATORS.split(name.strip().casefold()) if part]
