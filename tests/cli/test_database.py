import threading
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fastapi.testclient import TestClient
from sqlalchemy import func, make_url, select, text, update
from typer.testing import CliRunner

from app.cli import main
from app.db.backup import write_backup
from app.db.schema import open_database
from app.db.snapshot import Start, read_snapshot
from app.models import Base, Blob, Part, now
from app.settings import Settings, sqlite_url
from tests.databases import on_sqlite
from tests.services import Service, bearer, prepared_app
from tests.web.routes import fill, read_everything


def chipboard(url, *words, status=0):
    result = CliRunner().invoke(main, list(map(str, words)), env={"CHIPBOARD_DB": url})
    assert result.exit_code == status, (result.output, result.exception)
    return result.output


def answers(service):
    return {path: (one.status_code, one.text) for path, one in read_everything(service.http).items()}


def rows(database):
    with database.read() as db:
        return {
            t.name: db.execute(select(t).order_by(*t.primary_key)).all() for t in Base.metadata.sorted_tables
        }


def delete_run(service, run_id):
    return service.http.delete(
        f"/api/v1/runs/{run_id}", headers=bearer(service.new_token("admin"))
    ).status_code


def blobs(service):
    with service.database.read() as db:
        return db.scalar(select(func.count()).select_from(Blob))


@pytest.mark.parametrize(
    ("database_url", "way"),
    [("sqlite", "copy"), ("sqlite", "backup"), ("postgresql", "backup")],
    indirect=["database_url"],
)
def test_the_other_kind_of_database_gives_the_same_answers(service, database_url, way, request, tmp_path):
    fill(service)
    deleted = service.upload({"gone": "PASS"})["id"]
    assert delete_run(service, deleted) == 204
    target = (
        request.getfixturevalue("postgresql_url")
        if service.database.is_sqlite
        else sqlite_url(tmp_path / "new")
    )
    if way == "copy":
        open_database(target).close()  # as a service that was started too early leaves it
        chipboard(database_url, "db", "copy", target)
    else:
        chipboard(database_url, "db", "backup", tmp_path / "backup")
        assert (tmp_path / "backup").stat().st_mode & 0o077 == 0
        chipboard(target, "db", "restore", tmp_path / "backup")

    database = open_database(target)
    assert rows(database) == rows(service.database)
    with TestClient(prepared_app(Settings(), database)) as http:
        copy = Service(http, database)
        assert answers(copy) == answers(service)
        assert copy.post({"next": "PASS"}, bearer(service.token)).json()["id"] == deleted + 1
        fill(copy, "more")
    database.close()


def test_a_backup_is_of_one_moment(service, tmp_path):
    fill(service)
    before = rows(service.database)

    def interrupted():
        for place, record in enumerate(read_snapshot(service.database)):
            if place == 2:
                writer = threading.Thread(target=fill, args=(service, "meanwhile"))
                writer.start()
                writer.join()
            yield record

    write_backup(interrupted(), tmp_path / "backup")
    chipboard(url := sqlite_url(tmp_path / "new"), "db", "restore", tmp_path / "backup")
    assert rows(open_database(url)) == before != rows(service.database)


def test_nothing_is_overwritten_unasked(service, database_url, tmp_path):
    fill(service)
    before, file = rows(service.database), tmp_path / "backup"
    chipboard(database_url, "db", "backup", file)
    assert "--overwrite" in chipboard(database_url, "db", "backup", file, status=2)
    chipboard(database_url, "db", "backup", file, "--overwrite")
    (tmp_path / "notes").write_text("mine")
    assert "not a backup" in chipboard(
        database_url, "db", "backup", tmp_path / "notes", "--overwrite", status=2
    )
    assert "holds data" in chipboard(database_url, "db", "restore", file, status=2)
    assert "itself" in chipboard(database_url, "db", "copy", database_url, status=2)
    kept = file.read_bytes()
    assert "no Chipboard database" in chipboard(
        sqlite_url(tmp_path / "typo"), "db", "backup", file, "--overwrite", status=2
    )
    assert rows(service.database) == before and file.read_bytes() == kept


