"""Puts the service together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio import to_thread
from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware

from app import api, pages
from app.api.bisections import PROBE_RESULTS
from app.db.database import MOST_WRITERS, Database
from app.fleet.bisection.automatic import auto_bisector
from app.fleet.bisection.stepping import bisector
from app.fleet.lease_watch import lease_watch
from app.ingest.pool import UploadPool
from app.service import monitoring, openapi
from app.service.announcements import announcer
from app.service.bisection_news import bisection_announcer
from app.service.failures import answer_failures
from app.service.overviews import overview_keeper
from app.service.timings import timing_keeper
from app.service.turns import TakingTurns
from app.service.webhook import webhook_caller
from app.settings import Settings
from app.tasks.runner import running_tasks
from app.upkeep.regroup import regrouper, start_regrouping
from app.web.ignored import NamingIgnored
from app.web.middleware import HearOutRefused, SafeHeaders, SmallBodies, UnderPrefix
from app.web.parameters import TidyQuery

KIB = 1024
_STREAMED = ("/runs", PROBE_RESULTS)
READING_THREADS = 40


def create_app(settings: Settings, database: Database, uploads: UploadPool | None = None) -> FastAPI:
    metrics = monitoring.Metrics()
    app = FastAPI(
        title="Chipboard",
        version=version("chipboard"),
        lifespan=_lifespan,
        openapi_url=None,  # FastAPI's own route asks for no token, and its pages load from a CDN
        generate_unique_id_function=lambda route: route.name,
        middleware=[
            Middleware(UnderPrefix, settings.path_prefix),
            Middleware(monitoring.Recording, metrics),
            Middleware(HearOutRefused),
            Middleware(SafeHeaders),
            # The fastest level already takes nine tenths off a page. Large answers go to a thread.
            Middleware(GZipMiddleware, minimum_size=4 * KIB, compresslevel=1, thread_minimum_size=128 * KIB),
            Middleware(SmallBodies, [f"{settings.path_prefix}{api.PREFIX}{path}" for path in _STREAMED]),
            Middleware(TidyQuery),
            Middleware(NamingIgnored),
            Middleware(TakingTurns),
        ],
    )
    app.state.settings, app.state.database, app.state.metrics = settings, database, metrics
    app.state.uploads = uploads or UploadPool(database)
    answer_failures(app)
    api.add_to(app)
    for router in (monitoring.router, openapi.router):
        app.include_router(router)
    pages.add_to(app)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    to_thread.current_default_thread_limiter().total_tokens = MOST_WRITERS + READING_THREADS
    try:
        database, settings = app.state.database, app.state.settings
        start_regrouping(database)
        handlers = [lease_watch(database, settings), regrouper(database), overview_keeper(database)]
        handlers += [bisector(database, settings, bisection_announcer(settings)), auto_bisector(database)]
        handlers.append(timing_keeper(database))
        if url := settings.webhook_url:
            handlers += [announcer(database, settings), webhook_caller(url.get_secret_value(), settings)]
        with running_tasks(database, handlers):
            yield
    finally:
        app.state.uploads.close()
