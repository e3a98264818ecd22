"""Words the end of a bisection for the webhook."""

from collections.abc import Callable

from app.analysis.runs import summaries
from app.analysis.wording import plural, short_revision
from app.db.database import Transaction
from app.fleet.bisection.views import BisectionSummary, Group, summary_of
from app.models import Bisection, Run
from app.service.webhook import request_call, slack_code
from app.settings import Settings

LISTED_TESTS, NAMED_TESTS, LISTED_ANSWERS = 10, 3, 10


def bisection_announcer(settings: Settings) -> Callable[[Transaction, Bisection], None]:
    def announce(db: Transaction, bisection: Bisection) -> None:
        if settings.webhook_url:
            found, run = summary_of(db, bisection, LISTED_TESTS), db.get(Run, bisection.run_id or 0)
            facts = {"event": "bisection", "revision": found.bad, "run": run and summaries.summary_of(run)}
            body = {"text": _text(found, settings.public_url), "chipboard": facts | {"bisection": found}}
            request_call(db, f"bisection-{found.id}", body)

    return announce


def _text(found: BisectionSummary, site: str | None) -> str:
    where = " ".join(
        slack_code(name) for name in (found.suite, found.chipset, found.variant, found.branch) if name
    )
    link = f"<{site}/fleet/bisections/{found.id}|details>" if site else f"(bisection {found.id})"
    answers, did = [], "slowed" if found.metric else "broke"
    for one in found.culprits:
        by = f" by {slack_code(one.author)}" if one.author else ""
        commit = f"{slack_code(short_revision(one.revision))} {slack_code(one.subject or 'no subject')}{by}"
        which = "it" if one.test_count == 1 else f"{one.added_count:,} of them"
        added = f" (its parent does not run {which})" if one.added_count else ""
        answers.append(f"• {commit} {did} {_tests(one)}{added}")
    for span in found.ranges:
        ends = slack_code(f"{short_revision(span.good)}..{short_revision(span.bad)}")
        hidden = "No one of them made much of it." if span.is_gradual else "Not all of them could be tested."
        answers.append(
            f"• The {plural(span.commit_count, 'commit')} of {ends} {did} {_tests(span)}. {hidden}"
        )
    answers += [f"• No culprit for {_tests(group)}. {group.text}" for group in found.unexplained]
    title = "Culprit found" if found.culprits else "Bisection ended with no culprit"
    lines = [f"*{title}:* {where} {link}", *answers[:LISTED_ANSWERS]]
    if answers[LISTED_ANSWERS:]:
        lines.append(f"… and {len(answers) - LISTED_ANSWERS:,} more")
    return "\n".join([*lines, *([slack_code(found.error)] if found.error else [])])


def _tests(group: Group) -> str:
    rest = group.test_count - NAMED_TESTS
    return " ".join(map(slack_code, group.tests[:NAMED_TESTS])) + (f" and {rest:,} more" if rest > 0 else "")
