from workers.client import Client, UnavailableError
from workers.commands import result_lines

RUN = {"id": 1, "counts": {"crash": 1, "timeout": 0, "error": 0, "fail": 2}}
LOG = "CHIPBOARD-CASE: start a type=i32\nMemory access fault by GPU node-2\n"


def test_the_service_gives_the_telling_lines(shared_service, monkeypatch, capsys):
    monkeypatch.setattr(result_lines, "MOST_FAILURES", 2)
    tests = [{"name": "t", "code": "FAIL", "output": LOG}, {"name": "u", "code": "FAIL"}]
    with Client(shared_service.url, shared_service.token) as client:
        run = client.json("POST", "/runs", params={"suite": "told"}, json={"tests": tests})
        result_lines.print_failures(client, run)
    assert capsys.readouterr().out.splitlines() == [
        "  crash   t:a - Memory access fault by GPU node-2",
        "  fail    t - Memory access fault by GPU node-2",
        "  and 1 more",
    ]


def test_the_workers_own_lines_stand_in_when_the_service_is_away(monkeypatch, capsys):
    def away(*_, **__):
        raise UnavailableError("away")

    monkeypatch.setattr(Client, "get", away)
    with Client("http://127.0.0.1:1", "token") as client:
        result_lines.print_failures(client, RUN, [("fail", "t", "lane 3")])
    assert capsys.readouterr().out == "  fail    t - lane 3\n"
