"""Values to bytes and back."""

from array import array
from collections import defaultdict
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap

from app.domain.dtypes import TypeTag
from app.zstd import zstd

Numbers = NDArray[np.uint32]
TypeTags = dict[TypeTag, BitMap]
PackedTypeTags = list[tuple[int, int, bytes]]


def compress(content: bytes) -> bytes:
    return zstd.compress(content, level=1)


def pack(value: object) -> bytes:
    return compress(msgspec.msgpack.encode(value))


def unpack(packed: bytes, kind: Any) -> Any:
    return msgspec.msgpack.decode(zstd.decompress(packed), type=kind)


def to_planes(values: NDArray[Any]) -> bytes:
    """Numbers of four bytes, with like bytes side by side: the high ones repeat, and the low ones do not."""
    return values.astype(values.dtype.newbyteorder("<")).view(np.uint8).reshape(-1, 4).T.tobytes()


def from_planes(planes: bytes, dtype: str) -> NDArray[Any]:
    values = np.empty(len(planes), np.uint8)
    for place, plane in enumerate(np.frombuffer(planes, np.uint8).reshape(4, -1)):
        values[place::4] = plane  # four times as fast as a transposed copy
    return values.view(dtype)


def bitmap_of(numbers: Numbers) -> BitMap:
    # pyroaring copies an array in one call, but would iterate over a NumPy one.
    return BitMap(array("I", numbers.tobytes()))


def numbers_of(tests: BitMap) -> Numbers:
    return np.frombuffer(tests.to_array(), np.uint32)


def union(bitmaps: Any) -> BitMap:
    return BitMap.union(BitMap(), *bitmaps)


def pack_bitmap(tests: BitMap) -> bytes:
    tests.run_optimize()
    return tests.serialize()


def pack_type_tags(type_tags: TypeTags) -> PackedTypeTags:
    return [(*type_tag, pack_bitmap(tests)) for type_tag, tests in sorted(type_tags.items()) if tests]


def unpack_type_tags(packed: PackedTypeTags) -> TypeTags:
    return {TypeTag(mask, width): BitMap.deserialize(tests) for mask, width, tests in packed}


def joined(*several: TypeTags) -> TypeTags:
    pieces = defaultdict(list)
    for type_tags in several:
        for type_tag, tests in type_tags.items():
            pieces[type_tag].append(tests)
    return {type_tag: union(own) if own[1:] else own[0] for type_tag, own in pieces.items()}
