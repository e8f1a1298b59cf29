"""The PostgreSQL engine. It needs the `postgres` extra, so it is imported only for a database URL."""

from typing import Any

import psycopg
from sqlalchemy import Engine, create_engine, event, exc, make_url

from sdr_app.store import engines
from sdr_core.errors import InputError


def create_postgresql_engine(location: str) -> Engine:
    try:
        url = make_url(location)
    except exc.ArgumentError, ValueError:
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError("The database URL must look like postgresql://USER:PASSWORD@HOST/DATABASE.")
    engine = create_engine(url.set(drivername="postgresql+psycopg"), pool_pre_ping=True, hide_parameters=True)

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Any, record: Any, arguments: Any, options: dict[str, Any]) -> psycopg.Connection[Any]:
        connection = _TimeoutConnection.connect(*arguments, **{"connect_timeout": engines.TIMEOUT_SECONDS, **options})
        # A client that disconnects during a write must not hold the writer lock indefinitely.
        connection.execute("SET idle_in_transaction_session_timeout = '60s'")
        connection.commit()
        return connection

    return engine


class _TimeoutConnection(psycopg.Connection[Any]):
    """A client-side timeout, since PostgreSQL's own timeouts do not fire on an unresponsive server."""

    def wait(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().wait(*arguments, **{"timeout": engines.TIMEOUT_SECONDS, **options})
        except psycopg.OperationalError:
            if self.info.transaction_status is psycopg.pq.TransactionStatus.ACTIVE:
                self.close()
                raise psycopg.OperationalError("timeout") from None
            raise
