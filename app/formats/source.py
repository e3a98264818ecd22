"""A result file as text, a piece at a time, so that its size does not set the memory used."""

import json
import os
import re
from codecs import getincrementaldecoder
from collections.abc import Iterator
from functools import cached_property, partial
from io import IncrementalNewlineDecoder
from pathlib import Path

from app.errors import BadInput
from app.formats.cases import CUT
from app.formats.refusals import CutOff, Damaged, too_many_results

CHUNK = 2**17  # bytes; small enough to stay in the processor's cache
MAX_LINE = 2**22
LARGE_FILE = 2**25  # bytes; checked for a refusal before its results fill the memory
# So many NULs in a row are a hole, as a host leaves when it goes down before its disk has a file's blocks.
HOLE = 64
# Where a file was being appended to, a hole may be shorter. So few NULs may also be what a test printed.
FEW_NULS = "\0" * 8


class Source:
    def __init__(self, path: Path, max_results: int) -> None:
        self.path = path
        self.max_results = max_results
        with path.open("rb") as file:
            self.first_bytes = file.read(CHUNK)
        # A hole at the start would pass for UTF-32.
        self.encoding: str = (
            "utf-8" if self.first_bytes[:4] == bytes(4) else json.detect_encoding(self.first_bytes)
        )
        self.size = path.stat().st_size
        self.has_hole = False  # among the blocks read so far
        self.has_few_nuls = False
        self._nuls = "\0" * HOLE

    @cached_property
    def head(self) -> str:
        return next(self._pieces(), "")

    def _pieces(self) -> Iterator[str]:
        try:
            "".encode(self.encoding)  # XML may name a codec that is not for text
            # Three times as fast as a file opened as text.
            decoder = IncrementalNewlineDecoder(getincrementaldecoder(self.encoding)("replace"), True)
            with self.path.open("rb", buffering=0) as file:
                yield from filter(None, map(decoder.decode, iter(partial(file.read, CHUNK), b"")))
            yield from filter(None, [decoder.decode(b"", final=True)])
        except (LookupError, UnicodeError) as error:
            raise BadInput(f"The file cannot be read in the encoding {self.encoding}.") from error

    def chunks(self) -> Iterator[str]:
        """The text of a document. A hole could join one test's name to another's status, and is refused."""
        last = ""
        for chunk in self._pieces():
            if "\0" in chunk:
                if self._nuls in last + chunk:
                    raise self.hole()
                self.has_few_nuls |= FEW_NULS in last + chunk
            last = chunk[-HOLE:]
            yield chunk

    def blocks(self, hole: int = HOLE) -> Iterator[str]:
        """Whole lines, each with its line break in front. CUT stands for a line that has a hole."""
        nuls = self._nuls = "\0" * hole
        for block in self._blocks():
            if "\0" in block:
                self.has_few_nuls |= FEW_NULS in block
                self.has_hole |= nuls in block
                block = "\n".join([CUT if nuls in line else line for line in block.split("\n")])
            yield block

    def _blocks(self) -> Iterator[str]:
        """Only a line past MAX_LINE is split."""
        rest = "\n"
        for chunk in self._pieces():
            rest += chunk
            end = rest.rfind("\n")
            if end <= 0:
                end = len(rest) if len(rest) > MAX_LINE else 0
            if end:
                yield rest[:end]
                rest = rest[end:]
        yield rest

    def check_count(self, *markers: bytes, spare: int = 0) -> None:
        """Refuse a large file that has too many of the marker that each result has."""
        if self.size < LARGE_FILE:
            return
        # Counting only makes the refusal quicker, so a file that looks far from the limit is spared it.
        expected = sum(map(self.first_bytes.count, markers)) * self.size / len(self.first_bytes)
        if expected > self.max_results / 2 and self.count(*markers) > self.max_results + spare:
            raise too_many_results(self.max_results)

    def count(self, *markers: bytes) -> int:
        with self.path.open("rb") as file:
            return sum(sum(map(data.count, markers)) for data in iter(partial(file.read, 2**20), b""))

    def check_end(self, language: str, ending: re.Pattern[bytes]) -> None:
        """Refuse a large file that does not end as it must."""
        if self.size >= LARGE_FILE and self.encoding.startswith("utf-8"):
            with self.path.open("rb") as file:
                file.seek(-CHUNK, os.SEEK_END)
                if not ending.search(tail := file.read()) and not tail.isspace():
                    raise self.hole() if tail.endswith(bytes(HOLE)) else self.cut_off(language)

    def cut_off(self, language: str) -> CutOff:
        return CutOff(f"The {language} is cut off at {self.position(self.size)}.")

    def hole(self, nuls: str = "") -> Damaged:
        line, last, nuls = 1, "", nuls or self._nuls
        for chunk in self._pieces():
            if (at := (last + chunk).find(nuls)) >= 0:
                line += chunk.count("\n", 0, max(at - len(last), 0))
                break
            line, last = line + chunk.count("\n"), chunk[-len(nuls) :]
        return Damaged(f"The file has a block of NUL bytes in line {line}, as a host leaves when it crashes.")

    def position(self, characters: int) -> str:
        """Reads the file again, so that a good one does not pay for counting lines."""
        line, column = 1, 1
        for chunk in self._pieces():
            text = chunk[:characters]
            line += text.count("\n")
            column = len(text) - text.rfind("\n") if "\n" in text else column + len(text)
            if not (characters := characters - len(text)):
                break
        return f"line {line}, column {column}"


def split_at(pattern: re.Pattern[str], block: str) -> Iterator[tuple[str, re.Match[str] | None]]:
    """Each match with the text before it, then the remaining text with None."""
    start = 0
    for match in pattern.finditer(block):
        yield block[start : match.start()], match
        start = match.end()
    yield block[start:], None
