"""Drafting runs and their events, including stopped and failed runs."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, Row, exists, select

from sdr_app.store.audit import Action, insert_audit_entry
from sdr_app.store.database import Repository
from sdr_app.store.errors import NotFoundError
from sdr_app.store.schema.experiments import answers, items
from sdr_app.store.schema.runs import run_events, runs
from sdr_app.store.serialization import deserialize_report, serialize_report
from sdr_app.store.studies import find_film
from sdr_core.drafting.events import Event, Started
from sdr_core.drafting.run import Run
from sdr_core.drafting.serialization import deserialize_event, serialize_event
from sdr_core.generators.protocol import DraftStatus
from sdr_core.reports.report import Report
from sdr_core.selection.tally import list_not_assessed
from sdr_core.settings import Rule


@dataclass(frozen=True)
class StoredDraft:
    report: Report
    status: DraftStatus | None
    """`None` if the run stopped first."""


@dataclass(frozen=True)
class StoredRun:
    """A run's outcome, loaded without its events."""

    id: str
    study_id: str
    film_id: str
    reader: str
    blinded: bool
    started: Started
    """The model, the corpus, the settings and the seed."""
    drafts: tuple[StoredDraft, ...]
    winner: int | None
    """`None` if the run was stopped or failed."""
    error: str | None
    picks: dict[Rule, int]
    """The index of the draft that each rule selects."""
    created: datetime
    not_assessed: tuple[str, ...]
    """Findings whose absence from the run's drafts means nothing."""


class Runs(Repository):
    def save(
        self,
        film_id: str,
        events: Sequence[Event],
        reader: str,
        *,
        error: str | None = None,
        blinded: bool = False,
        picks: Mapping[Rule, int] | None = None,
    ) -> StoredRun:
        """Store a run. `events[0]` must be `Started`. A blinded run is hidden from a reader until they answer."""
        run_id = secrets.token_hex(16)
        row: dict[str, Any] = {"id": run_id, "film_id": film_id, "reader": reader, "blinded": blinded, "error": error}
        row |= {"started": serialize_event(events[0]), "picks": dict(picks or {}), **_serialize_outcome(events)}
        with self._database.begin_write() as connection:
            study_id = find_film(connection, film_id).study_id
            connection.execute(runs.insert().values(study_id=study_id, **row))
            _insert_events(connection, run_id, events)
            insert_audit_entry(connection, reader, Action.DRAFTED, study_id)
            return find_run(connection, runs.c.id == run_id)

    def extend(self, run_id: str, events: Sequence[Event], reader: str) -> None:
        """Add the events of a pruned draft that was finished on request."""
        with self._database.begin_write() as connection:
            find_run(connection, runs.c.id == run_id, is_visible_to(reader), ~runs.c.blinded)
            _insert_events(connection, run_id, events)
            outcome = _serialize_outcome(_load_events(connection, run_id))
            connection.execute(runs.update().filter_by(id=run_id).values(outcome))

    def get(self, run_id: str, reader: str) -> StoredRun:
        with self._database.begin_read() as connection:
            return find_run(connection, runs.c.id == run_id, is_visible_to(reader))

    def get_events(self, run_id: str, reader: str) -> list[Event]:
        with self._database.begin_read() as connection:
            find_run(connection, runs.c.id == run_id, is_visible_to(reader))
            return _load_events(connection, run_id)

    def list_for_study(self, study_id: str, reader: str) -> list[StoredRun]:
        """The study's runs that the reader may see, newest first."""
        query = select(runs).where(runs.c.study_id == study_id, is_visible_to(reader)).order_by(runs.c.created.desc())
        return [load_run(row) for row in self._database.fetch_rows(query)]


def is_visible_to(reader: str) -> ColumnElement[bool]:
    is_answered = items.c.run_id == runs.c.id, answers.c.item_id == items.c.id, answers.c.reader == reader
    return ~runs.c.blinded | exists().where(*is_answered)


def find_run(connection: Connection, *conditions: ColumnElement[bool]) -> StoredRun:
    row = connection.execute(select(runs).where(*conditions)).first()
    if row is None:
        raise NotFoundError("The run does not exist; its study may have been deleted.")
    return load_run(row)


def load_run(row: Row[Any]) -> StoredRun:
    started = cast(Started, deserialize_event(row.started))
    drafts = tuple(
        StoredDraft(deserialize_report(draft["report"]), draft["status"] and DraftStatus(draft["status"]))
        for draft in row.drafts
    )
    picks = {Rule(rule): index for rule, index in row.picks.items()}
    # The column is NULL for a run with no `Selected` event.
    not_assessed = tuple(list_not_assessed(started.model.checked) if row.not_assessed is None else row.not_assessed)
    origin = row.id, row.study_id, row.film_id, row.reader, row.blinded
    return StoredRun(*origin, started, drafts, row.winner, row.error, picks, row.created, not_assessed)


def _serialize_outcome(events: Sequence[Event]) -> dict[str, Any]:
    run = Run.of(events)
    drafts = [{"report": serialize_report(draft.report), "status": draft.status} for draft in run.drafts]
    selection = {"winner": run.selected.draft, "not_assessed": run.selected.not_assessed} if run.selected else {}
    return {"drafts": drafts, **selection}


def _insert_events(connection: Connection, run_id: str, events: Sequence[Event]) -> None:
    connection.execute(run_events.insert().values(run_id=run_id, events=[serialize_event(event) for event in events]))


def _load_events(connection: Connection, run_id: str) -> list[Event]:
    query = select(run_events.c.events).where(run_events.c.run_id == run_id).order_by(run_events.c.number)
    return [deserialize_event(fields) for batch in connection.scalars(query) for fields in batch]
