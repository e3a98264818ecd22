"""What differs between runs, and the commits between two."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from app.analysis.wording import short_revision
from app.models import Run
from app.selection.revisions import DIRTY

# Labels that differ between any two runs, and so explain nothing.
_PER_RUN_LABELS = ("health.", "command", "reproduce")
# A job's link on GitHub or GitLab also gives the repository's.
_JOB_LINK = re.compile(r"(https?://.+?(?=/actions/runs/)|https?://.+?/-(?=/jobs/|/pipelines/))")


SHORT = 24
# Wherever these differ they may be the cause. Others are shown only to tell two runs apart.
_ALWAYS_TELLING = ("suite", "variant", "device", "driver", "toolchain", "revision")


@dataclass
class Difference:
    name: str
    base: str | None
    head: str | None


def differences(base: Run, head: Run) -> list[Difference]:
    before, after = _environment(base), _environment(head)
    return [
        Difference(name, before.get(name), after.get(name))
        for name in before | after
        if before.get(name) != after.get(name)
    ]


def _environment(run: Run) -> dict[str, str | None]:
    own: dict[str, str | None] = {
        "project": run.target.suite.project.name,
        "suite": run.target.suite.name,
        "revision": run.revision,
        "branch": run.branch,
        "kind": run.target.kind,
        "chipset": run.target.chipset or None,
        "variant": run.target.variant or None,
        "device": run.device,
        "host": run.host,
        "driver": run.driver,
        "toolchain": run.toolchain,
    }
    return own | {
        f"label {name}" if name in own else name: value
        for name, value in sorted(run.labels.items())
        if not name.startswith(_PER_RUN_LABELS)
    }


def labels_of(groups: Sequence[Sequence[Run]], numbered: bool = True) -> list[list[str]]:
    """For each group of runs, as in a column, a few words that tell it from the others beyond its chipset.

    Where nothing else does, that is a run's number, unless the caller shows those anyway.
    """
    shared = [_shared([_environment(run) for run in group]) for group in groups]
    names = dict.fromkeys([*_ALWAYS_TELLING, *(name for one in shared for name in one)])
    labels: list[list[str]] = [[] for _ in groups]

    def told_apart(more: Sequence[object]) -> int:
        return len(
            {(one.get("chipset"), *label, own) for one, label, own in zip(shared, labels, more, strict=True)}
        )

    for name in names:
        values = [one.get(name) for one in shared]
        if len(set(values)) > 1 and (
            name in _ALWAYS_TELLING or told_apart(values) > told_apart([None] * len(groups))
        ):
            for label, words in zip(labels, _worded(name, values), strict=True):
                label += [words] if words else []
    ids = [group[0].id for group in groups]
    if numbered and told_apart(ids) > told_apart([None] * len(groups)):
        labels = [[*label, f"#{run_id}"] for label, run_id in zip(labels, ids, strict=True)]
    return labels


def _shared(environments: Sequence[dict[str, str | None]]) -> dict[str, str | None]:
    first, *others = environments
    return {name: value for name, value in first.items() if all(other.get(name) == value for other in others)}


def _worded(name: str, values: Sequence[str | None]) -> list[str | None]:
    """Long values, such as compilers' version lines, lose the words that they all have."""
    if name == "revision":
        return [value and short_revision(value) for value in values]
    distinct = [value.split() for value in set(values) if value]
    common = set(distinct[0]).intersection(*distinct[1:]) if len(distinct) > 1 else set()
    prefix = "" if name in ("variant", "device", "suite", "kind", "toolchain") else f"{name} "
    return [value and prefix + _without(value, common) for value in values]


def _without(value: str, common: set[str]) -> str:
    words = value.split()
    return value if len(value) <= SHORT else " ".join(word for word in words if word not in common) or value


def commit_range(base: Run, head: Run) -> str | None:
    template = head.target.suite.project.commit_range_url
    if template is None and (repository := _JOB_LINK.match(head.url or "")):
        template = repository[0] + "/compare/{base}...{head}"
    if not template or not base.revision or not head.revision or base.revision == head.revision:
        return None
    for name, revision in (("{base}", base.revision), ("{head}", head.revision)):
        template = template.replace(name, quote(revision.removesuffix(DIRTY), safe=""))
    return template
