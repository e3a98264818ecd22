"""Answers a request that failed: with a page for a browser, and a problem document for anything else."""

import structlog
from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from app import api, pages
from app.web.problems import EXPECTED, HEADERS, problem, status_and_detail
from app.web.sessions import redirect_to_sign_in

CLIENT_LEFT = 499  # as nginx logs it

log = structlog.get_logger()


def answer_failures(app: FastAPI) -> None:
    for kind in EXPECTED:
        app.add_exception_handler(kind, _refusal)
    app.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=CLIENT_LEFT))
    app.add_exception_handler(
        Exception, lambda *_: problem(500, "A fault in Chipboard. Its log has the cause.")
    )


def _refusal(request: Request, error: Exception) -> Response:
    status, detail = status_and_detail(error)
    if status == 503:
        log.error("unavailable", detail=detail, cause=str(error.__cause__ or ""))
    headers = getattr(error, "headers", None) or HEADERS.get(status, {})
    from_browser = "text/html" in request.headers.get("accept", "") or "hx-request" in request.headers
    if not from_browser or api.PREFIX in request.scope["path"]:
        return problem(status, detail, headers)
    if status == 401 and "authorization" not in request.headers:
        return redirect_to_sign_in(request)
    page = pages.error_page(request, status, detail)
    page.headers.update(headers)
    return page
