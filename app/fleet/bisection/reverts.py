"""Which commits of a range say that they undo others."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

# By a commit's position, those of the later commits that revert it.
Reverts = Mapping[int, Sequence[int]]

_REVERT = re.compile(r'[Rr]evert:? "(.+)"')
# GitHub adds this to a squashed commit's subject, and leaves it out of its own revert's.
_PULL_REQUEST = re.compile(r" \(#\d+\)$")


def reverts_among(subjects: Sequence[str | None]) -> Reverts:
    earlier, reverts = defaultdict[str, list[int]](list), defaultdict[int, list[int]](list)
    for position, subject in enumerate(subject or "" for subject in subjects):
        if quoted := _REVERT.match(subject):
            for undone in earlier[_PULL_REQUEST.sub("", quoted[1])]:
                reverts[undone].append(position)
        earlier[_PULL_REQUEST.sub("", subject)].append(position)
    return dict(reverts)
