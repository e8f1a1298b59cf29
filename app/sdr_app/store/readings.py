"""All readers' reviews and answers, for results and exports. For admins only."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

from sqlalchemy import Connection, Select, Table, func, select, true

from sdr_app.store.annotations import Annotation, load_annotations
from sdr_app.store.database import Repository
from sdr_app.store.items import Experiment, Item, load_items
from sdr_app.store.reviews import Review, load_review
from sdr_app.store.revisions import IS_ACTIVE, IS_LATEST
from sdr_app.store.runs import StoredRun, load_run
from sdr_app.store.schema.experiments import answers, assignments, items
from sdr_app.store.schema.reviews import reviews
from sdr_app.store.schema.runs import runs
from sdr_app.store.schema.studies import studies
from sdr_app.store.studies import StoredStudy, load_studies

_BATCH_SIZE = 200


@dataclass(frozen=True)
class StudyRecord:
    """A study with its runs, reviews, experiment items and annotations."""

    study: StoredStudy
    runs: dict[str, StoredRun] = field(default_factory=dict)
    reviews: list[Review] = field(default_factory=list)
    items: dict[str, Item] = field(default_factory=dict)
    annotations: list[Annotation] = field(default_factory=list)

    @property
    def source_id(self) -> str | None:
        """The id that a manifest gave the study."""
        return next((item.source_id for item in self.items.values() if item.source_id), None)

    def get_run(self, review: Review) -> StoredRun | None:
        return self.runs[review.run_id] if review.run_id else None


@dataclass(frozen=True)
class ExperimentRecord:
    experiment: Experiment
    items: dict[str, Item]
    """The items that have an answer, by id."""
    annotations: list[Annotation]
    """Each reader's latest revision."""


@dataclass(frozen=True)
class AnswerCounts:
    assigned: dict[str, int]
    """By reader. It is the reader's queue only if the protocol names its readers."""
    answered: dict[str, int]


class StudyRecords(Repository):
    def iterate_records(
        self, *, earlier_revisions: bool = False, experiment: Experiment | None = None
    ) -> Iterator[StudyRecord]:
        """Every study in import order. With `experiment`, a record holds only that experiment's annotations."""
        rows = self._database.fetch_rows(select(studies.c.id).order_by(studies.c.number))
        for ids in batched((row.id for row in rows), _BATCH_SIZE, strict=False):
            with self._database.begin_read() as connection:
                records = _load_records(connection, ids, earlier_revisions, experiment)
            yield from records

    def list_studies(self) -> list[StoredStudy]:
        with self._database.begin_read() as connection:
            return load_studies(connection, true())

    def list_reviews(self) -> list[Review]:
        """Each reader's latest revision of each study."""
        return list(map(load_review, self._database.fetch_rows(_select_reviews(earlier_revisions=False))))

    def get_experiment_record(self, experiment: Experiment) -> ExperimentRecord:
        in_experiment = items.c.experiment_id == experiment.id
        with self._database.begin_read() as connection:
            answered = load_items(connection, in_experiment, items.c.id.in_(select(answers.c.item_id)))
            annotations = load_annotations(connection, in_experiment)
        return ExperimentRecord(experiment, {item.id: item for item in answered}, annotations)

    def count_answers(self, experiment: Experiment) -> AnswerCounts:
        def count_items(table: Table) -> dict[str, int]:
            query = select(table.c.reader, func.count(table.c.item_id.distinct())).join(items)
            rows = self._database.fetch_rows(query.filter_by(experiment_id=experiment.id).group_by(table.c.reader))
            return dict(map(tuple, rows))

        return AnswerCounts(count_items(assignments), count_items(answers))


def _select_reviews(earlier_revisions: bool) -> Select[Any]:
    query = select(reviews).where(IS_ACTIVE, true() if earlier_revisions else IS_LATEST)
    return query.order_by(reviews.c.reader, reviews.c.revision)


def _load_records(
    connection: Connection, ids: Sequence[str], earlier_revisions: bool, experiment: Experiment | None
) -> list[StudyRecord]:
    records = {study.id: StudyRecord(study) for study in load_studies(connection, studies.c.id.in_(ids))}
    for row in connection.execute(select(runs).where(runs.c.study_id.in_(ids))):
        records[row.study_id].runs[row.id] = load_run(row)
    if experiment is None:
        for row in connection.execute(_select_reviews(earlier_revisions).where(reviews.c.study_id.in_(ids))):
            records[row.study_id].reviews.append(load_review(row))
    conditions = items.c.study_id.in_(ids), true() if experiment is None else items.c.experiment_id == experiment.id
    items_by_id = {item.id: item for item in load_items(connection, *conditions)}
    for item in items_by_id.values():
        records[item.study_id].items[item.id] = item
    for annotation in load_annotations(connection, *conditions, earlier_revisions=earlier_revisions):
        records[items_by_id[annotation.item_id].study_id].annotations.append(annotation)
    return list(records.values())
