"""The time that a reader has spent on a study since their last saved revision."""

import math

from sqlalchemy import Connection

from sdr_app.store.schema.reviews import reading_times
from sdr_core.errors import InputError


def validate_seconds(seconds: float) -> None:
    if not 0 <= seconds < math.inf:
        raise InputError(f"seconds must be finite and at least 0, got {seconds}.")


def add_reading_time(connection: Connection, study_id: str, reader: str, seconds: float) -> None:
    validate_seconds(seconds)
    total = seconds + pop_reading_time(connection, study_id, reader)
    connection.execute(reading_times.insert().values(study_id=study_id, reader=reader, seconds=total))


def pop_reading_time(connection: Connection, study_id: str, reader: str) -> float:
    """Return the unsaved seconds, and reset them to 0."""
    statement = reading_times.delete().filter_by(study_id=study_id, reader=reader)
    return connection.scalar(statement.returning(reading_times.c.seconds)) or 0.0