@on_sqlite
def test_a_bad_backup_restores_nothing(service, database_url, tmp_path):
    fill(service)
    file, target = tmp_path / "backup", sqlite_url(tmp_path / "new")
    chipboard(database_url, "db", "backup", file)
    whole = file.read_bytes()
    write_backup(iter([Start("9999")]), file, overwrite=True)
    for content, message in (
        (file.read_bytes(), "newer Chipboard (schema 9999)"),
        (whole.replace(b"backup 1", b"backup 2"), "newer Chipboard (format 2)"),
        (b"", "not a file from"),
        (whole[:19], "cut short"),
        (whole[:-1], "cut short"),
        (whole[:-500], "cut short"),
        (whole[:-500] + bytes([whole[-500] ^ 1]) + whole[-499:], "damaged"),
    ):
        file.write_bytes(content)
        assert message in chipboard(target, "db", "restore", file, status=2)
    file.write_bytes(whole)
    chipboard(target, "db", "restore", file)


def test_a_newer_database_is_refused(database, database_url, tmp_path):
    with database.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    for words in (["serve"], ["token", "list"], ["db", "backup", tmp_path / "backup"]):
        assert "written by a newer Chipboard" in chipboard(database_url, *words, status=2)


def test_the_migrations_make_the_models_schema(database):
    with database.read() as db:
        assert compare_metadata(MigrationContext.configure(db.connection()), Base.metadata) == []


def test_deleting_a_run_undoes_its_upload(service, database_url):
    fill(service)
    before, blobs_before = answers(service), blobs(service)
    shared_log = service.get(f"/runs/2/results/{2**32}")["log"]
    tests = {"s :: add_f16.cu": ("FAIL", shared_log), "s :: mul_i8.cu": ("FAIL", "its own")}
    first, second = (service.upload(tests, revision="r3", chipset=chipset) for chipset in ("gfx90a", "typo"))
    assert answers(service) != before and blobs(service) > blobs_before

    assert "no run 99" in chipboard(database_url, "db", "delete-run", first["id"], 99, status=2)
    chipboard(database_url, "db", "delete-run", first["id"])
    assert service.get(f"/runs/{second['id']}/results/{2**32 + 1}")["log"] == "its own"
    assert (delete_run(service, second["id"]), delete_run(service, second["id"])) == (204, 404)
    assert answers(service) == before and blobs(service) == blobs_before
    assert service.upload(tests, revision="r3", chipset="gfx90a")["id"] > second["id"]

    for run in service.items("/runs"):
        delete_run(service, run["id"])
    assert blobs(service) == 0
    assert all(one.status_code < 500 for one in read_everything(service.http, "/").values())


def test_pruning_takes_only_what_is_asked_for(service, database_url):
    fill(service)
    service.upload({"s :: add_f16.cu": ("FAIL", "of a branch")}, branch="pr", chipset="gfx90a")
    with service.database.write() as db:
        db.execute(update(Part).values(created_at=now() - timedelta(days=100)))
    young = service.upload({"s :: add_f16.cu": ("FAIL", "young")}, chipset="sm_90")["id"]
    before, blobs_before = answers(service), blobs(service)

    def prune(*words, status=0):
        return chipboard(database_url, "db", "prune", *words, status=status)

    assert "Say what to delete" in prune(status=2)
    assert "No suite" in prune("--runs-older-than", 0, "--suite", "typo", status=2)
    assert "would delete 2 runs" in prune("--runs-older-than", 30, "--dry-run")
    prune("--runs-older-than", 101, "--logs-older-than", 101)
    assert answers(service) == before

    prune("--logs-older-than", 30)
    prune("--logs-older-than", 30)
    old = service.get(f"/runs/2/results/{2**32}")
    assert (
        (old["status"], old["duration"]) == ("fail", 0.25)
        and "wrong sum" in old["message"]
        and not old["log"]
    )
    assert sum("pruned" in warning for warning in service.get("/runs/2")["warnings"]) == 1
    assert service.get(f"/runs/{young}/results/{2**32}")["log"] == "young"
    assert blobs(service) < blobs_before

    prune("--runs-older-than", 30)
    assert [run["id"] for run in service.items("/runs")] == [young, 2]


def test_a_database_that_was_never_made_is_not_said_to_be_away(postgresql_server):
    url = make_url(postgresql_server).set(database="never_made").render_as_string(hide_password=False)
    assert "createdb" in chipboard(url, "db", "delete-run", 1, status=2)
