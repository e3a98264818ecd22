"""Keeps a page small whatever the data: a list stops early once it has used up its bytes."""

from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")

ROWS = 50
COLUMNS = 24
LIST_KB = 120
# Lists stop here, which leaves room for the rest of the page.
ALL_LISTS_BYTES = 230_000
PAGE_BYTES = 295_000


class Fitted(Generic[T]):
    """The items that fit. After the loop, it says how many were shown and whether any were not."""

    def __init__(self, written: bytearray, items: Iterable[T], kb: int) -> None:
        self._written, self._items, self._kb = written, items, kb
        self.shown, self.cut = 0, False
        self.last: T | None = None

    def __iter__(self) -> Iterator[T]:
        stop_at = min(len(self._written) + self._kb * 1000, ALL_LISTS_BYTES)
        for item in self._items:
            if len(self._written) > stop_at:
                self.cut = True
                return
            self.shown, self.last = self.shown + 1, item
            yield item


class Budget:
    def __init__(self) -> None:
        self._written = bytearray()

    def fit(self, items: Iterable[T], kb: int = LIST_KB) -> Fitted[T]:
        """For a loop in a template or an include. Jinja holds a macro's output back, so it is not counted."""
        return Fitted(self._written, items, kb)

    def write(self, chunks: Iterable[str]) -> bytes:
        written = self._written
        for chunk in chunks:
            encoded = chunk.encode("utf-8", "replace")
            if len(written) + len(encoded) > PAGE_BYTES:
                return bytes(written) + b"<p>The rest is too large to show. The API has all of it.</p>"
            written += encoded
        return bytes(written)
