"""The HTTP server around the service."""

import gc

import uvicorn

from app.service import create_app
from app.settings import Settings
from app.store.database import Database

DRAIN_SECONDS = 30


def make_server(settings: Settings, database: Database, host: str, port: int) -> uvicorn.Server:
    app = create_app(settings, database)
    app.state.intake.warm_up()
    gc.freeze()  # a full collection would otherwise walk every imported module in the middle of a page
    return uvicorn.Server(uvicorn.Config(app, host, port, timeout_graceful_shutdown=DRAIN_SECONDS))
