"""Blinded annotation. All readers of an item get the same options, each reader in a different random order."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, exists, select, true

from sdr_app.store.answers import Answer
from sdr_app.store.audit import Action, insert_audit_entry
from sdr_app.store.database import Repository
from sdr_app.store.edits import Edit, validate_edit
from sdr_app.store.errors import NotFoundError, StaleEditError
from sdr_app.store.items import Experiment, Item, load_items
from sdr_app.store.options import Options, group_drafts, normalize_report
from sdr_app.store.protocols import DEFAULT_EXPERIMENT
from sdr_app.store.reading_times import validate_seconds
from sdr_app.store.revisions import STALE, validate_revision
from sdr_app.store.schema.experiments import answers, assignments, items
from sdr_app.store.schema.runs import runs
from sdr_app.store.schema.studies import studies
from sdr_app.store.serialization import deserialize_answer, serialize_answer
from sdr_core.reports.report import Report

_LATER = answers.alias()
_IS_LATEST = ~exists().where(
    _LATER.c.item_id == answers.c.item_id, _LATER.c.reader == answers.c.reader, _LATER.c.revision > answers.c.revision
)


@dataclass(frozen=True)
class Annotation:
    item_id: str
    reader: str
    revision: int
    options: Options
    answer: Answer
    created: datetime

    @property
    def preferred_drafts(self) -> tuple[int, ...]:
        return tuple(sorted(draft for option in self.answer.preferred for draft in self.options[option]))


@dataclass(frozen=True)
class AnnotationTask:
    """All that one reader may see of an item. It holds no arm, score or draft index."""

    item_id: str
    study_id: str
    film_id: str
    options: tuple[Report, ...]
    reference: Report | None
    not_assessed: tuple[str, ...]
    """Empty except in the default experiment, since it would identify an arm."""
    saved: Answer | None
    revision: int
    """The revision of `saved`, or 0."""
    edit: Edit | None
    selected_options: tuple[int, ...]
    """The options that models selected. Empty until the reader has answered, or if the protocol hides them."""


class TaskState(StrEnum):
    NEW = "new"
    EDITING = "editing"
    DONE = "done"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class QueueEntry:
    item_id: str
    study_id: str
    study_number: int
    state: TaskState


@dataclass(frozen=True)
class ItemLocation:
    experiment_id: str
    study_id: str
    film_id: str | None
    """The film that the drafts describe. `None` until a study of the default experiment has drafts."""


class Annotations(Repository):
    def get_queue(self, experiment: Experiment, reader: str) -> list[QueueEntry]:
        """The reader's ready items, in an order that is fixed and particular to that reader."""
        in_experiment = items.c.experiment_id == experiment.id
        assigned = select(assignments).join(items).where(in_experiment, assignments.c.reader == reader)
        answered = select(answers).join(items).where(in_experiment, answers.c.reader == reader, _IS_LATEST)
        with self._database.begin_read() as connection:
            is_editing = {row.item_id: row.edit_version > 0 for row in connection.execute(assigned)}
            is_skipped = {row.item_id: deserialize_answer(row.answer).skipped for row in connection.execute(answered)}
            if experiment.id == DEFAULT_EXPERIMENT:
                query = select(studies.c.id, studies.c.number).where(_is_in_default_experiment())
                entries = [(row.id, row.id, row.number) for row in connection.execute(query.order_by("number"))]
            else:
                query = select(items.c.id, items.c.study_id, studies.c.number).join(studies).where(in_experiment)
                rows = connection.execute(query.where(items.c.ready))
                entries = [tuple(row) for row in rows if row.id in is_editing or not experiment.protocol.readers]
                entries.sort(key=lambda entry: hashlib.sha256(ascii((entry[0], reader)).encode()).digest())

        def get_state(item_id: str) -> TaskState:
            if is_editing.get(item_id):
                return TaskState.EDITING
            if item_id in is_skipped:
                return TaskState.SKIPPED if is_skipped[item_id] else TaskState.DONE
            return TaskState.NEW

        return [QueueEntry(item_id, study_id, number, get_state(item_id)) for item_id, study_id, number in entries]

    def get_task(self, item_id: str, reader: str) -> AnnotationTask | None:
        """`None` for a study of the default experiment with no finished blinded run. The first call fixes the order."""
        with self._database.begin_write() as connection:
            opened = _open_assignment(connection, item_id, reader)
            if opened is None:
                return None
            item, assignment = opened
            latest = _find_latest(connection, item_id, reader)
        protocol = item.experiment.protocol
        is_revealed = protocol.reveal_selection and latest is not None and not latest.answer.skipped
        has_selected = [any(item.drafts[draft].selected for draft in option) for option in assignment.options]
        return AnnotationTask(
            item_id=item.id,
            study_id=item.study_id,
            film_id=item.film_id,
            options=_list_option_reports(item, assignment.options),
            reference=item.reference if protocol.show_reference else None,
            not_assessed=item.run.not_assessed if item.run else (),
            saved=latest.answer if latest else None,
            revision=latest.revision if latest else 0,
            edit=Edit(assignment.edit, assignment.edit_version) if assignment.edit_version else None,
            selected_options=tuple(index for index, selected in enumerate(has_selected) if selected and is_revealed),
        )

    def locate_item(self, item_id: str) -> ItemLocation | None:
        """`None` if `item_id` is neither an item nor a study of the default experiment."""
        with self._database.begin_read() as connection:
            if row := connection.execute(select(items).filter_by(id=item_id)).first():
                return ItemLocation(row.experiment_id, row.study_id, row.film_id)
            is_default = connection.scalar(
                select(studies.c.id).filter_by(id=item_id).where(_is_in_default_experiment())
            )
        return ItemLocation(DEFAULT_EXPERIMENT, item_id, None) if is_default else None

    def save_edit(self, item_id: str, reader: str, content: dict[str, Any], based_on: int) -> int:
        """Replace version `based_on` of the reader's unsaved answer, which is 0 at first. Return the new version."""
        validate_edit(content)
        with self._database.begin_write() as connection:
            if _require_assignment(connection, item_id, reader)[1].edit_version != based_on:
                raise StaleEditError(STALE)
            statement = assignments.update().filter_by(item_id=item_id, reader=reader)
            connection.execute(statement.values(edit=content, edit_version=based_on + 1))
        return based_on + 1

    def add_reading_time(self, item_id: str, reader: str, seconds: float) -> None:
        """Count `seconds` towards the reader's next revision of an item that they have opened."""
        validate_seconds(seconds)
        statement = assignments.update().filter_by(item_id=item_id, reader=reader)
        with self._database.begin_write() as connection:
            connection.execute(statement.values(unsaved_seconds=assignments.c.unsaved_seconds + seconds))

    def save(
        self, item_id: str, reader: str, answer: Answer, *, based_on: int, edit_version: int | None = None
    ) -> Annotation:
        """Save the revision after `based_on`, which is 0 at first. `answer.seconds` is added to the reading time.

        It replaces the reader's edit, which must have `edit_version` if that is given.
        """
        validate_revision(answer.comment, answer.seconds)
        key = {"item_id": item_id, "reader": reader}
        with self._database.begin_write() as connection:
            item, assignment = _require_assignment(connection, item_id, reader)
            answer.validate(_list_option_reports(item, assignment.options))
            latest = _find_latest(connection, item_id, reader)
            if based_on != (latest.revision if latest else 0) or edit_version not in (None, assignment.edit_version):
                raise StaleEditError(STALE)
            seconds = answer.seconds + assignment.unsaved_seconds + (latest.answer.seconds if latest else 0)
            fields = serialize_answer(replace(answer, seconds=seconds))
            connection.execute(answers.insert().values(**key, revision=based_on + 1, answer=fields))
            connection.execute(
                assignments.update().filter_by(**key).values(edit=None, edit_version=0, unsaved_seconds=0)
            )
            insert_audit_entry(connection, reader, Action.ANNOTATED, item.study_id)
            return _list_revisions(connection, item_id, reader)[-1]

    def list_revisions(self, item_id: str, reader: str) -> list[Annotation]:
        """The reader's revisions, oldest first."""
        with self._database.begin_read() as connection:
            return _list_revisions(connection, item_id, reader)


