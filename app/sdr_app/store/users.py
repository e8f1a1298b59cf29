"""Accounts and sessions."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection, or_, select

from sdr_app.store.audit import Action, insert_audit_entry
from sdr_app.store.database import Repository
from sdr_app.store.errors import NotFoundError
from sdr_app.store.schema.accounts import audit, sessions, users
from sdr_app.store.schema.experiments import answers, assignments
from sdr_app.store.schema.reviews import edits, reading_times, reviews
from sdr_core.errors import InputError

SESSION_LIFETIME = timedelta(hours=12)
MIN_PASSWORD_LENGTH = 8
_HASHER = PasswordHasher()


@dataclass(frozen=True)
class User:
    name: str
    admin: bool


class Users(Repository):
    def list_all(self) -> list[User]:
        return [User(row.name, row.admin) for row in self._database.fetch_rows(select(users).order_by(users.c.name))]

    def add(self, user: User, password: str, actor: str) -> None:
        if not re.fullmatch(r"\w[\w.@'-]{0,63}", user.name):
            raise InputError("A user name has 1 to 64 letters, digits or the characters . @ ' - _ and no spaces.")
        password_hash = _hash_password(password)
        with self._database.begin_write() as connection:
            if user.name.casefold() in {name.casefold() for name in connection.scalars(select(users.c.name))}:
                raise InputError(f"There is already a user named {user.name}.")
            if user.name.casefold() in {name.casefold() for name in _list_reserved_names(connection)}:
                raise InputError(f"A removed account named {user.name} still has stored work; choose another name.")
            connection.execute(users.insert().values(name=user.name, admin=user.admin, password_hash=password_hash))
            insert_audit_entry(connection, actor, Action.ADDED_USER, user.name)

    def set_password(self, name: str, password: str, actor: str) -> None:
        """This also signs the user out everywhere."""
        password_hash = _hash_password(password)
        with self._database.begin_write() as connection:
            _require_user(connection, name)
            connection.execute(users.update().filter_by(name=name).values(password_hash=password_hash))
            connection.execute(sessions.delete().filter_by(name=name))
            insert_audit_entry(connection, actor, Action.SET_PASSWORD, name)

    def remove(self, name: str, actor: str) -> None:
        """The user's reviews and answers stay, and no later account can take a name that has any."""
        with self._database.begin_write() as connection:
            _require_user(connection, name)
            connection.execute(users.delete().filter_by(name=name))
            connection.execute(reading_times.delete().filter_by(reader=name))
            connection.execute(assignments.update().filter_by(reader=name).values(unsaved_seconds=0))
            insert_audit_entry(connection, actor, Action.REMOVED_USER, name)

    def sign_in(self, name: str, password: str) -> str | None:
        """A new session's token, or `None` if the name or password is wrong."""
        with self._database.begin_read() as connection:
            account = connection.execute(select(users).filter_by(name=name)).first()
        if not _verify_password(account.password_hash if account else None, password) or account is None:
            return None
        token = secrets.token_urlsafe(32)
        with self._database.begin_write() as connection:
            connection.execute(sessions.delete().where(sessions.c.created < datetime.now(UTC) - SESSION_LIFETIME))
            connection.execute(sessions.insert().values(token_hash=_hash_token(token), name=account.name))
            insert_audit_entry(connection, account.name, Action.SIGNED_IN, "")
        return token

    def get_session_user(self, token: str) -> User | None:
        query = select(users.c.name, users.c.admin).join(sessions).filter_by(token_hash=_hash_token(token))
        rows = self._database.fetch_rows(query.where(sessions.c.created > datetime.now(UTC) - SESSION_LIFETIME))
        return User(rows[0].name, rows[0].admin) if rows else None

    def sign_out(self, token: str) -> None:
        with self._database.begin_write() as connection:
            connection.execute(sessions.delete().filter_by(token_hash=_hash_token(token)))


def _list_reserved_names(connection: Connection) -> Sequence[str]:
    """Removed accounts with stored work. Work is keyed by name, so a new account of that name would inherit it."""
    has_work = or_(*(audit.c.subject.in_(select(table.c.reader)) for table in (reviews, answers, edits)))
    has_work |= audit.c.subject.in_(select(assignments.c.reader).where(assignments.c.edit_version > 0))
    return connection.scalars(select(audit.c.subject).where(audit.c.action == Action.REMOVED_USER, has_work)).all()


def _hash_password(password: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise InputError(f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")
    return _HASHER.hash(password)


def _verify_password(password_hash: str | None, password: str) -> bool:
    if password_hash is None:
        _HASHER.hash(password)  # Equal timing for an unknown name and a wrong password.
        return False
    with suppress(VerificationError):
        return _HASHER.verify(password_hash, password)
    return False


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _require_user(connection: Connection, name: str) -> None:
    if connection.scalar(select(users.c.name).filter_by(name=name)) is None:
        raise NotFoundError(f"There is no user named {name}.")
