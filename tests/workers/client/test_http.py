import pytest

from tests.workers.client.scripted import files_sent
from workers.bundle import RunInfo
from workers.client import Client, RefusedError, UnavailableError, upload_files
from workers.client.files import select
from workers.errors import WorkerError


def test_pages_are_followed_under_a_path_prefix(server, client):
    server.answers += [(200, {"items": [1, 2], "next": "c"}), (200, {"items": [3], "next": None})]
    assert list(client.items("/runs", suite="s", branch=None)) == [1, 2, 3]
    last = server.requests[-1]
    assert (last.path, last.query) == ("/lab/api/v1/runs", {"limit": "1000", "suite": "s", "cursor": "c"})
    assert last.headers["Authorization"] == "Bearer secret"
    assert client.run_link(4) == f"{server.url}/lab/runs/4"


def test_an_upload_is_sent_whole_again_after_the_wait_asked_for(server, client, waits, tmp_path):
    (tmp_path / 'a"\n.xml').write_text("first")
    (tmp_path / "b.xml").write_text("second")
    files = select([f"{tmp_path}/*"]).result_files()
    server.answers += [(429, "", ("Retry-After", "7")), (502, "<html>"), (201, {"id": 1}), (200, {"id": 1})]
    sent = []
    for _ in range(2):
        assert upload_files(client, RunInfo(suite="s"), files, lambda *seen: sent.append(seen)) == {"id": 1}
    assert waits[0] == 7 and 0 < waits[1] < 1
    [body] = {request.body for request in server.requests}
    assert sent[-1] == (len(body), len(body))
    assert files_sent(server.requests[-1]) == {"a%22%0A.xml": b"first", "b.xml": b"second"}


@pytest.mark.parametrize(
    ("answer", "error", "cause", "tries"),
    [
        ((422, {"detail": "cut off at line 3"}), RefusedError, "422: cut off at line 3", 1),
        ((413, "<html>"), RefusedError, "413: .*Too Large", 1),
        ((301, "", ("Location", "/elsewhere")), RefusedError, "redirects to /elsewhere", 1),
        ((503, {"detail": "the disk is full"}), UnavailableError, "the disk is full", 3),
        ((200, "<html>Sign in"), UnavailableError, "right address", 1),
    ],
)
def test_errors_name_their_cause(server, client, answer, error, cause, tries):
    server.answers += [answer] * 3
    with pytest.raises(error, match=cause):
        client.get("/runs/1")
    assert len(server.requests) == tries


def test_a_service_that_is_down_is_tried_again(server, client, waits):
    server.stop()
    with pytest.raises(UnavailableError, match="cannot reach"):
        client.post("/runs")
    assert len(waits) == 2


@pytest.mark.parametrize(
    ("address", "token"), [("localhost:8080", ""), ("http://localhost:port", ""), ("http://localhost", "é")]
)
def test_bad_settings_are_named(address, token):
    with pytest.raises(WorkerError, match="CHIPBOARD_"):
        Client(address, token)
