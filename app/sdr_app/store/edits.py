"""Autosaved, unsubmitted form state, which survives a page reload."""

import json
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from sdr_app.store.database import Repository
from sdr_app.store.errors import StaleEditError
from sdr_app.store.reading_times import add_reading_time
from sdr_app.store.revisions import STALE
from sdr_app.store.schema.reviews import edits
from sdr_app.store.studies import find_study
from sdr_core import limits
from sdr_core.errors import InputError


@dataclass(frozen=True)
class Edit:
    content: dict[str, Any]
    """Form state, opaque to the store."""
    version: int


def validate_edit(content: dict[str, Any]) -> None:
    if len(json.dumps(content, ensure_ascii=False)) > limits.EDIT_CHARACTERS:
        raise InputError(f"The edit is longer than the limit of {limits.EDIT_CHARACTERS:,} characters.")


class Edits(Repository):
    """For each study, a reader has one edit of the review."""

    def get(self, study_id: str, reader: str) -> Edit | None:
        query = select(edits.c.content, edits.c.version).filter_by(study_id=study_id, reader=reader)
        return next((Edit(row.content, row.version) for row in self._database.fetch_rows(query)), None)

    def save(self, study_id: str, reader: str, content: dict[str, Any], based_on: int) -> int:
        """Replace version `based_on`, which is 0 where there is none, and return the new version."""
        validate_edit(content)
        key = {"study_id": study_id, "reader": reader}
        with self._database.begin_write() as connection:
            find_study(connection, study_id)
            if (connection.scalar(select(edits.c.version).filter_by(**key)) or 0) != based_on:
                raise StaleEditError(STALE)
            statement = edits.update().filter_by(**key) if based_on else edits.insert().values(key)
            connection.execute(statement.values(content=content, version=based_on + 1))
        return based_on + 1

    def add_reading_time(self, study_id: str, reader: str, seconds: float) -> None:
        """Count `seconds` towards the reader's next revision. It creates no edit."""
        with self._database.begin_write() as connection:
            find_study(connection, study_id)
            add_reading_time(connection, study_id, reader, seconds)
