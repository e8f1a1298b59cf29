"""Transactions with the same semantics on SQLite and PostgreSQL, and translation of driver errors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Executable, Row, exc

from sdr_app.store import engines
from sdr_core.errors import InputError, ResourceError, SdrError, ServiceError
from sdr_core.extras import require_extra
lazy from sdr_app.store.postgresql import create_postgresql_engine

_WRITER_LOCK = int.from_bytes(b"sdr")
_TIMEOUT = "The database timed out; try again."
_DISK_FULL = "The database's disk is full; free some space and try again."
_LOGIN_FAILED = "The database refused the login; check the name and password in its URL."
_READ_ONLY = "The database is read-only; make it, and for SQLite the data directory, writable."
_CORRUPT = "The database file is corrupt; restore it from a backup."
_CHECKPOINT_TIMEOUT_MS = 100
_ERROR_MESSAGES = {
    "is full": _DISK_FULL,
    "no space left": _DISK_FULL,
    "readonly": _READ_ONLY,
    "read-only": _READ_ONLY,
    "unable to open": "The database file cannot be opened; check that the data directory exists and is writable.",
    "locked": _TIMEOUT,
    "timeout": _TIMEOUT,
    "authentication failed": _LOGIN_FAILED,
    "no password supplied": _LOGIN_FAILED,
    "does not exist": "The database, its user or one of its tables does not exist; check the database URL.",
    "permission denied": "The database user lacks a permission that SDR needs; make it the database's owner.",
    "not a database": _CORRUPT,
    "malformed": _CORRUPT,
    "disk i/o": "The database could not be written; check the disk and its free space.",
    "connection": "The database cannot be reached; check that it is running, and try again.",
}


class Database:
    def __init__(self, location: Path | str, *, create: bool = True) -> None:
        """Open a SQLite file or a PostgreSQL URL, and migrate its schema. An empty database needs `create`."""
        self._sqlite = isinstance(location, Path)
        if isinstance(location, Path):
            self._engine = engines.create_sqlite_engine(location)
        else:
            require_extra("postgres")
            self._engine = create_postgresql_engine(location)
        try:
            with self.begin_write() as connection:
                _migrate(connection, create)
        except SdrError:
            self.close()
            raise

    @contextmanager
    def begin_read(self) -> Iterator[Connection]:
        """A snapshot transaction, which blocks no writer."""
        with self._connect() as connection:
            connection.exec_driver_sql("BEGIN" if self._sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def begin_write(self) -> Iterator[Connection]:
        """A durable transaction. Writers are serialized, so its reads stay valid until it commits."""
        with self._connect() as connection:
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE" if self._sqlite else f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})"
            )
            yield connection
            connection.commit()

    def fetch_rows(self, query: Executable) -> Sequence[Row[Any]]:
        with self.begin_read() as connection:
            return connection.execute(query).all()

    def vacuum(self) -> None:
        """Rewrite SQLite's file. `secure_delete` alone misses copies of deleted rows in rearranged pages."""
        if self._sqlite:
            with self._connect() as connection:
                connection.exec_driver_sql("VACUUM")

    def truncate_log(self) -> bool:
        """Checkpoint and empty SQLite's write-ahead log. Return False if another transaction prevents it."""
        if not self._sqlite:
            return True
        with self._connect() as connection:
            # A checkpoint blocks every writer while it waits for readers.
            timeout_ms = connection.exec_driver_sql("PRAGMA busy_timeout").scalar()
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_CHECKPOINT_TIMEOUT_MS}")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {timeout_ms}")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        # A driver's message can quote patient data, so it is neither chained nor repeated.
        try:
            with self._engine.connect() as connection:
                yield connection
        except exc.TimeoutError:
            raise ServiceError(_TIMEOUT) from None
        except exc.DBAPIError as error:
            driver_message = str(error.orig).lower()
            fallback = f"The database failed ({type(error.orig).__name__}); try again."
            message = next((message for key, message in _ERROR_MESSAGES.items() if key in driver_message), fallback)
            raise (ResourceError if message == _DISK_FULL else ServiceError)(message) from None


class Repository:
    """The base of the classes that query one group of tables."""

    def __init__(self, database: Database) -> None:
        self._database = database


def _migrate(connection: Connection, create: bool) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "sdr_app.store:migrations")
    known_revisions = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision is None and not create:
        raise InputError("The database has no SDR tables; check --data-dir and --database-url.")
    if revision not in {None, *known_revisions}:
        raise InputError("This database was written by a newer release of SDR; upgrade SDR to open it.")
    command.upgrade(config, "head")
