"""The HTML pages."""

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse


def add_to(app: FastAPI) -> None:
    pass


def error_page(request: Request, status: int, detail: str) -> Response:
    return PlainTextResponse(detail, status)
