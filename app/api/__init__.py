"""The JSON routes."""

from fastapi import APIRouter

from app.api import comparisons, exports, gate, runs, suites, triage, uploads
from app.web.problems import MEDIA_TYPE, Problem

PREFIX = "/api/v1"

router = APIRouter(
    prefix=PREFIX,
    responses={
        status: {"model": Problem, "description": "`detail` names the cause.", "content": {MEDIA_TYPE: {}}}
        for status in ("4XX", 422, 503)
    },
)
for routes in (uploads, exports, runs, comparisons, gate, triage, suites):
    router.include_router(routes.router)
