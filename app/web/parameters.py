"""Parameters that several routes take."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

from fastapi import Depends, Path, Query, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from app.analysis.gate.asking import GateQuery
from app.analysis.matrix.columns import MatrixQuery
from app.analysis.paging import MAX_LIMIT, Paging
from app.analysis.runs.results import ResultFilter
from app.analysis.suite_tests import NameFilter
from app.analysis.timing.changes import ChangeFilter
from app.analysis.trends.series import MAX_REVISIONS, Dimension, TrendQuery
from app.domain.dtypes import MAX_WIDTH, DType
from app.domain.fields import MAX_ID
from app.selection.filters import RunFilter
from app.web.problems import problem

# These are taken from result files, where a space at the end is part of the text.
VERBATIM = ("directory", "signature", "metric")

Id = Annotated[int, Path(ge=0, le=MAX_ID)]
QueryId = Annotated[int, Query(ge=0, le=MAX_ID)]
OptionalId = Annotated[int | None, Query(ge=1, le=MAX_ID)]
TestId = Annotated[int, Path(ge=0, lt=2**53)]
Expected = Annotated[bool, Query(description="Whether expected failures count as failures.")]
Revisions = Annotated[int, Query(ge=1, le=MAX_REVISIONS, description="How many of the latest revisions.")]


def _from_query(kind: Callable[..., object], required: str | None = None) -> Any:
    """Fills a dataclass from the query, without the thread that FastAPI gives a plain callable."""

    async def fill(**values: object) -> object:
        return kind(**values)

    parameters = [
        one.replace(default=one.empty, annotation=str) if one.name == required else one
        for one in inspect.signature(kind).parameters.values()
    ]
    by_keyword = [one.replace(kind=one.KEYWORD_ONLY) for one in parameters]
    fill.__signature__ = inspect.Signature(by_keyword)  # type: ignore[attr-defined]
    return Depends(fill)


async def _paging(
    limit: Annotated[int, Query(ge=1, le=MAX_LIMIT)] = 100,
    cursor: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
) -> Paging:
    return Paging(limit, cursor)


async def _trend(
    by: Dimension = "chipset",
    dtype: DType | None = None,
    width: Annotated[int | None, Query(ge=1, le=MAX_WIDTH)] = None,
    last: Revisions = MAX_REVISIONS,
) -> TrendQuery:
    return TrendQuery(by, dtype, width, last)


WhichPage = Annotated[Paging, Depends(_paging)]
TrendOptions = Annotated[TrendQuery, Depends(_trend)]
WhichRuns = Annotated[RunFilter, _from_query(RunFilter)]
WhichSuiteRuns = Annotated[RunFilter, _from_query(RunFilter, required="suite")]
WhichNames = Annotated[NameFilter, _from_query(NameFilter)]
WhichChanges = Annotated[ChangeFilter, _from_query(ChangeFilter)]
WhichResults = Annotated[ResultFilter, _from_query(ResultFilter)]
MatrixOptions = Annotated[MatrixQuery, _from_query(MatrixQuery)]
GateOptions = Annotated[GateQuery, _from_query(GateQuery)]


def site_url(request: Request) -> str:
    """For links that leave the site, as in a pull request's comment."""
    return str(request.app.state.settings.public_url or request.base_url).rstrip("/")


class TidyQuery:
    """Drops the spaces around values, and the empty values of forms and unset CI variables.

    It refuses NUL, which SQL cannot hold.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            given = parse_qsl(scope["query_string"].decode(errors="replace"))
            trimmed = ((name, value if name in VERBATIM else value.strip()) for name, value in given)
            scope["query_string"] = urlencode([pair for pair in trimmed if pair[1]]).encode()
            if "\0" in scope["path"] or b"%00" in scope["query_string"]:
                return await problem(422, "The URL holds a NUL character.")(scope, receive, send)
        return await self._app(scope, receive, send)
