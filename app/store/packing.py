"""Values to bytes and back."""

from array import array
from typing import Any

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray
from pyroaring import BitMap

from app.hardware.dtypes import Typing

Numbers = NDArray[np.uint32]
Typings = dict[Typing, BitMap]
PackedTypings = list[tuple[int, int, bytes]]


def compress(content: bytes) -> bytes:
    return zstandard.compress(content, level=1)


def pack(value: object) -> bytes:
    return compress(msgspec.msgpack.encode(value))


def unpack(packed: bytes, kind: Any) -> Any:
    return msgspec.msgpack.decode(zstandard.decompress(packed), type=kind)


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


def pack_typings(typings: Typings) -> PackedTypings:
    return [(*typing, pack_bitmap(tests)) for typing, tests in sorted(typings.items()) if tests]


def unpack_typings(packed: PackedTypings) -> Typings:
    return {Typing(mask, width): BitMap.deserialize(tests) for mask, width, tests in packed}


def joined(*several: Typings) -> Typings:
    together: Typings = {}
    for typings in several:
        for typing, tests in typings.items():
            together[typing] = together[typing] | tests if typing in together else tests
    return together
