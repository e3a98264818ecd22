import pytest

from tests.workers.client.scripted import ScriptedServer
from workers.client import Client


@pytest.fixture
def server():
    server = ScriptedServer()
    yield server
    server.stop()


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    return waits


@pytest.fixture
def client(server, waits):
    with Client(f"{server.url}/lab/", "secret\n", attempts=3) as client:
        yield client
