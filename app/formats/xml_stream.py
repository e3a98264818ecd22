"""Walks an XML file of any size in bounded memory, one record at a time."""

import re
from collections.abc import Iterator
from xml.parsers import expat

import msgspec

from app.errors import BadInput, TooLarge
from app.formats import xml_text
from app.formats.logs import condense
from app.formats.source import Source

MAX_DEPTH = 100
MAX_TAG_BYTES = 2**26
# Characters held for one record. Past the first, repeats of a child (a failure per element) are dropped.
REPEATS_WEIGHT, MAX_WEIGHT = 2**23, 2**26

_ROOT = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*>)*+<([\w:.-]+)[\s/>]", re.DOTALL)

_CUT_OFF = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


class Element(msgspec.Struct, gc=False):
    """Those among `children` have no `parent`, so there are no cycles for the collector to find."""

    tag: str
    attributes: dict[str, str]
    parent: "Element | None"
    depth: int
    first_piece: int
    children: list["Element"] = []
    text: str = ""
    weight: int = 0

    def find_all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def text_of(self, tag: str) -> str:
        return next((child.text for child in self.children if child.tag == tag), "")


class Rows(msgspec.Struct, gc=False):
    """Neighbouring elements of one tag, by their attributes. Most have no children, and cost less so."""

    parent: Element | None
    attributes: list[dict[str, str]] = []
    children: dict[int, list[Element]] = {}  # by place in `attributes`


def root_tag(source: Source) -> str:
    if root := _ROOT.match(source.head):
        return root[1]
    # An unusual or broken start: the parser knows what is wrong with it.
    return next(record.tag for record in records(source, frozenset()) if isinstance(record, Element))


def records(source: Source, tags: frozenset[str], row_tag: str = "") -> Iterator[Element | Rows]:
    """The elements with these tags, and the root, each as it closes and with its other descendants."""
    walker = _Walker(tags, row_tag)
    try:
        for chunk in xml_text.chunks(source):
            walker.feed(chunk)
            yield from walker.closed
            walker.closed.clear()
        walker.parse(final=True)
        yield from walker.closed
    except expat.ExpatError as error:
        if error.code in _CUT_OFF:
            raise source.cut_off("XML") from None
        place = f"line {error.lineno}, column {error.offset + 1}"
        raise BadInput(f"The XML is malformed at {place}: {expat.ErrorString(error.code)}.") from None
    finally:
        del walker.parser  # its handlers refer back to the walker, and its buffer can be large


class _Walker:
    def __init__(self, tags: frozenset[str], row_tag: str) -> None:
        self.tags, self.row_tag = tags, row_tag
        self.closed: list[Element | Rows] = []
        self.row: dict[str, str] | None = None  # open, and childless so far
        self.rows = Rows(None)
        self.open = self.document = Element("", {}, None, 0, 0)
        self.pieces: list[str] = []
        self.has_hidden = False
        self.waiting = bytearray()
        self.fed = self.unfinished = 0
        self.parser = expat.ParserCreate("utf-8", intern=None)
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self.pieces.append
        self.parser.StartDoctypeDeclHandler = self._doctype

    def feed(self, chunk: str) -> None:
        data, has_hidden = xml_text.hide_controls(chunk)
        self.waiting += data
        self.has_hidden |= has_hidden
        # expat scans an unfinished tag anew with each feed, so a long one is fed in large steps.
        if len(self.waiting) >= min(self.unfinished, 2**20):
            self.parse(final=False)

    def parse(self, final: bool) -> None:
        self.parser.Parse(self.waiting, final)
        self.fed += len(self.waiting)
        self.waiting.clear()
        self.unfinished = self.fed - self.parser.CurrentByteIndex
        if self.unfinished > MAX_TAG_BYTES and not final:
            line = self.parser.CurrentLineNumber
            raise TooLarge(f"The XML tag at line {line} is longer than {MAX_TAG_BYTES:,} bytes.")
        first = self.open.first_piece
        if self.rows.parent is self.open:
            del self.pieces[first:]  # the white space between them
        self.rows = Rows(None)
        if len(self.pieces) > first + 64:
            self.pieces[first:] = [condense("".join(self.pieces[first:]))]

    def _doctype(self, name: str, system: str | None, public: str | None, has_definitions: int) -> None:
        if has_definitions:
            raise BadInput("The XML defines entities or other things in a DOCTYPE, which is not allowed.")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if self.has_hidden:
            attributes = {key: xml_text.restore(value) for key, value in attributes.items()}
        if self.row is not None:
            self._push(self.row_tag, self.row)
            self.row = None
        if tag == self.row_tag:
            self.row = attributes
        else:
            self._push(tag, attributes)

    def _push(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self.open
        if parent.depth >= MAX_DEPTH:
            line = self.parser.CurrentLineNumber
            raise BadInput(f"The XML is nested more than {MAX_DEPTH} deep at line {line}.")
        self.open = Element(tag, attributes, parent, parent.depth + 1, len(self.pieces))

    def _end(self, tag: str) -> None:
        if self.row is not None:
            rows = self.rows if self.rows.parent is self.open else self._new_rows()
            rows.attributes.append(self.row)
            self.row = None
        elif tag == self.row_tag:
            self._close_row()
        else:
            self._close()

    def _new_rows(self) -> Rows:
        self.rows = Rows(self.open)
        self.closed.append(self.rows)
        return self.rows

    def _close_row(self) -> None:
        element = self.open
        self.open = element.parent or self.document
        del self.pieces[element.first_piece :]
        rows = self.rows if self.rows.parent is self.open else self._new_rows()
        rows.children[len(rows.attributes)] = element.children
        rows.attributes.append(element.attributes)

    def _close(self) -> None:
        element, tag = self.open, self.open.tag
        self.open = parent = element.parent or self.document
        if tag in self.tags or parent is self.document:
            self.closed.append(element)
            del self.pieces[parent.first_piece :]
            return
        text = condense("".join(self.pieces[element.first_piece :]))
        del self.pieces[element.first_piece :]
        if parent.weight > REPEATS_WEIGHT and parent.children[-1].tag == tag:
            return
        attributes = {key: condense(value) for key, value in element.attributes.items()}
        parent.weight += element.weight + 400 + len(text) + sum(map(len, attributes.values()))
        if parent.weight > MAX_WEIGHT:
            line = self.parser.CurrentLineNumber
            raise TooLarge(f"The XML element <{parent.tag[:40]}> around line {line} has too many children.")
        text = xml_text.restore(text) if self.has_hidden else text
        parent.children.append(Element(tag, attributes, None, element.depth, 0, element.children, text))
