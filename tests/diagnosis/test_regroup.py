"""Uploads are stored as earlier rules would have stored them: by a log's last line, with no category."""

from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import func, select, update
from typer.testing import CliRunner

from app.cli import main
from app.db.backup import read_backup
from app.db.database import Database
from app.db.snapshot import load_snapshot, read_snapshot
from app.diagnosis.failures import Category, diagnose
from app.diagnosis.rules import rules_version
from app.models import Cause, Task, now
from app.tasks.runner import run_next
from app.upkeep import removal
from app.upkeep.regroup import regrouper, start_regrouping
from tests.histories import History, names
from tests.services import bearer

FAULT = "GPU hang on ring 3\nexit"
WRONG = "mismatch at 3\nexit"
VERIFIER = "*** Bad machine code: no operands ***\nfound errors"


@pytest.fixture
def history(service):
    return History(service, tests=["a", "b", "c"])


@pytest.fixture
def old_rules(service, monkeypatch):
    def by_last_line(status, log, message, name):
        line = log.rpartition("\n")[2]
        return diagnose(status, log, message, name)._replace(message=line, signature=line, category=kind[0])

    kind = [Category.OTHER]

    @contextmanager
    def storing(category=Category.OTHER):
        kind[0] = category
        with monkeypatch.context() as patch:
            patch.setattr("app.diagnosis.assistant.diagnose", by_last_line)
            yield
        with service.database.write() as db:
            db.execute(update(Cause).values(rules_version=0))

    return storing


def failing(**logs):
    return {name: ("FAIL", log) for name, log in logs.items()}


def upgrade(database):
    start_regrouping(database)
    while run_next(database, regrouper(database)):
        with database.write() as db:
            db.execute(update(Task).values(due_at=now() - timedelta(seconds=1)))
    with database.read() as db:
        assert set(db.scalars(select(Cause.rules_version))) == {rules_version()}


def known(service, **fields):
    body = {"suite": "kernels", "title": "tracked"} | fields
    answer = service.http.post("/api/v1/known-issues", json=body, headers=bearer(service.new_token("triage")))
    assert answer.status_code == 201, answer.text
    return answer.json()


def verdict(history, base, changed):
    return history.service.get(f"/runs/{history.pull(base, changed)['id']}/gate")


@pytest.mark.parametrize("regrouped", [False, True])
def test_a_base_from_older_rules_is_judged_by_todays(service, history, old_rules, regrouped):
    with old_rules(Category.OTHER):
        history.main(1, failing(a=FAULT, b=WRONG))
    with old_rules(Category.CRASH):
        history.main(2, failing(a=WRONG))
    if regrouped:
        upgrade(service.database)
    same = verdict(history, 1, failing(a=FAULT, b=WRONG))
    assert (same["ok"], same["other_cause"]) == (True, [])
    assert names(verdict(history, 2, failing(a="free(): invalid pointer"))["blocking"]) == ["a"]


def test_regrouping_gives_the_lines_of_a_new_upload(service, history, old_rules):
    with old_rules():
        run = history.main(1, failing(a=FAULT, b=WRONG) | {"c": ("UNSUPPORTED", "needs fp64")})
    upgrade(service.database)
    assert {name: result["message"] for name, result in service.results(run).items()} == {
        "a": "GPU hang on ring 3",
        "b": "mismatch at 3",
        "c": "needs fp64",
    }
    assert [one["signature"] for one in service.get("/search", q="GPU hang")["failures"]] == [
        "GPU hang on ring N"
    ]


def test_a_known_issue_follows_its_failures_from_the_start(service, history, old_rules):
    with old_rules():
        history.main(1, failing(a=VERIFIER))
        history.main(2)
    issue = known(service, signature="found errors")
    start_regrouping(service.database)
    assert names(verdict(history, 2, failing(a=VERIFIER))["excused"]) == ["a"]
    upgrade(service.database)
    assert names(verdict(history, 2, failing(b=VERIFIER, c=WRONG))["blocking"]) == ["c"]

    headers = bearer(service.new_token("triage"))
    service.http.patch(f"/api/v1/known-issues/{issue['id']}", json={"signature": "other"}, headers=headers)
    assert names(verdict(history, 2, failing(a=VERIFIER))["blocking"]) == ["a"]


def test_a_known_issue_does_not_grow_into_a_signature_that_other_failures_have(service, history, old_rules):
    with old_rules():
        history.main(1, failing(a="mismatch at 1\nscan", b="mismatch at 2\nsort"))
        history.main(2)
    known(service, signature="scan")
    upgrade(service.database)
    assert names(verdict(history, 2, failing(a=WRONG, b=WRONG, c=WRONG))["blocking"]) == ["b", "c"]


def test_a_failure_whose_log_was_pruned_keeps_its_line_and_its_gravity(service, history, old_rules):
    with old_rules(Category.CRASH):
        run = history.main(1, failing(a="step 1\nmismatch at 3"))
    removal.prune(service.database, 1, [], [run["id"]])
    upgrade(service.database)
    [cluster] = service.items(f"/runs/{run['id']}/clusters")
    assert (cluster["signature"], cluster["category"]) == ("mismatch at N", "crash")


def test_the_command_regroups_released_data_and_a_copy_carries_it(database_url, tmp_path):
    database, copy = Database(database_url), Database(f"sqlite:///{tmp_path}/copy.db")
    load_snapshot(database, read_backup(Path(__file__).parent.parent / "db" / "schema-0001.backup"))
    with database.read() as db:
        uploads = db.scalar(select(func.count(Cause.part_id.distinct())))
    said = [
        CliRunner().invoke(main, ["db", "regroup", *flags], env={"CHIPBOARD_DB": database_url}).output
        for flags in ([], [], ["--all"])
    ]
    assert [int(text.split()[4]) for text in said] == [uploads, 0, uploads]
    load_snapshot(copy, read_snapshot(database))
    with copy.read() as db:
        assert set(db.scalars(select(Cause.rules_version))) == {rules_version()}
    database.close()
    copy.close()
