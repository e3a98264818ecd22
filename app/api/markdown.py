"""A verdict as Markdown, and the parts that other documents share with it."""

from collections.abc import Iterable, Iterator
from urllib.parse import urlencode

from fastapi.responses import PlainTextResponse

from app.analysis.gate.cascades import JudgedCascade
from app.analysis.gate.grounds import INCOMPLETE, Excuse
from app.analysis.gate.joint import JointVerdict, JudgedRun
from app.analysis.gate.verdict import TOLD_CASCADES, Ruling, Verdict
from app.analysis.runs.summaries import RunSummary
from app.analysis.wording import plural, short_revision
from app.web.markdown import address, code
from app.web.wording import percent

# GitHub refuses a comment of more than 65,536 characters.
MOST_CHARACTERS = 60_000
LISTED = 25


class MarkdownResponse(PlainTextResponse):
    media_type = "text/markdown"


def verdict_as_markdown(verdict: Verdict, site: str) -> str:
    run, base = verdict.run, verdict.base_run_id
    comparison = f"{site}/compare?base={base}&head={run.id}&judged=true"
    against = f"[against run {base}]({comparison})" if base else "with no base run"
    changes = ", ".join(
        f"{count:,} {change.replace('_', ' ')}" for change, count in verdict.counts.items() if count
    )
    differences = [f"{code(one.name)}: {code(one.base)} → {code(one.head)}" for one in verdict.differences]
    return document(
        [
            _heading(verdict, f"{code(run.suite)}{' on ' + _place(run) if _place(run) else ''}"),
            *_lead(verdict, _reasons(verdict.reasons, run), site),
            f"[Run {run.id}]({site}/runs/{run.id}): {plural(run.total, 'test')}, "
            f"pass rate {percent(run.pass_rate)}, coverage {percent(run.coverage)}. "
            f"Judged {against}: {changes or 'no change'}.",
            *_tests(verdict, site),
            section("What differs from the base", differences),
        ]
    )


def joint_verdict_as_markdown(verdict: JointVerdict, site: str) -> str:
    subject = f"at {code(short_revision(verdict.head))}"
    query = {"project": verdict.project, "suite": verdict.suite, str(verdict.by): verdict.head}
    if verdict.base is not None:
        subject = f"from {verdict.by} {code(verdict.base)} to {code(verdict.head)}"
        query[f"base_{verdict.by}"] = verdict.base
    missing = [
        " ".join(code(name) for name in (one.chipset or "no chipset", one.variant) if name)
        + (f", the job with {code(one.job)}" if one.job else "")
        for one in verdict.missing
    ]
    alone = [
        f"{_place(run)} {code(run.device)}: [run {run.id}]({site}/runs/{run.id})"
        for run in verdict.not_compared
    ]
    return document(
        [
            _heading(verdict, f"{code(verdict.suite)} {subject}"),
            *_lead(verdict, " ".join(verdict.reasons), site),
            section("Not reported", missing),
            section("Runs", [_judged(one, site) for one in sorted(verdict.runs, key=lambda one: one.ok)]),
            *_tests(verdict, site),
            section("Not compared, for lack of the other side", alone),
            f"[The whole verdict]({site}/gate?{urlencode(query)})",
        ]
    )


def document(blocks: Iterable[str]) -> str:
    text = "\n\n".join(filter(None, blocks)) + "\n"
    return (
        text
        if len(text) <= MOST_CHARACTERS
        else text[:MOST_CHARACTERS].rpartition("\n")[0] + "\n\n… and more\n"
    )


def listed(lines: list[str], count: int) -> str:
    more = [f"… and {count - LISTED:,} more"] if count > LISTED else []
    return "\n".join(f"- {line}" for line in lines[:LISTED] + more)


def section(heading: str, lines: list[str], count: int | None = None) -> str:
    return f"#### {heading}\n{listed(lines, count or len(lines))}" if lines else ""


def _place(run: RunSummary) -> str:
    return " ".join(code(name) for name in (run.chipset, run.variant) if name)


def _heading(ruling: Ruling, subject: str) -> str:
    unblocked = "⚠️ No test was executed" if ruling.nothing_ran else "✅ Passed"
    return f"### {unblocked if ruling.ok else '❌ Blocked'}: {subject}"


def _reasons(reasons: list[str], run: RunSummary) -> str:
    incomplete = INCOMPLETE.format(run.error)
    return " ".join(INCOMPLETE.format(code(run.error)) if one == incomplete else one for one in reasons)


def _victims_url(cascade: JudgedCascade, site: str) -> str:
    return f"{site}/runs/{cascade.run_id}?victims_of={cascade.suspect.test_id}&order=execution"


def _cascade(cascade: JudgedCascade, site: str) -> str:
    log = f"{site}/runs/{cascade.run_id}/results/{cascade.suspect.test_id}"
    return (
        f"**{cascade.sentence(code)}.** {code(cascade.message) + ' ' if cascade.message else ''}"
        f"([its log]({log}), [its victims]({_victims_url(cascade, site)}))"
    )


def _lead(ruling: Ruling, reasons: str, site: str) -> Iterator[str]:
    yield from (_cascade(cascade, site) for cascade in ruling.cascades[:TOLD_CASCADES])
    yield listed([f"**{found.sentence(code)}**" for found in ruling.findings[:LISTED]], len(ruling.findings))
    yield reasons
    yield from (f"> ⚠️ {warning}" for warning in ruling.warnings)
    yield ruling.advice or ""


def _judged(one: JudgedRun, site: str) -> str:
    where = " ".join(code(words) for words in (one.run.chipset or "no chipset", *one.label[:4]))
    link = f"[run {one.run.id}]({site}/runs/{one.run.id})"
    outcome = _reasons(one.reasons, one.run) or f"{percent(one.run.pass_rate)} pass."
    return f"{'✅' if one.ok else '❌'} {where}, {link}: {outcome}"


def _tests(ruling: Ruling, site: str) -> Iterator[str]:
    blocking = [
        f"{code(test.name)} [{test.change.replace('_', ' ')}]"
        f"({site}/runs/{test.run_id}/results/{test.test_id})"
        + (f": {code(test.message)}" if test.message else "")
        + (f" {test.note}" if test.note else "")
        for test in ruling.unfolded[:LISTED]
    ]
    yield section("Blocking", blocking, ruling.blocking_count - ruling.folded_count)
    folded = [
        f"[{plural(one.blocking_victims, 'victim')}]({_victims_url(one, site)}) of {code(one.suspect.name)}"
        for one in ruling.cascades
        if one.blocking_victims
    ]
    yield section("Blocking, in a cascade", folded)
    yield section("Excused", [_excuse(test, site) for test in ruling.excused[:LISTED]], ruling.excused_count)
    other = [
        f"{code(test.name)}: {code(test.before)} → {code(test.now)}" for test in ruling.other_cause[:LISTED]
    ]
    yield section("Failing as before, with another cause", other, ruling.other_cause_count)
    yield section("Newly expected to fail", list(map(code, ruling.xfailed[:LISTED])), ruling.xfailed_count)
    yield section(
        "Expected to fail, and passing now", list(map(code, ruling.xpassed[:LISTED])), ruling.xpassed_count
    )


def _excuse(test: Excuse, site: str) -> str:
    links = [
        f"[run {run_id}]({site}/runs/{run_id}/results/{test.test_id})" for run_id in test.evidence_run_ids
    ]
    links += [f"[tracker]({address(test.url)})"] if test.url else []
    return f"{code(test.name)}: {code(test.reason)}. {test.evidence}" + (
        f" ({', '.join(links)})" if links else ""
    )
