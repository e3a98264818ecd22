"""Walks an XML file of any size in bounded memory, one record at a time."""

import re
from collections.abc import Iterator
from xml.parsers import expat

import msgspec

from app.errors import BadInput, TooLarge
from app.formats.logs import condense
from app.formats.source import Source

MAX_DEPTH = 100
MAX_TAG_BYTES = 2**26
# Characters held for one record. Past the first, repeats of a child (a failure per element) are dropped.
REPEATS_WEIGHT, MAX_WEIGHT = 2**23, 2**26

_DECLARATION = re.compile(r"\A(\s*)<\?xml\s[^>]*\?>")
_ENCODING = re.compile(rb"""\s*<\?xml\s[^>]*encoding=["']([\w.-]+)""")
_ROOT = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*>)*+<([\w:.-]+)[\s/>]", re.DOTALL)

# XML forbids control characters, yet test output is full of them. They pass through the parser as
# the 32 noncharacters that Unicode reserves for such uses.
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
_HIDE = {code: chr(0xFDD0 + code) for code in _CONTROLS} | {0xFFFE: "\ufffd", 0xFFFF: "\ufffd"}
_RESTORE = {0xFDD0 + code: code for code in _CONTROLS}
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,8}));")
_CUT_OFF = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


class Element(msgspec.Struct, gc=False):
    """A record links to its parent, and any other element is linked from its parent: there are no cycles."""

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


def root_tag(source: Source) -> str:
    if root := _ROOT.match(source.head):
        return root[1]
    # An unusual or broken start: the parser knows what is wrong with it.
    record = next(records(source, frozenset()))
    return record.tag


def records(source: Source, tags: frozenset[str]) -> Iterator[Element]:
    """The elements with these tags, and the root, each as it closes and with its other descendants."""
    walker = _Walker(tags)
    try:
        for chunk in _chunks(source):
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


def _chunks(source: Source) -> Iterator[str]:
    """The text without its declaration, and never split inside a character reference."""
    if declared := _ENCODING.match(source.first_bytes):
        source.encoding = _codec(declared[1].decode())
    chunks = source.chunks()
    text = _DECLARATION.sub(r"\1", next(chunks, ""))
    for chunk in chunks:
        end = text.rfind("&", -12)
        yield text if end < 0 else text[:end]
        text = chunk if end < 0 else text[end:] + chunk
    yield text


def _codec(declared: str) -> str:
    # The declaration was legible as ASCII, so a claim of UTF-16 is left over from a conversion.
    if declared.lower().startswith("utf"):
        return "utf-8"
    try:
        b"<".decode(declared)
    except (LookupError, UnicodeError):
        raise BadInput(f"The XML declares the encoding {declared[:40]}, which is not known.") from None
    return declared


class _Walker:
    def __init__(self, tags: frozenset[str]) -> None:
        self.tags = tags
        self.closed: list[Element] = []
        self.open = self.document = Element("", {}, None, 0, 0)
        self.pieces: list[str] = []
        self.has_hidden = False
        self.waiting = bytearray()
        self.fed = self.unfinished = 0
        self.parser = expat.ParserCreate("utf-8")
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self.pieces.append
        self.parser.StartDoctypeDeclHandler = self._doctype

    def feed(self, chunk: str) -> None:
        self.waiting += self._hide_controls(chunk)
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
        if len(self.pieces) > first + 64:
            self.pieces[first:] = [condense("".join(self.pieces[first:]))]

    def _hide_controls(self, text: str) -> bytes:
        if "&#" in text:
            text = _REFERENCE.sub(self._hide_reference, text)
        data = text.encode(errors="replace")
        if (
            len(data.translate(None, _CONTROLS)) == len(data)
            and "\ufffe" not in text
            and "\uffff" not in text
        ):
            return data
        self.has_hidden = True
        return text.translate(_HIDE).encode(errors="replace")

    def _hide_reference(self, reference: re.Match[str]) -> str:
        code = int(reference[1], 16) if reference[1] else int(reference[2])
        if code in _HIDE:
            return chr(code)
        return "\ufffd" if 0xD800 <= code <= 0xDFFF or code > 0x10FFFF else reference[0]

    def _doctype(self, name: str, system: str | None, public: str | None, has_definitions: int) -> None:
        if has_definitions:
            raise BadInput("The XML defines entities or other things in a DOCTYPE, which is not allowed.")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if self.has_hidden:
            attributes = {key: _restore(value) for key, value in attributes.items()}
        parent = self.open
        if parent.depth >= MAX_DEPTH:
            line = self.parser.CurrentLineNumber
            raise BadInput(f"The XML is nested more than {MAX_DEPTH} deep at line {line}.")
        self.open = Element(tag, attributes, parent, parent.depth + 1, len(self.pieces))

    def _end(self, tag: str) -> None:
        element = self.open
        self.open = parent = element.parent or self.document
        if tag in self.tags or parent is self.document:
            self.closed.append(element)
            del self.pieces[parent.first_piece :]
            return
        element.parent = None
        text = condense("".join(self.pieces[element.first_piece :]))
        del self.pieces[element.first_piece :]
        element.text = _restore(text) if self.has_hidden else text
        if parent.weight > REPEATS_WEIGHT and parent.children[-1].tag == tag:
            return
        element.attributes = {key: condense(value) for key, value in element.attributes.items()}
        parent.weight += element.weight + 400 + len(text) + sum(map(len, element.attributes.values()))
        if parent.weight > MAX_WEIGHT:
            line = self.parser.CurrentLineNumber
            raise TooLarge(f"The XML element <{parent.tag[:40]}> around line {line} has too many children.")
        parent.children.append(element)


def _restore(text: str) -> str:
    return text if text.isascii() else text.translate(_RESTORE)
