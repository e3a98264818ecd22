"""A run's failures, grouped by cause."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from pyroaring import BitMap

from app.analysis.issues.matching import IssueLink
from app.analysis.paging import CountedPage, Paging
from app.analysis.runs.view import RunView
from app.analysis.suite_tests import NamedTest
from app.diagnosis.gists import gist_of
from app.store.packing import union


@dataclass
class Cluster:
    signature: str
    category: str
    gist: str  # which clusters that are alike share
    count: int
    example: NamedTest
    message: str | None  # the example's, unmasked
    known_issue: IssueLink | None  # if one covers the whole cluster
    suspect: NamedTest | None  # of the cascade that has the most of its failures
    in_cascade: int  # how many of its failures that cascade has


class AlikeClusters(NamedTuple):
    first: Cluster
    others: int
    other_failures: int


_Cause = tuple[tuple[str, str], BitMap]  # an item of `Causes`


def list_clusters(view: RunView, paging: Paging) -> CountedPage[Cluster]:
    """Largest first."""
    page = paging.cut(_by_size(view))
    return CountedPage(_described(view, page.items), page.next, page.total)


def list_gists(view: RunView, paging: Paging) -> CountedPage[AlikeClusters]:
    """By the size of their first clusters, since many small ones that are alike may be as many causes."""
    groups = paging.cut(sorted(_by_gist(view).values(), key=lambda group: -len(group[0][1])))
    firsts = _described(view, [group[0] for group in groups.items])
    alike = [
        AlikeClusters(first, len(group) - 1, sum(len(tests) for _, tests in group[1:]))
        for first, group in zip(firsts, groups.items, strict=True)
    ]
    return CountedPage(alike, groups.next, groups.total)


def list_others_of_gist(view: RunView, gist: str, paging: Paging) -> CountedPage[Cluster]:
    page = paging.cut(_by_gist(view).get(gist, [])[1:])
    return CountedPage(_described(view, page.items), page.next, page.total)


def _by_size(view: RunView) -> list[_Cause]:
    return sorted(view.causes.items(), key=lambda cause: (-len(cause[1]), cause[0]))


def _by_gist(view: RunView) -> dict[str, list[_Cause]]:
    """Known clusters come last, so that none stands for one that is not known."""
    groups = defaultdict(list)
    for cause in sorted(_by_size(view), key=lambda cause: cause[1] <= view.known.tests):
        groups[gist_of(*cause[0])].append(cause)
    return groups


def _described(view: RunView, causes: list[_Cause]) -> list[Cluster]:
    members = {chain.suspect: chain.victims | BitMap([chain.suspect]) for chain in view.chains}
    in_cascades = union(members.values())
    suspects = [_suspect(members, tests) if tests.intersect(in_cascades) else None for _, tests in causes]
    examples = [
        suspect if suspect is not None and suspect in tests else tests.min()
        for suspect, (_, tests) in zip(suspects, causes, strict=True)
    ]
    messages = view.messages(BitMap(examples))
    return [
        Cluster(
            signature,
            category,
            gist_of(signature, category),
            len(tests),
            NamedTest(*view.tests.named(example)),
            messages.get(example),
            view.known.covering(tests),
            None if suspect is None else NamedTest(*view.tests.named(suspect)),
            0 if suspect is None else tests.intersection_cardinality(members[suspect]),
        )
        for ((signature, category), tests), suspect, example in zip(causes, suspects, examples, strict=True)
    ]


def _suspect(members: dict[int, BitMap], tests: BitMap) -> int:
    return max(members, key=lambda suspect: members[suspect].intersection_cardinality(tests))
