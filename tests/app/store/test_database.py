import logging
import os
import random
import re
import signal
import socket
import tempfile
import traceback
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from sdr_app.store import engines
from sdr_app.store.database import Database
from sdr_app.store.schema.accounts import users
from sdr_app.store.schema.columns import metadata
from sdr_app.store.store import Store
from sdr_core.errors import InputError, ResourceError, ServiceError
from tests.app.servers import free_port

ACCOUNT = {"name": "zq-secret", "admin": False, "password_hash": ""}


@pytest.fixture
def location(tmp_path, database_url):
    return database_url or tmp_path / "sdr.sqlite"


@pytest.fixture
def short_timeout(monkeypatch):
    monkeypatch.setattr(engines, "TIMEOUT_SECONDS", 2)


def test_the_migrations_build_the_schema_that_the_code_uses(location):
    with closing(Database(location)) as database, database.begin_read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_newer_release_is_refused(location):
    with closing(Database(location)) as database, database.begin_write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer release"):
        Database(location)


def test_values_reach_neither_logs_nor_errors(location, caplog):
    caplog.set_level(logging.INFO, "sqlalchemy.engine")
    with (
        closing(Database(location)) as database,
        pytest.raises(ServiceError) as failure,
        database.begin_write() as writer,
    ):
        writer.execute(users.insert(), [ACCOUNT, ACCOUNT])
    assert "INSERT INTO users" in caplog.text
    assert ACCOUNT["name"] not in caplog.text + "".join(traceback.format_exception(failure.value))


def test_a_blocked_writer_times_out_while_readers_proceed(location, short_timeout):
    with closing(Database(location)) as database:
        with database.begin_write():
            with database.begin_read() as connection:
                assert connection.execute(users.select()).all() == []
            with pytest.raises(ServiceError, match="timed out"), database.begin_write():
                pass
        with database.begin_write() as connection:
            connection.execute(users.insert(), ACCOUNT)


def test_a_full_disk_is_reported(tmp_path):
    with closing(Database(tmp_path / "sdr.sqlite")) as database:
        with pytest.raises(ResourceError, match="disk is full"), database.begin_write() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 1")
            connection.execute(users.insert(), ACCOUNT | {"password_hash": "x" * 100_000})
        with database.begin_write() as connection:
            connection.execute(users.insert(), ACCOUNT)


def test_a_corrupt_file_is_reported_and_unchanged(tmp_path):
    (tmp_path / "sdr.sqlite").write_text("notes " * 500)
    with pytest.raises(ServiceError, match="corrupt"):
        Store(tmp_path)
    assert (tmp_path / "sdr.sqlite").read_text() == "notes " * 500


@pytest.mark.parametrize("name", [".", "films", "sdr.sqlite"])
def test_a_read_only_data_directory_is_reported(name):
    user = os.geteuid()
    with tempfile.TemporaryDirectory() as directory:
        data_dir = Path(directory)
        Store(data_dir).close()
        # File modes do not restrict root.
        owner = user or 65534
        for path in (data_dir, *data_dir.iterdir()):
            os.chown(path, owner, -1)
        (data_dir / name).chmod(0o500)
        os.seteuid(owner)
        try:
            with pytest.raises(InputError, match=f"{re.escape(directory)}.* is read-only"):
                Store(data_dir)
        finally:
            os.seteuid(user)


def test_a_database_that_becomes_read_only_is_reported(location):
    statement = "PRAGMA query_only = ON" if isinstance(location, Path) else "SET TRANSACTION READ ONLY"
    with closing(Database(location)) as database, pytest.raises(ServiceError, match="read-only"):  # noqa: SIM117
        with database.begin_write() as connection:
            connection.exec_driver_sql(statement)
            connection.execute(users.insert(), ACCOUNT)


def test_a_non_empty_directory_keeps_its_mode(tmp_path):
    (tmp_path / "notes").touch()
    tmp_path.chmod(0o755)
    Store(tmp_path).close()
    assert [path.stat().st_mode & 0o777 for path in (tmp_path, tmp_path / "films")] == [0o755, 0o700]


@pytest.mark.parametrize("url", ["mysql://sdr:hidden@127.0.0.1/sdr", "hidden", "postgresql://sdr:hidden@127.0.0.1:x/"])
def test_a_url_of_another_kind_is_refused_without_quoting_it(url):
    with pytest.raises(InputError, match="must look like") as failure:
        Database(url)
    assert "hidden" not in str(failure.value)


def test_a_server_that_is_down_or_unresponsive_is_reported(short_timeout):
    with pytest.raises(ServiceError, match="cannot be reached"):
        Database(f"postgresql://sdr@127.0.0.1:{free_port()}/sdr")
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(ServiceError, match="timed out"):
        Database(f"postgresql://sdr@127.0.0.1:{silent.getsockname()[1]}/sdr")


@pytest.mark.services
def test_a_refused_login_and_a_missing_database_are_reported(postgresql_url):
    with pytest.raises(ServiceError, match="refused the login"):
        Database(postgresql_url.replace("db-secret", "wrong"))
    with pytest.raises(ServiceError, match="does not exist"):
        Database(f"{postgresql_url}_other")


@pytest.mark.services
def test_queries_succeed_after_the_server_freezes_or_drops_the_connection(postgresql_url, short_timeout):
    with closing(Database(postgresql_url)) as database:
        with pytest.raises(ServiceError, match="timed out"), database.begin_read() as connection:
            backend = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
            os.kill(backend, signal.SIGSTOP)
            try:
                connection.execute(users.select())
            finally:
                os.kill(backend, signal.SIGCONT)
        with database.begin_read() as connection:
            backend = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
        with psycopg.connect(postgresql_url) as administrator:
            administrator.execute("SELECT pg_terminate_backend(%s, 5000)", [backend])
        with database.begin_write() as connection:
            assert connection.execute(users.insert().values(ACCOUNT)).inserted_primary_key == (ACCOUNT["name"],)


def test_no_copy_of_a_deleted_row_stays_in_a_page_that_sqlite_had_rearranged(tmp_path):
    rng = random.Random(0)
    names = [f"zq{number:04}qz" for number in rng.sample(range(8000), 8000)]
    rows = [ACCOUNT | {"name": name, "password_hash": name * rng.randrange(50)} for name in names]
    deleted = rng.sample(names, 4000)
    with closing(Database(tmp_path / "sdr.sqlite")) as database:
        with database.begin_write() as connection:
            connection.execute(users.insert(), rows)
            connection.exec_driver_sql("DELETE FROM users WHERE name = ?", [(name,) for name in deleted])
        database.vacuum()
        assert database.truncate_log()
        on_disk = b"".join(path.read_bytes() for path in tmp_path.iterdir()).decode("latin-1")
    assert set(re.findall(r"zq\d{4}qz", on_disk)) == set(names) - set(deleted)
