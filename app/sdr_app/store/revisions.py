"""Append-only revisions of reviews, and the checks that answers share with them."""

from typing import Any

from sqlalchemy import Connection, Select, exists, func, select

from sdr_app.store.errors import StaleEditError
from sdr_app.store.reading_times import validate_seconds
from sdr_app.store.schema.reviews import edits, reviews
from sdr_core import limits
from sdr_core.errors import InputError

STALE = "You saved a later version of this in another window, so this one was not saved; copy your text and reload."
IS_ACTIVE = reviews.c.withdrawn.is_(None)
_LATER = reviews.alias()
IS_LATEST = ~exists().where(
    _LATER.c.study_id == reviews.c.study_id, _LATER.c.reader == reviews.c.reader, _LATER.c.revision > reviews.c.revision
)


def add_revision(connection: Connection, study_id: str, reader: str, based_on: int, **row: Any) -> None:
    """Insert the revision after `based_on`, and delete the reader's autosaved edit."""
    require_revision(connection, study_id, reader, based_on)
    # Withdrawn revisions keep their numbers, from which the UIDs of exported reports are derived.
    last = connection.scalar(select(func.max(reviews.c.revision)).filter_by(study_id=study_id, reader=reader)) or 0
    connection.execute(reviews.insert().values(study_id=study_id, reader=reader, revision=last + 1, **row))
    connection.execute(edits.delete().filter_by(study_id=study_id, reader=reader))


def require_revision(connection: Connection, study_id: str, reader: str, expected: int) -> None:
    """Raise `StaleEditError` unless `expected` is the reader's latest active revision, or 0 if they have none."""
    latest = select(func.max(reviews.c.revision)).filter_by(study_id=study_id, reader=reader).where(IS_ACTIVE)
    if (connection.scalar(latest) or 0) != expected:
        raise StaleEditError(STALE)


def select_revisions(study_id: str, reader: str) -> Select[Any]:
    return select(reviews).filter_by(study_id=study_id, reader=reader).where(IS_ACTIVE).order_by(reviews.c.revision)


def validate_revision(text: str, seconds: float) -> None:
    if len(text) > limits.REPORT_CHARACTERS:
        raise InputError(f"The text is longer than the limit of {limits.REPORT_CHARACTERS:,} characters.")
    validate_seconds(seconds)
