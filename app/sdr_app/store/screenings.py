"""The results of background screening, which order and filter the worklist."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, exists, select

from sdr_app.store.database import Repository
from sdr_app.store.schema.studies import films, screenings, studies
from sdr_app.store.studies import StoredFilm, find_film


@dataclass(frozen=True)
class Triage:
    findings: tuple[str, ...]
    """The suspected findings, the most urgent first. An empty tuple does not mean that the film is normal."""
    is_critical: bool
    score: float = 0.0
    """Orders the studies of equal urgency, the highest first."""


class Screenings(Repository):
    def list_pending(self, screener_id: str, limit: int, excluded_ids: Collection[str] = ()) -> list[StoredFilm]:
        """Each study's film to draft from, if the gate allows it and this screener has no result for it.

        STAT orders come first, then the others in import order.
        """
        has_result = exists().where(screenings.c.film_id == films.c.id, screenings.c.screener_id == screener_id)
        query = (
            select(films.c.id)
            .join(studies, studies.c.film_id == films.c.id)
            .where(films.c.objection.is_(None) | films.c.overridden_by.is_not(None))
            .where(~has_result, films.c.id.not_in(excluded_ids))
            .order_by(films.c.is_stat.is_not(True), studies.c.number)
        )
        with self._database.begin_read() as connection:
            return [find_film(connection, film_id) for film_id in connection.scalars(query.limit(limit)).all()]

    def save(self, film_id: str, screener_id: str, triage: Triage) -> None:
        """Replace the film's result. Raises `NotFoundError` if its study has been deleted."""
        row = {"findings": " ".join(triage.findings), "is_critical": triage.is_critical, "score": triage.score}
        with self._database.begin_write() as connection:
            find_film(connection, film_id)
            connection.execute(screenings.delete().filter_by(film_id=film_id))
            connection.execute(screenings.insert().values(film_id=film_id, screener_id=screener_id, **row))


def load_triage(row: Row[Any]) -> Triage | None:
    """`None` for a row of an outer join that has no screening."""
    return None if row.findings is None else Triage(tuple(row.findings.split()), row.is_critical, row.score)
