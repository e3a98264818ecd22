import asyncio
import http.client
import json
import resource
import socket
import time
from contextlib import closing
from uuid import uuid4

import psutil
import pytest
from fastapi import HTTPException, Request
from sqlalchemy import create_engine

from app.api import receiving
from app.db.schema import open_database
from app.settings import Settings, sqlite_url
from tests.databases import on_postgresql
from tests.services import LiveService, bearer, lit_file, sign_in_link
from tests.web.browsing import HTML, signed_in
from workers.client.outbox import READER_DIED

LARGE = {f"test {number}": ("FAIL", uuid4().hex) for number in range(5000)}  # read by another process


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outages")
    database = open_database(sqlite_url(folder))
    service = LiveService(database, folder)
    service.env["TMPDIR"] = str(folder)
    with service:
        yield service
    database.close()


def spooled(live):
    """One folder may stay for the next upload."""
    return set(live.folder.glob("chipboard-spool-*/*"))


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_unavailable(answer):
    assert answer.status_code == 503 and int(answer.headers["retry-after"]) > 0, answer.text


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limits another process as only Linux can")
@pytest.mark.parametrize("full", ["the spool", "the database", "the database, from the reading process"])
def test_a_full_disk_is_a_503_until_there_is_room(live, full):
    tests = {"small": "PASS"} if full == "the database" else LARGE
    main = psutil.Process(live.process.pid)
    limited = main.children() if "process" in full else [main]
    runs, kept = live.items("/runs"), spooled(live)
    for process in limited:
        process.rlimit(resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    try:
        assert_unavailable(live.post(tests, revision=full))
        assert live.items("/runs") == runs
        eventually(lambda: spooled(live) <= kept)
    finally:
        for process in limited:
            process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert len(live.results(live.upload(tests, revision=full), limit=1000)) == len(tests)


def test_the_loss_of_the_reading_process_costs_one_retry(live):
    live.upload(LARGE, revision="before")
    for child in psutil.Process(live.process.pid).children():
        if "spawn_main" in " ".join(child.cmdline()):
            child.kill()
    assert_unavailable(answer := live.post(LARGE, revision="after"))
    assert READER_DIED in answer.text, "the outbox goes by these words"
    live.upload(LARGE, revision="after")


def test_a_client_that_leaves_in_mid_upload_leaves_nothing(live):
    body = lit_file({"whole": "PASS"})  # a file that would read well, were it taken for the whole body
    head = (
        f"POST /api/v1/runs?suite=left HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {live.token}\r\n"
        f"Content-Length: {len(body) + 100}\r\n\r\n"
    )
    # An upload that is refused takes the folder that was kept with it.
    eventually(lambda: live.post(b"{", suite="left").is_client_error and not spooled(live))
    with socket.create_connection(("127.0.0.1", live.port)) as client:
        client.sendall(head.encode() + body)
        eventually(lambda: spooled(live))
    eventually(lambda: not spooled(live) and '"status": 499' in live.log.read_text())
    assert live.items("/runs", suite="left") == []
    assert "Traceback" not in live.log.read_text().splitlines()[-1]


def test_a_refusal_reaches_a_client_that_sends_all_before_it_listens(live):
    with closing(http.client.HTTPConnection("127.0.0.1", live.port)) as client:
        client.request("POST", "/api/v1/runs?suite=s", b" " * 2**25, {"Connection": "close"})
        assert client.getresponse().status == 401


def test_logs_are_json_and_hold_no_secret(live):
    link = sign_in_link(live.database, live.token)
    start = live.log.stat().st_size
    live.http.get(link)
    secrets = [live.token, link.split("=")[1].split("&")[0], live.http.cookies["chipboard_session"]]
    signed_in(live.http, live.token)
    live.http.cookies.clear()
    live.http.get("/api/v1/runs/%0A%1B", headers=bearer(live.token))
    eventually(lambda: '"status": 422' in live.log.read_text()[start:])
    last = [json.loads(line) for line in live.log.read_text()[start:].splitlines()][-1]
    assert (last["event"], last["path"], last["token"][:7]) == ("request", "/api/v1/runs/\n\x1b", "upload-")
    assert not any(secret in live.log.read_text() for secret in secrets)


def test_a_sender_that_falls_silent_is_given_up_on(monkeypatch, tmp_path):
    monkeypatch.setattr(receiving, "SILENT_SECONDS", 0.01)
    request = Request({"type": "http", "headers": []}, asyncio.Event().wait)
    with pytest.raises(HTTPException, match="408"):
        asyncio.run(receiving.receive_files(request, tmp_path, Settings()))


@on_postgresql
def test_a_database_that_is_away_is_a_503_until_it_is_back(service):
    url = service.database.url
    signed_in(service.http, service.token)
    server = create_engine(url.set(database="postgres"), isolation_level="AUTOCOMMIT")
    with server.connect() as admin:
        admin.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS false")
        admin.exec_driver_sql(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{url.database}'"
        )
        for answer in (
            service.post({"a": "PASS"}),
            service.http.get("/healthz"),
            service.http.get("/sign-in", headers=HTML),
        ):
            assert_unavailable(answer)
            assert url.database not in answer.text
        admin.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS true")
    server.dispose()
    assert service.upload({"a": "PASS"})["total"] == 1
