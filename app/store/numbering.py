"""Gives an upload's tests their numbers, and stores the names that are new."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import msgspec
import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap
from sqlalchemy import insert, select

from app.db.database import Database, Transaction
from app.formats.report import Report
from app.models import NameBlock, Suite
from app.store.catalog import Catalog, begins_with, catalog_of, chained
from app.store.names import Head, Names
from app.store.packing import Numbers, TypeTags, bitmap_of, joined, pack, pack_type_tags, unpack
from app.store.suites import named_suite
from app.store.type_rules import TypeRules, type_tags_of

# Few enough that a page reads little more than it shows, and enough to compress well.
BLOCK_NAMES = 2048
BYTES_A_TEST = 16  # of a Numbering


@dataclass
class Numbering:
    """New names get their numbers on condition that no others come first."""

    numbers: Numbers
    type_tags: TypeTags  # of the whole suite, the new names included
    rules: dict[str, Any]
    known_count: int
    known_digest: bytes
    new_blocks: list[tuple[Head, bytes]]  # each with its packed types

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """The rows, by their numbers."""
        return np.argsort(self.numbers)

    @cached_property
    def ranks(self) -> NDArray[np.int32]:
        """Each row's place in that order."""
        ranks = np.empty(len(self.order), np.int32)
        ranks[self.order] = np.arange(len(self.order))
        return ranks

    @cached_property
    def tests(self) -> BitMap:
        return bitmap_of(self.numbers[self.order])

    def holds_for(self, db: Transaction, suite: Suite) -> bool:
        if self.new_blocks:
            return (self.known_digest, self.rules) == (suite.names_digest, suite.type_rules)
        return begins_with(db, suite, self.known_count, self.known_digest)

    def store(self, db: Transaction, suite: Suite) -> None:
        if not self.new_blocks:
            return
        rows = [
            {
                "first_number": head.start,
                "digest": head.digest,
                "bounds": msgspec.msgpack.encode((head.first, head.last)),
                "type_tags": type_tags,
                "names": head.packed,
            }
            for head, type_tags in self.new_blocks
        ]
        db.connection().execute(insert(NameBlock).values(suite_id=suite.id), rows)
        last, _ = self.new_blocks[-1]
        suite.test_count, suite.names_digest = last.stop, last.digest

    def extending(self, catalog: Catalog) -> Catalog:
        """The catalog as it would be with the new names."""
        known = catalog.names
        heads = [*known.heads, *(head for head, _ in self.new_blocks)]
        return Catalog(Names(known.db, known.suite_id, heads), self.type_tags)


def number_tests(catalog: Catalog, rules: dict[str, Any], names: list[str]) -> Numbering:
    numbers, known = catalog.look_up(names), catalog.names
    # Sorted, so that a directory's tests get neighbouring numbers and its bitmaps are runs.
    new_rows = sorted(np.flatnonzero(numbers < 0).tolist(), key=names.__getitem__)
    numbers[new_rows] = np.arange(len(known), len(known) + len(new_rows))
    type_tags, blocks, digest = [catalog.type_tags], [], known.digest
    read_type_tag = TypeRules(**rules).reader()
    for place in range(0, len(new_rows), BLOCK_NAMES):
        own, start = [names[row] for row in new_rows[place : place + BLOCK_NAMES]], len(known) + place
        type_tags.append(type_tags_of(own, start, read_type_tag))
        packed, packed_type_tags = pack(own), pack(pack_type_tags(type_tags[-1]))
        digest = chained(digest, packed, packed_type_tags)
        blocks.append((Head(start, start + len(own), digest, own[0], own[-1], packed), packed_type_tags))
    return Numbering(numbers.astype(np.uint32), joined(*type_tags), rules, len(known), known.digest, blocks)


def number_upload(database: Database, project: str, suite: str, report: Report, afresh: bool) -> Numbering:
    """A suite mostly sends the same list again. What is remembered may be outdated, as `holds_for` tells."""
    cache, key, names = database.caches.hashes, (project, suite, report.names_digest), report.names
    if not afresh and (remembered := cache.get(key)):
        return cast(Numbering, remembered)
    with database.read() as db:
        numbering = number_in_suite(db, named_suite(db, project, suite), names)
    if not numbering.new_blocks:
        cache.put(
            key, numbering, BYTES_A_TEST * len(names) + sum(map(sys.getsizeof, numbering.type_tags.values()))
        )
    return numbering


def number_in_suite(db: Transaction, suite: Suite | None, names: list[str]) -> Numbering:
    if suite is None:
        return number_tests(Catalog.empty(db), {}, names)
    return number_tests(catalog_of(db, suite), suite.type_rules, names)


def read_types_again(db: Transaction, suite: Suite) -> TypeTags:
    """Of all the suite's names, by its rules as they are now."""
    read_type_tag, found, digest = TypeRules(**suite.type_rules).reader(), [], b""
    blocks = select(NameBlock).where(NameBlock.suite_id == suite.id).order_by(NameBlock.first_number)
    for block in db.scalars(blocks).all():
        found.append(type_tags_of(unpack(block.names, list[str]), block.first_number, read_type_tag))
        block.type_tags = pack(pack_type_tags(found[-1]))
        block.digest = digest = chained(digest, block.names, block.type_tags)
    suite.names_digest = digest
    return joined(*found)
