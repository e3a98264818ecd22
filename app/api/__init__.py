"""The JSON routes."""

from fastapi import APIRouter, FastAPI
from starlette.routing import Match
from starlette.types import Scope

from app.api import (
    bisections,
    cascades,
    comparisons,
    expectations,
    exports,
    fleet,
    gate,
    names,
    queries,
    removal,
    reports,
    runs,
    suites,
    timing,
    triage,
    uploads,
)

PREFIX = "/api/v1"


class _UnderPrefix(APIRouter):
    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        """Spares each page a try of every route here."""
        return super().matches(scope) if PREFIX in scope["path"] else (Match.NONE, {})


def add_to(app: FastAPI) -> None:
    # On its own, since FastAPI goes through all the routes around one at each level of routers.
    app.include_router(uploads.router, prefix=PREFIX)
    app.include_router(_others)


_others = _UnderPrefix(prefix=PREFIX)
for routes in (
    exports,
    runs,
    names,
    removal,
    comparisons,
    queries,
    gate,
    reports,
    timing,
    triage,
    expectations,
    cascades,
    suites,
    fleet,
    bisections,
):
    _others.include_router(routes.router)
