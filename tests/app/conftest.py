from contextlib import closing

import psycopg
import pytest

from sdr_app.store.store import Store
from tests.app import servers


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def database_url():
    """SQLite, unless a folder's own conftest says otherwise."""


@pytest.fixture
def store(data_dir, database_url):
    with closing(Store(data_dir, database_url)) as opened:
        yield opened


@pytest.fixture(scope="session")
def postgresql_server(require):
    require(servers.program("initdb"), "PostgreSQL")
    with servers.postgresql() as url:
        yield url


@pytest.fixture
def postgresql_url(postgresql_server):
    """An empty database."""
    with psycopg.connect(postgresql_server) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return postgresql_server


@pytest.fixture(scope="session")
def orthanc_url(require):
    require(servers.program("Orthanc") and servers.ORTHANC_PLUGIN.exists(), "Orthanc with its DICOMweb plug-in")
    with servers.orthanc() as url:
        yield url
