"""What each operation is given and what it must write, worked out on the host."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

ITEMS = 256
GROUP_SIZE = 64


@dataclass(frozen=True)
class Problem:
    a: Array
    b: Array
    places: Array
    expected: Array


def problem(operation: str, dtype: np.dtype[Any], width: int, sub_group_size: int) -> Problem:
    random = np.random.default_rng([dtype.num, width, *operation.encode()])
    count = ITEMS * width
    terms = {"add": 2, "reduce": GROUP_SIZE}.get(operation, 1)
    a, b = (_values(random, dtype, count, terms) for _ in range(2))
    places = random.permutation(count).astype(np.uint32)
    members = a.reshape(-1, sub_group_size, width)
    expected: Array
    match operation:
        case "global" | "local":
            expected = np.append(a.reshape(ITEMS, width).T, b.reshape(width, ITEMS).T)
        case "gather":
            expected = a[places]
        case "scatter":
            expected = a[places.argsort()]
        case "add":
            expected = a + b
        case "load":
            expected = a.reshape(-1, width, sub_group_size).swapaxes(1, 2)
        case "store":
            expected = members.swapaxes(1, 2)
        case "shuffle":
            expected = members[:, (5 * np.arange(sub_group_size) + 3) % sub_group_size]
        case "reduce":
            expected = members.sum(axis=1, dtype=dtype, keepdims=True).repeat(sub_group_size, axis=1)
    return Problem(a, b, places, expected.ravel())


def _values(random: np.random.Generator, dtype: np.dtype[Any], count: int, terms: int) -> Array:
    """Values that use as many of the type's bits as they can, if `terms` of them must have one exact sum."""
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        return random.integers(limits.min // terms, limits.max // terms, count, dtype, endpoint=True)
    if terms > 2:  # Whole numbers add up to the same in any order.
        limit = 2 ** (np.finfo(dtype).nmant + 1) // terms
        return random.integers(-limit, limit, count).astype(dtype)
    signs: Array = random.choice([-1, 1], count)
    return (signs * np.exp2(random.uniform(0, 6, count))).astype(dtype)
