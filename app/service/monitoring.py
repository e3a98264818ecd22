"""How the service is doing: its health, Prometheus metrics, and a log line for each request."""

import os
import time
from contextlib import suppress
from http import HTTPMethod
from pathlib import Path

import psutil
import structlog
from fastapi import APIRouter, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
    multiprocess,
)
from sqlalchemy import select
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import api
from app.fleet.views import count_jobs
from app.models import UNDER_WAY, Project
from app.web.access import Reader

SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 120)
OTHER = "other"
# Names the folder in which the processes of one service keep their counts.
SHARED_METRICS = "PROMETHEUS_MULTIPROC_DIR"

log = structlog.get_logger()
router = APIRouter(tags=["service"])


class Metrics:
    """No label takes its value from a request, so that no caller can make them many, or read a name."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        labels = ["method", "route"]
        self.requests = Counter(
            "chipboard_requests", "Requests answered.", [*labels, "status"], registry=registry
        )
        self.seconds = Histogram(
            "chipboard_request_seconds", "Time to answer.", labels, buckets=SECONDS, registry=registry
        )
        self.in_progress = Gauge(
            "chipboard_requests_in_progress",
            "Requests being answered.",
            registry=registry,
            multiprocess_mode="livesum",
        )

    def text(self) -> bytes:
        if not (folder := os.environ.get(SHARED_METRICS)):
            return generate_latest(self.registry)
        for file in Path(folder).glob("gauge_livesum_*.db"):
            if not psutil.pid_exists(process := int(file.stem.rpartition("_")[2])):
                with suppress(FileNotFoundError):
                    multiprocess.mark_process_dead(process)  # type: ignore[no-untyped-call]
        multiprocess.MultiProcessCollector(of_all := CollectorRegistry())  # type: ignore[no-untyped-call]
        return generate_latest(of_all)


class Recording:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            with self._metrics.in_progress.track_inprogress():
                return await self._app(scope, receive, noting_status)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method, route = scope["method"] if scope["method"] in HTTPMethod.__members__ else OTHER, _route(scope)
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.seconds.labels(method, route).observe(seconds)
        caller = scope.get("state", {}).get("caller")
        is_poll = route in ("/healthz", "/metrics") and status == 200
        (log.debug if is_poll else log.info)(
            "request",
            method=method,
            path=scope["path"],  # without the query, which may hold a sign-in link's code
            status=status,
            ms=round(seconds * 1000, 1),
            client=(scope.get("client") or [None])[0],
            token=caller.name if caller and caller.token else None,
        )


def _route(scope: Scope) -> str:
    """As it was declared, such as /api/v1/runs/{run_id}."""
    if "route" not in scope:
        return OTHER
    in_api = scope["path"].startswith(scope.get("root_path", "") + api.PREFIX)
    return f"{api.PREFIX if in_api else ''}{scope['route'].path.removeprefix(api.PREFIX)}"


@router.get("/healthz")
def healthz(request: Request) -> dict[str, str]:
    """200 when the database answers."""
    with request.app.state.database.read() as db:
        db.execute(select(Project.id).limit(1))
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(request: Request, caller: Reader) -> Response:
    """For Prometheus: this replica's requests, and the queue that all replicas share."""
    queue = CollectorRegistry()
    jobs = Gauge("chipboard_jobs", "Jobs that have not ended.", ["state"], registry=queue)
    with caller.read() as db:
        counts = count_jobs(db)
    for state in UNDER_WAY:
        jobs.labels(state).set(counts[state])
    text = request.app.state.metrics.text() + generate_latest(queue)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
