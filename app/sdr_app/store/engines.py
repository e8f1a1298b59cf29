"""The SQLite engine, and the timeout of both engines. Both keep SQL parameters out of errors and logs."""

import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event

TIMEOUT_SECONDS = 10
_DURABILITY_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON")
_ERASURE_PRAGMAS = ("foreign_keys=ON", "secure_delete=ON", "temp_store=MEMORY")


def create_sqlite_engine(path: Path) -> Engine:
    options = {"timeout": TIMEOUT_SECONDS, "isolation_level": None}
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args=options, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def set_pragmas(connection: sqlite3.Connection, _: Any) -> None:
        for pragma in (*_DURABILITY_PRAGMAS, *_ERASURE_PRAGMAS):
            connection.execute(f"PRAGMA {pragma}")

    return engine
