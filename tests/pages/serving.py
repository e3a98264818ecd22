"""The service for a browser to talk to."""

import socket
import threading
from contextlib import contextmanager

import httpx
import uvicorn

from app.settings import Settings
from tests.services import Service, prepared_app


@contextmanager
def served(database):
    """From a thread: a process of its own would import, and compile its templates, for every test."""
    config = uvicorn.Config(prepared_app(Settings(), database), log_config=None, access_log=False)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listening:
        url = f"http://127.0.0.1:{listening.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listening],), daemon=True)
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
                service = Service(http, database)
                service.url = url
                yield service
        finally:
            server.should_exit = True
            thread.join(60)
