"""Data types and vector width, read from a test's name. No type is better than a wrong one."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from string import ascii_letters, digits
from typing import Annotated

import msgspec

from app.diagnosis.hlsl_types import type_tag_of_hlsl
from app.diagnosis.type_phrases import Mention, Weight, mentions_in
from app.diagnosis.type_words import Dialect, type_tag_of_word
from app.domain.dtypes import MAX_WIDTH, UNTYPED, DType, TypeTag
from app.domain.patterns import compile_pattern

_WORD = ascii_letters + digits
# Words in different segments say nothing about each other. `<` joins, for complex<float>.
_SEGMENT_ENDS = "./\\@:,;[]()>=|"
_SEGMENTS = bytes(
    byte if chr(byte) in _WORD else ord("." if chr(byte) in _SEGMENT_ENDS else " ") for byte in range(256)
)
_READ_AT_EACH_END = 500
# Few types end in three digits. With all other such numbers made alike, most segments are in the cache.
_SERIAL_NUMBER = re.compile(r"[0-9][0-9][0-9]+\b(?<!\D128)(?<!loat16\d)(?<!loat1616)")

_GLSL_SUITE = re.compile(r"dEQP-|KHR-|GTF-|spec[@/]|shaders[@/]|glsl")
_OPENCL_SUITE = re.compile(r"\.cl\b|program@|\.program_test|vload|vstore|fpmath_|intmath_")
_CASE_LANES = re.compile(r"/(2|3|4|8|16)\Z")
# Triton's input_precision, before the types of the inputs and the result, of which one must be float32.
_PRECISION = re.compile(r"\b(tf32|bf16(?=x[36]))(?:x[36])?(?=-(?:((?:\w+-)?float32)|b?float\d|u?int\d))")
# Lanes that stand apart from their type: vec<half, 8>, and the parameters [f16-x8] or [f16-lanes=8].
_LANES_APART = re.compile(
    r"(?i)(?:(?<![a-z])(?:vec(?:tor)?|simd|marray)(?:_t|_type)?<[\w: ]+, ?(?=\d+[ul]*[,>])"
    r"|(?<=\d)-x|\b(?:lanes|vec(?:tor)?_?(?:width|size))=)(2|3|4|8|16|32)[ul]*\b"
)
_STORAGE_BITS = re.compile(r"(?:8|16|64)_?bit")


class TypePattern(msgspec.Struct, forbid_unknown_fields=True):
    """Names in which `pattern` is found have these types; with none, they have no type."""

    pattern: str
    dtypes: list[DType]
    width: Annotated[int, msgspec.Meta(ge=1, le=MAX_WIDTH)] | None = None


def name_reader(patterns: Sequence[TypePattern], built_in: bool) -> Callable[[str], TypeTag]:
    """A suite's rules: the first of its patterns that is found, else the built-in rules if they are on."""
    if built_in and not patterns:
        return type_tag_of_name
    rules = [(compile_pattern(rule.pattern).search, TypeTag.of(rule.dtypes, rule.width)) for rule in patterns]

    def read(name: str) -> TypeTag:
        for search, type_tag in rules:
            if search(name):
                return type_tag
        return type_tag_of_name(name) if built_in else UNTYPED

    return read


def type_tag_of_name(name: str) -> TypeTag:
    if len(name) > 2 * _READ_AT_EACH_END:
        name = f"{name[:_READ_AT_EACH_END].rstrip(_WORD)}.{name[-_READ_AT_EACH_END:].lstrip(_WORD)}"
    if name.endswith((".test", ".hlsl")) and (in_hlsl := type_tag_of_hlsl(name)) is not None:
        return in_hlsl
    title, _, parameters = name.partition("[" if "[" in name else " - ")
    in_title = _mentions(title.replace("_half-", "_half,"))  # piglit's vload_half-float is no "half float"
    if "f32" in parameters or "bf16x" in parameters:
        parameters = _PRECISION.sub(lambda found: found[1] if found[2] else "", parameters)
    in_parameters = _mentions(parameters.replace("-", ",")) if parameters else ()
    if not in_title and not in_parameters:
        return UNTYPED

    file, _, case = name.rpartition(":")
    if "." in file and not file.endswith(":") and " " not in case and (in_case := _mentions(case)):
        return _type_tag_of_case(in_case, case)
    # In 16bit_storage tests, `float` and `int` name a family and not a size.
    is_plain_misleading = bool(in_parameters or ("bit" in title and _STORAGE_BITS.search(title)))
    type_tag = _combine(in_title, in_parameters, is_plain_misleading, _dialect_of(name))
    return _with_lanes(type_tag, _LANES_APART.findall(name) if parameters or "<" in name else [])


def _with_lanes(type_tag: TypeTag, lanes: list[str]) -> TypeTag:
    is_open = type_tag.mask and not type_tag.width
    return TypeTag(type_tag.mask, int(lanes[0])) if is_open and len(set(lanes)) == 1 else type_tag


def _mentions(text: str) -> tuple[Mention, ...]:
    segments = text.encode(errors="replace").translate(_SEGMENTS).decode()
    return sum(map(mentions_in, _SERIAL_NUMBER.sub("999", segments).split(".")), ())


def _type_tag_of_case(mentions: tuple[Mention, ...], case: str) -> TypeTag:
    """The case of `file.test:half/16` speaks for itself, whatever its file is called."""
    return _with_lanes(_combine((), mentions, False, Dialect.C), _CASE_LANES.findall(case))


def _dialect_of(name: str) -> Dialect:
    if "[" in name:
        return Dialect.PYTHON
    if _GLSL_SUITE.search(name):
        return Dialect.GLSL
    if _OPENCL_SUITE.search(name):
        return Dialect.OPENCL
    return Dialect.PYTHON if "test_" in name.rpartition("::")[2] else Dialect.C


@lru_cache(maxsize=1 << 12)
def _combine(
    in_title: tuple[Mention, ...], in_parameters: tuple[Mention, ...], drop_plain: bool, dialect: Dialect
) -> TypeTag:
    kept = [mention for mention in in_title if not (drop_plain and mention.weight is Weight.PLAIN)]
    mask = fallback = 0
    widths = set()
    for word, weight in (*kept, *in_parameters):
        type_tag = type_tag_of_word(word, dialect)
        widths.add(type_tag.width)
        if weight is Weight.FALLBACK:
            fallback |= type_tag.mask
        else:
            mask |= type_tag.mask
    widths.discard(0)
    mask = mask or fallback
    return TypeTag(mask, widths.pop() if len(widths) == 1 else 0) if mask else UNTYPED
