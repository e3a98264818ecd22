import os
from contextlib import ExitStack, contextmanager
from uuid import uuid4

import pytest
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, settings
from sqlalchemy import create_engine, make_url

from app.service import create_app
from app.settings import Settings, sqlite_url
from app.store.schema import open_database
from tests.needs import need
from tests.services import LiveService, Service

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_data(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("CHIPBOARD_")]:
            patch.delenv(name)
        for name in ("XDG_DATA_HOME", "XDG_STATE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("home")))
        yield


@contextmanager
def _postgresql_database():
    server = os.environ.get("TEST_POSTGRESQL")
    need(server, "set TEST_POSTGRESQL to the URL of a PostgreSQL server on which tests may create databases")
    url, name = make_url(server).set(drivername="postgresql+psycopg"), f"chipboard_test_{uuid4().hex}"
    engine = create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture
def postgresql_url():
    with _postgresql_database() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """Of an empty database. A test that uses it runs on both kinds."""
    return sqlite_url(tmp_path) if request.param == "sqlite" else request.getfixturevalue("postgresql_url")


@pytest.fixture
def database(database_url):
    opened = open_database(database_url)
    yield opened
    opened.close()


@pytest.fixture
def service_with(database):
    """Makes a service in this process, with the settings given."""
    with ExitStack() as stack:
        yield lambda **given: Service(
            stack.enter_context(TestClient(create_app(Settings(**given), database))), database
        )


@pytest.fixture
def service(service_with):
    return service_with()


@pytest.fixture
def live_service(tmp_path):
    database = open_database(sqlite_url(tmp_path / "data"))
    with LiveService(database, tmp_path) as live:
        yield live
    database.close()
