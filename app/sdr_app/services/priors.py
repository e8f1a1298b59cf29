"""A patient's earlier studies, from the store and the PACS."""

import re
from contextlib import suppress
from dataclasses import dataclass

from sdr_app.services.pacs import PacsClient, PacsQuery
from sdr_app.store.errors import NotFoundError
from sdr_app.store.reviews import Review
from sdr_app.store.store import Store
from sdr_app.store.studies import StoredStudy
from sdr_core import limits
from sdr_core.errors import InputError
from sdr_core.imaging.age import parse_date
from sdr_core.imaging.gate import objection
from sdr_core.imaging.loading import read_radiograph
from sdr_core.imaging.radiograph import Header


@dataclass(frozen=True, repr=False)
class Prior:
    date: str
    """In ISO 8601, or "" if the header has none."""
    description: str
    study_uid: str
    study: StoredStudy | None = None
    """`None` if it is only in the PACS."""
    review: Review | None = None
    """The reader's own latest saved report."""

    @property
    def comparison(self) -> str:
        """The text of a Comparison section that cites it."""
        return format_comparison(self.date)


def format_comparison(date: str) -> str:
    return f"Radiograph of {date}." if date else "Undated radiograph."


def is_prior(header: Header, current: Header) -> bool:
    """Whether `header` is of another study of the same patient, and is not known to be later than `current`.

    The patient's ID, its issuer, the name and the birth date must all be equal, and the ID must not be empty.
    """
    if not current.patient_id or header.patient_key != current.patient_key:
        return False
    if header.study_uid and header.study_uid == current.study_uid:
        return False
    day, current_day = parse_date(header.study_date), parse_date(current.study_date)
    if day is None or current_day is None:
        return True
    if day == current_day and current.study_time:
        return _get_time_key(header) <= _get_time_key(current)
    return day <= current_day


def list_stored_priors(store: Store, study: StoredStudy, reader: str) -> list[Prior]:
    """The newest first, and undated ones last."""
    priors = []
    for other in find_prior_studies(store, study):
        header, reviews = other.film.header, store.reviews.list_revisions(other.id, reader)
        description = header.series_description or header.view
        priors.append(Prior(format_date(header), description, header.study_uid, other, next(reversed(reviews), None)))
    return priors


def find_prior_studies(store: Store, study: StoredStudy) -> list[StoredStudy]:
    current = study.film.header
    candidates = store.studies.list_same_patient(current) if current.patient_id else []
    priors = (other for other in candidates if other.id != study.id and is_prior(other.film.header, current))
    return sorted(priors, key=lambda other: _get_sort_key(other.film.header), reverse=True)


def search_pacs_priors(store: Store, pacs: PacsClient, study: StoredStudy) -> list[Prior]:
    """The earlier studies with radiographs that the store lacks, the newest first."""
    current = study.film.header
    if not current.patient_id:
        return []
    stored_uids = {other.film.header.study_uid for other in find_prior_studies(store, study)}
    hits = pacs.search(PacsQuery(patient_id=current.patient_id), limit=limits.PACS_PRIORS).hits
    return [
        Prior(format_date(hit.header), hit.description, hit.header.study_uid)
        for hit in sorted(hits, key=lambda hit: _get_sort_key(hit.header), reverse=True)
        if hit.may_have_radiograph and is_prior(hit.header, current) and hit.header.study_uid not in stored_uids
    ]


def import_prior(store: Store, pacs: PacsClient, study: StoredStudy, study_uid: str, reader: str) -> StoredStudy:
    """Import a study from the PACS. A film is skipped if it is damaged, or its own header is not that of a prior."""
    imported = None
    for data in pacs.retrieve_films(study_uid):
        with suppress(InputError):
            radiograph = read_radiograph(data)
            if is_prior(radiograph.header, study.film.header):
                imported = store.studies.add(data, "PACS", radiograph, objection(radiograph), reader)
    if imported is None:
        raise NotFoundError("That study has no readable film that is an earlier one of this patient.")
    return imported


def format_date(header: Header) -> str:
    day = parse_date(header.study_date)
    return day.isoformat() if day else ""


def _get_sort_key(header: Header) -> tuple[str, str]:
    return format_date(header), _get_time_key(header)


def _get_time_key(header: Header) -> str:
    """HHMMSS. A TM value may omit its last components, and in old files has colons."""
    return re.sub(r"\D", "", header.study_time)[:6].ljust(6, "0")
