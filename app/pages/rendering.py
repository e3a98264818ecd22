"""Turns a template and plain data into a page."""

from dataclasses import fields
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from app.access.scopes import Scope
from app.analysis.runs.summaries import Tally
from app.analysis.triage.explanation import Explanation
from app.analysis.wording import amount, clip, plural, share_words, short_revision
from app.diagnosis.failures import NO_MESSAGE
from app.domain.chipsets import is_cpu
from app.domain.dtypes import DTYPES
from app.domain.status import EXECUTED, FAILING, STATUSES, WORKS, Counts, Status, count_of
from app.pages.budget import COLUMNS, ROWS, Budget
from app.pages.links import Links
from app.pages.sparkline import sparkline
from app.selection.filters import ENVIRONMENT, RunFilter
from app.web import wording
from app.web.access import Caller
from app.web.ignored import ignored_parameters
from app.web.sessions import SESSION_COOKIE, csrf_token_of


def _sentence(explanation: Explanation) -> Markup:
    def marked(value: str) -> str:
        return Markup("<b>{}</b>").format(clip(value, 60)) + " (CPU)" * (is_cpu(value) and value != "cpu")

    return Markup(explanation.sentence(marked))


def _depth(counts: Counts) -> str:
    """The class that makes a cell redder as more of it fails."""
    share = count_of(counts, FAILING) / (count_of(counts, EXECUTED) or 1)
    return "mostly" if share >= 0.5 else "partly" if share >= 0.1 else ""


def _state(tally: Tally) -> str:
    """The class of a cell that stands for several results."""
    if count_of(tally.counts, FAILING):
        return "fail"
    return "skip" if tally.pass_rate is None else "xfail" if tally.counts[Status.XFAIL] else "pass"


_templates = Environment(
    loader=PackageLoader("app"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "ago": wording.ago,
    "amount": amount,
    "clip": clip,
    "depth": _depth,
    "state": _state,
    "duration": wording.duration,
    "changed_to": wording.changed_to,
    "share": share_words,
    "percent": wording.percent,
    "points": wording.points,
    "short": short_revision,
    "number": "{:,}".format,
    "plural": plural,
    "sentence": _sentence,
    "steps": wording.directory_steps,
    "sparkline": sparkline,
    "failing": lambda counts: count_of(counts, FAILING),
    "works": lambda counts: count_of(counts, WORKS),
}
_templates.tests["cpu"] = lambda chipset: bool(chipset) and is_cpu(chipset)
_templates.tests["telling"] = lambda message: bool(message) and not message.startswith(f"{NO_MESSAGE} (")
_templates.globals |= {
    "COLUMNS": COLUMNS,
    "DTYPES": DTYPES,
    "ENVIRONMENT": ENVIRONMENT,
    "FAILING": FAILING,
    "ROWS": ROWS,
    "RUN_FILTERS": [one.name for one in fields(RunFilter)],
    "STATUSES": STATUSES,
    "Scope": Scope,
}


def _sign_out_token(request: Request, caller: Caller | None) -> str | None:
    """Where nobody was identified, as at an address that has no page, the cookie is taken at its word."""
    if caller := caller or getattr(request.state, "caller", None):
        return caller.csrf_token
    cookie = request.cookies.get(SESSION_COOKIE)
    return csrf_token_of(cookie) if cookie else None


def render(
    request: Request, caller: Caller | None, template: str, /, *, status: int = 200, **context: Any
) -> HTMLResponse:
    """Templates get the makers of addresses from `Links`, and `path`, `query`, `ignored` and `fit`."""
    links, budget = Links(request), Budget()
    chunks = _templates.get_template(template).generate(
        context,
        # Inside a macro, Jinja keeps the name `caller` for itself.
        visitor=caller,
        sign_out_token=_sign_out_token(request, caller),
        url=links.url,
        here=links.here,
        absolute=links.absolute,
        asset=links.asset,
        path=links.path,
        query=links.query,
        fit=budget.fit,
        ignored=ignored_parameters(request.scope),
    )
    return HTMLResponse(budget.write(chunks), status)
