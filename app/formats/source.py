"""A result file as text, a piece at a time, so that its size does not set the memory used."""

import json
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from app.errors import BadInput, TooLarge

CHUNK = 2**17  # characters; small enough to stay in the processor's cache
MAX_LINE = 2**22
LARGE_FILE = 2**25  # bytes; checked for a refusal before its results fill the memory


def too_many_results(limit: int) -> TooLarge:
    return TooLarge(f"The file holds more than {limit:,} results: upload it in shards.")


class Source:
    def __init__(self, path: Path, max_results: int) -> None:
        self.path = path
        self.max_results = max_results
        with path.open("rb") as file:
            self.first_bytes = file.read(CHUNK)
        self.encoding: str = json.detect_encoding(self.first_bytes)
        self.size = path.stat().st_size
        self.head = next(self.chunks(), "")

    def chunks(self) -> Iterator[str]:
        try:
            with self.path.open(encoding=self.encoding, errors="replace") as file:
                yield from iter(partial(file.read, CHUNK), "")
        except (LookupError, UnicodeError) as error:
            raise BadInput(f"The file cannot be read in the encoding {self.encoding}.") from error

    def blocks(self) -> Iterator[str]:
        """Whole lines, each with its line break in front. Only a line past MAX_LINE is split."""
        rest = "\n"
        for chunk in self.chunks():
            rest += chunk
            end = rest.rfind("\n")
            if end <= 0:
                end = len(rest) if len(rest) > MAX_LINE else 0
            if end:
                yield rest[:end]
                rest = rest[end:]
        yield rest

    def check_count(self, marker: bytes, spare: int = 0) -> None:
        """Refuse a large file that has too many of the marker that each result has."""
        if self.size >= LARGE_FILE and self.count(marker) > self.max_results + spare:
            raise too_many_results(self.max_results)

    def count(self, marker: bytes) -> int:
        with self.path.open("rb") as file:
            return sum(data.count(marker) for data in iter(partial(file.read, 2**20), b""))

    def check_end(self, language: str, ending: re.Pattern[bytes]) -> None:
        """Refuse a large file that does not end as it must."""
        if self.size >= LARGE_FILE and self.encoding.startswith("utf-8"):
            with self.path.open("rb") as file:
                file.seek(-CHUNK, os.SEEK_END)
                if not ending.search(tail := file.read()) and not tail.isspace():
                    raise self.cut_off(language)

    def cut_off(self, language: str) -> BadInput:
        return BadInput(f"The {language} is cut off at {self.position(self.size)}.")

    def position(self, characters: int) -> str:
        """Reads the file again, so that a good one does not pay for counting lines."""
        line, column = 1, 1
        for chunk in self.chunks():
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
