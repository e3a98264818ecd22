"""Families whose names share words that need not begin them, as an operator's do in PyTorch's templates."""

import re
from collections import defaultdict
from os.path import commonprefix

from pyroaring import BitMap

from app.diagnosis.type_names import type_tag_of_name
from app.store.catalog import Catalog

# Fewer failures share some words by chance.
FEWEST_KIN = 3
# Of the tests that may be in a family, so many names are read.
MOST_READ = 2000

_WORD = re.compile(r"[^\W_]+")


def alike_in_words(catalog: Catalog, failing: BitMap) -> list[BitMap]:
    """Those that have a word in common, the most first."""
    having = defaultdict[str, BitMap](BitMap)
    for number in failing:
        for word in _WORD.findall(catalog.names[number]):
            having[word].add(number)
    groups = {tuple(tests): tests for tests in having.values() if len(tests) >= FEWEST_KIN}
    return [groups[key] for key in sorted(groups, key=lambda key: (-len(key), key))]


def kin_of(catalog: Catalog, tests: BitMap, among: BitMap) -> BitMap:
    """Those that have all that the tests' names share, but for types. Empty if too many might."""
    names = [catalog.names[number] for number in tests]
    prefix = re.sub(r"[^\W_]+$", "", commonprefix(names))  # noqa: RUF071 - these are no paths
    shared = set.intersection(*(set(_WORD.findall(name, len(prefix))) for name in names))
    words = sorted((word for word in shared if not _is_type(word)), key=lambda word: (-len(word), word))
    near, searches = among & catalog.index.under(prefix), map(catalog.index.containing, words[:2])
    while len(near) > MOST_READ and (having := next(searches, None)):
        near &= having
    if not words or len(near) > MOST_READ:
        return BitMap()
    return BitMap(
        one for one in near if set(_WORD.findall(catalog.names[one], len(prefix))).issuperset(words)
    )


def _is_type(word: str) -> bool:
    type_tag = type_tag_of_name(word)
    return bool(type_tag.dtypes or type_tag.width)
