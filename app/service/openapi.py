"""The OpenAPI document."""

from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import TypeAdapter

from app.web.access import Reader
from app.web.problems import MEDIA_TYPE, Problem

_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
_ERRORS = {
    "4XX": {
        "description": "Refused, and nothing was changed. `detail` names the cause.",
        "content": _PROBLEM,
    },
    "503": {
        "description": "The disk is full or the database is away. Send the same request again later.",
        "headers": {"Retry-After": {"schema": {"type": "integer"}}},
        "content": _PROBLEM,
    },
}

router = APIRouter(include_in_schema=False)


@router.get("/openapi.json")
def get_openapi(request: Request, _: Reader) -> JSONResponse:
    return JSONResponse(_document(request.app))


def _document(app: FastAPI) -> dict[str, Any]:
    """FastAPI's, which types every error as plain JSON of its own shape."""
    document = app.openapi()
    schemas = {
        name: schema
        for name, schema in document["components"]["schemas"].items()
        if not name.endswith("ValidationError")
    }
    return document | {
        "servers": [{"url": app.state.settings.path_prefix or "/"}],
        "paths": {
            path: {method: _with_problems(operation) for method, operation in operations.items()}
            for path, operations in document["paths"].items()
        },
        "components": document["components"]
        | {"schemas": schemas | {"Problem": TypeAdapter(Problem).json_schema()}},
    }


def _with_problems(operation: dict[str, Any]) -> dict[str, Any]:
    answers = {status: answer for status, answer in operation["responses"].items() if status < "400"}
    return operation | {"responses": answers | _ERRORS}
