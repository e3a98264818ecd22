"""Which commits of a range say that they undo others."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from app.selection.revisions import SHORTEST_HASH

# By a commit's position, those of the later commits that revert it.
Reverts = Mapping[int, Sequence[int]]

_REVERT = re.compile(r'[Rr]evert:? "(.+)"')
# GitHub adds this to a squashed commit's subject, and leaves it out of its own revert's.
_SQUASHED = re.compile(r" \((#\d+)\)$")
_MERGED = re.compile(r"Merge pull request (#\d+)")
# As in a revert's own words, and in the branches that GitHub and GitLab make for one.
_REVERTED = re.compile(r"(?i)\brevert(?:s|ed)?(?: commit| PR)?[ :-]+(?:([0-9a-f]{7})|#?(\d+)\b)")


def reverts_among(commits: Sequence[Mapping[str, Any]], is_of_fork: bool = False) -> Reverts:
    """A range `is_of_fork` if it begins where a branch left main. A merge of main may undo anything then."""
    earlier, reverts = defaultdict[str, list[int]](list), defaultdict[int, list[int]](list)
    subjects = [commit["subject"] or "" for commit in commits]
    for position, subject in enumerate(subjects):
        for undone in {undone for name in _names_of_undone(subject) for undone in earlier[name]}:
            reverts[undone].append(position)
        request = _SQUASHED.search(subject) or _MERGED.match(subject)
        names = (
            _SQUASHED.sub("", subject),
            commits[position]["revision"][:SHORTEST_HASH],
            request and request[1],
        )
        for name in filter(None, names):
            earlier[name].append(position)
    merges = (position for position, subject in enumerate(subjects) if subject.startswith("Merge "))
    last_merge = max(merges, default=0) if is_of_fork else 0
    for position in range(last_merge):
        reverts[position].append(last_merge)
    return dict(reverts)


def _names_of_undone(subject: str) -> Iterator[str]:
    if quoted := _REVERT.match(subject):
        yield _SQUASHED.sub("", quoted[1])
    for short_hash, number in _REVERTED.findall(subject):
        yield short_hash or f"#{number}"
