"""The worklist: the studies in order of urgency or of import, with one reader's progress on each."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    String,
    Table,
    case,
    cast,
    exists,
    false,
    func,
    select,
    tuple_,
)

from sdr_app.store.database import Repository
from sdr_app.store.revisions import IS_ACTIVE
from sdr_app.store.schema.reviews import edits, reviews
from sdr_app.store.schema.runs import runs
from sdr_app.store.schema.studies import films, screenings, studies
from sdr_app.store.screenings import Triage, load_triage
from sdr_app.store.studies import StoredStudy, load_studies
from sdr_core.reports.claims import sort_by_urgency


class Progress(StrEnum):
    REFUSED = "refused"
    """The gate refused the film, and no reader has overridden it."""
    NEW = "new"
    DRAFTED = "drafted"
    EDITING = "editing"
    """The reader has an autosaved edit."""
    DONE = "done"


@dataclass(frozen=True)
class WorklistQuery:
    reader: str
    _: KW_ONLY
    text: str = ""
    """Every word must be in the number, patient, ID, date, accession, view or file name."""
    progress: Collection[Progress] = ()
    """Empty means any."""
    finding: str = ""
    """A finding that the screener suspects. Empty means any."""
    by_urgency: bool = True
    """If false, studies are in import order."""


@dataclass(frozen=True)
class WorklistItem:
    study: StoredStudy
    progress: Progress
    is_stat: bool = False
    triage: Triage | None = None
    """`None` if the film has not been screened."""


@dataclass(frozen=True)
class WorklistPage:
    items: tuple[WorklistItem, ...]
    total: int


_STUDIES_WITH_SCREENINGS = studies.outerjoin(screenings, screenings.c.film_id == studies.c.film_id)
_IS_STAT = studies.c.id.in_(select(films.c.study_id).where(films.c.is_stat))


class Worklist(Repository):
    def get_page(self, query: WorklistQuery, offset: int = 0, limit: int = 50) -> WorklistPage:
        matching = _select_matching(query)
        page = matching.add_columns(screenings).order_by(*_get_sort_key(query)).offset(offset).limit(limit)
        with self._database.begin_read() as connection:
            total, rows = _count_rows(connection, matching), connection.execute(page).all()
            by_id = {study.id: study for study in load_studies(connection, studies.c.id.in_([row.id for row in rows]))}
        return WorklistPage(tuple(_build_item(by_id[row.id], row) for row in rows), total)

    def find_neighbor(self, query: WorklistQuery, study_id: str, *, backwards: bool = False) -> str | None:
        """The id of the matching study after this one, or before it."""
        order = [column.desc() if backwards else column for column in _get_sort_key(query)]
        with self._database.begin_read() as connection:
            return connection.scalar(_select_beyond(connection, query, study_id, backwards).order_by(*order).limit(1))

    def get_index(self, query: WorklistQuery, study_id: str) -> int:
        """The number of matching studies before this one."""
        with self._database.begin_read() as connection:
            return _count_rows(connection, _select_beyond(connection, query, study_id, backwards=True))

    def list_findings(self, query: WorklistQuery) -> list[str]:
        """The findings that are suspected in any study, the most urgent first."""
        distinct = select(screenings.c.findings).join(studies, screenings.c.film_id == studies.c.film_id).distinct()
        rows = self._database.fetch_rows(distinct)
        return sort_by_urgency({finding for row in rows for finding in row.findings.split()})


def _build_item(study: StoredStudy, row: Row[Any]) -> WorklistItem:
    return WorklistItem(
        study, Progress(row.progress), any(film.header.is_stat for film in study.films), load_triage(row)
    )


def _get_sort_key(query: WorklistQuery) -> list[ColumnElement[Any]]:
    """Ascending. The risk of an unscreened study is unknown, so it precedes the screened ones that are not urgent."""
    if not query.by_urgency:
        return [studies.c.number]
    is_critical, is_unscreened = screenings.c.is_critical, screenings.c.film_id.is_(None)
    tier = case((is_critical & _IS_STAT, 0), (is_critical, 1), (_IS_STAT, 2), (is_unscreened, 3), else_=4)
    return [tier, -func.coalesce(screenings.c.score, 0.0), studies.c.number]


def _select_beyond(connection: Connection, query: WorklistQuery, study_id: str, backwards: bool) -> Select[Any]:
    """The matching studies after `study_id`, or before it. There are none if it does not exist."""
    columns, matching = _get_sort_key(query), _select_matching(query)
    current = select(*columns).select_from(_STUDIES_WITH_SCREENINGS).where(studies.c.id == study_id)
    if (values := connection.execute(current).first()) is None:
        return matching.where(false())
    key = tuple_(*columns)
    return matching.where(key < tuple(values) if backwards else key > tuple(values))


def _count_rows(connection: Connection, matching: Select[Any]) -> int:
    return connection.execute(select(func.count()).select_from(matching.subquery())).scalar_one()


def _select_matching(query: WorklistQuery) -> Select[Any]:
    def has_row(table: Table, *conditions: Any) -> Any:
        return exists().where(table.c.study_id == studies.c.id, *conditions)

    refused = films.c.id == studies.c.film_id, films.c.objection.is_not(None), films.c.overridden_by.is_(None)
    progress = case(
        (has_row(edits, edits.c.reader == query.reader), Progress.EDITING.value),
        (has_row(reviews, reviews.c.reader == query.reader, IS_ACTIVE), Progress.DONE.value),
        (has_row(runs, ~runs.c.blinded, runs.c.winner.is_not(None)), Progress.DRAFTED.value),
        (has_row(films, *refused), Progress.REFUSED.value),
        else_=Progress.NEW.value,
    )
    matching = select(studies.c.id, progress.label("progress")).select_from(_STUDIES_WITH_SCREENINGS)
    if query.finding:
        matching = matching.where((" " + screenings.c.findings + " ").contains(f" {query.finding} ", autoescape=True))
    for word in query.text.replace("\0", " ").casefold().split()[:10]:
        matches_number = cast(studies.c.number, String) == word
        matches_header = has_row(films, films.c.search.contains(word, autoescape=True))
        matching = matching.where(matches_number | matches_header)
    return matching.where(progress.in_([item.value for item in query.progress])) if query.progress else matching