def load_annotations(
    connection: Connection, *conditions: ColumnElement[bool], earlier_revisions: bool = False
) -> list[Annotation]:
    """`conditions` may refer to `answers` and `items`."""
    same_assignment = and_(assignments.c.item_id == answers.c.item_id, assignments.c.reader == answers.c.reader)
    query = select(answers, assignments.c.options).select_from(answers.join(items).join(assignments, same_assignment))
    query = query.where(*conditions, true() if earlier_revisions else _IS_LATEST)
    return [
        Annotation(item_id, reader, revision, tuple(map(tuple, options)), deserialize_answer(answer), created)
        for item_id, reader, revision, answer, created, options in connection.execute(
            query.order_by(answers.c.reader, answers.c.revision)
        )
    ]


def _list_revisions(connection: Connection, item_id: str, reader: str) -> list[Annotation]:
    return load_annotations(connection, items.c.id == item_id, answers.c.reader == reader, earlier_revisions=True)


def _find_latest(connection: Connection, item_id: str, reader: str) -> Annotation | None:
    return next(reversed(_list_revisions(connection, item_id, reader)), None)


def _list_option_reports(item: Item, options: Sequence[Sequence[int]]) -> tuple[Report, ...]:
    return tuple(normalize_report(item.drafts[drafts[0]].report) for drafts in options)


