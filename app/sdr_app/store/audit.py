"""The audit log. It refers to a study by its random id, so it holds no patient identifier."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection, select

from sdr_app.store.database import Repository
from sdr_app.store.schema.accounts import audit


class Action(StrEnum):
    IMPORTED = "imported"
    OPENED = "opened"
    OVERRODE = "overrode"
    OVERRODE_CHECKS = "overrode checks"
    DRAFTED = "drafted"
    REVIEWED = "reviewed"
    WITHDREW = "withdrew"
    ANNOTATED = "annotated"
    CREATED_EXPERIMENT = "created experiment"
    DELETED_EXPERIMENT = "deleted experiment"
    EXPORTED = "exported"
    SENT = "sent"
    DELETED = "deleted"
    SIGNED_IN = "signed in"
    ADDED_USER = "added user"
    REMOVED_USER = "removed user"
    SET_PASSWORD = "set password"


@dataclass(frozen=True)
class AuditEntry:
    created: datetime
    actor: str
    action: Action
    subject: str


def insert_audit_entry(connection: Connection, actor: str, action: Action, subject: str) -> None:
    """Record an action in the transaction that performs it."""
    connection.execute(audit.insert().values(who=actor, action=action, subject=subject))


class Audit(Repository):
    def record(self, actor: str, action: Action, subject: str) -> None:
        with self._database.begin_write() as connection:
            insert_audit_entry(connection, actor, action, subject)

    def list_entries(self) -> list[AuditEntry]:
        """Oldest first."""
        rows = self._database.fetch_rows(select(audit).order_by(audit.c.number))
        return [AuditEntry(row.created, row.who, Action(row.action), row.subject) for row in rows]
