"""Puts the service together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from sqlalchemy import select

from app import api, pages
from app.pages import sign_in
from app.service.webhook import sending_notices
from app.settings import Settings
from app.store.database import Database
from app.store.intake import Intake
from app.web.parameters import TidyQuery
from app.web.problems import EXPECTED, problem, status_and_detail
from app.web.sessions import redirect_to_sign_in


def create_app(settings: Settings, database: Database) -> FastAPI:
    app = FastAPI(
        title="Chipboard",
        version=version("chipboard"),
        lifespan=_lifespan,
        openapi_url="/openapi.json",
        docs_url=None,  # FastAPI's own pages load from a CDN
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings, app.state.database, app.state.intake = settings, database, Intake(database)
    app.add_middleware(TidyQuery)
    for kind in EXPECTED:
        app.add_exception_handler(kind, _answer_error)
    app.add_api_route("/healthz", healthz, tags=["service"])
    app.include_router(api.router)
    app.include_router(sign_in.router)
    pages.add_to(app)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    try:
        with sending_notices(app.state.database, app.state.settings):
            yield
    finally:
        app.state.intake.close()


def healthz(request: Request) -> dict[str, str]:
    """200 when the database answers."""
    with request.app.state.database.read() as db:
        db.execute(select(1))
    return {"status": "ok"}


def _answer_error(request: Request, error: Exception) -> Response:
    status, detail = status_and_detail(error)
    from_browser = "text/html" in request.headers.get("accept", "") or "hx-request" in request.headers
    if from_browser and api.PREFIX not in request.url.path:
        if status == 401 and "authorization" not in request.headers:
            return redirect_to_sign_in(request)
        return pages.error_page(request, status, detail)
    return problem(status, detail, getattr(error, "headers", None))