def _is_in_default_experiment() -> ColumnElement[bool]:
    """Excludes the studies of other experiments: the first model's drafts of such a study could identify an arm."""
    return exists().where(items.c.id == studies.c.id) | ~exists().where(items.c.study_id == studies.c.id)


def _require_assignment(connection: Connection, item_id: str, reader: str) -> tuple[Item, Row[Any]]:
    if opened := _open_assignment(connection, item_id, reader):
        return opened
    raise NotFoundError("The study has no blinded drafts yet.")


def _open_assignment(connection: Connection, item_id: str, reader: str) -> tuple[Item, Row[Any]] | None:
    """The item, and the reader's row of `assignments` with its options set."""
    if not connection.scalar(select(exists().where(items.c.id == item_id))) and not _add_default_item(
        connection, item_id
    ):
        return None
    item = next(iter(load_items(connection, items.c.id == item_id, items.c.ready)), None)
    key = {"item_id": item_id, "reader": reader}
    assignment = connection.execute(select(assignments).filter_by(**key)).first()
    if item is None or (assignment is None and item.experiment.protocol.readers):
        raise NotFoundError("The study is not in your queue.")
    if assignment is None or assignment.options is None:
        groups = group_drafts(item.drafts, item.experiment.protocol.merge_paraphrases)
        statement = assignments.update().filter_by(**key) if assignment else assignments.insert().values(key)
        statement = statement.values(options=random.SystemRandom().sample(groups, len(groups)))
        assignment = connection.execute(statement.returning(assignments)).one()
    return item, assignment


def _add_default_item(connection: Connection, study_id: str) -> bool:
    """Make the study's first finished blinded run an item. Return whether there is such a run."""
    number = connection.scalar(select(studies.c.number).filter_by(id=study_id).where(_is_in_default_experiment()))
    if number is None:
        raise NotFoundError("The study is not in your queue: it was deleted, or it belongs to another experiment.")
    finished = select(runs.c.id, runs.c.film_id).filter_by(study_id=study_id, blinded=True)
    run = connection.execute(finished.where(runs.c.winner.is_not(None)).order_by(runs.c.created)).first()
    if run:
        row = {"id": study_id, "study_id": study_id, "film_id": run.film_id, "run_id": run.id, "number": number}
        connection.execute(items.insert().values(**row, experiment_id=DEFAULT_EXPERIMENT, ready=True))
    return run is not None
