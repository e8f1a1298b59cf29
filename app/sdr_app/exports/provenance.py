"""The provenance statement and the identifiers that DICOM SR and FHIR reports share."""

import uuid

from sdr_app.store.reviews import Review
from sdr_app.store.runs import StoredRun
from sdr_app.store.studies import StoredStudy
from sdr_core.reports.vocabulary import FINDINGS


def get_statement(study: StoredStudy, review: Review, run: StoredRun | None) -> str:
    """The report's origin, and then its caveats, one on each line."""
    if run is None:
        origin = f"Written by {review.reader} in SDR, a research tool, with no model draft."
    else:
        model_name = run.started.model.name
        origin = f"Drafted by a model ({model_name}) in SDR, a research tool, and reviewed by {review.reader}."
    return "\n".join([f"{origin} Preliminary and unverified: not for clinical use.", *get_caveats(study, run)])


def get_caveats(study: StoredStudy, run: StoredRun | None) -> tuple[str, ...]:
    """What the model did not assess, and any override of the gate. A report with no run has neither."""
    if run is None:
        return ()
    caveats = []
    if labels := [FINDINGS[name].label.lower() if name in FINDINGS else name for name in run.not_assessed]:
        caveats.append(f"Not assessed by the model: {', '.join(labels)}.")
    film = study.get_film(run.film_id)
    if film.overridden_by is not None:
        caveats.append(f"The image check objected to this film, and {film.overridden_by} overrode it: {film.objection}")
    return tuple(caveats)


def derive_stable_id(review: Review, purpose: str) -> uuid.UUID:
    """A deterministic UUID, so that a receiver can deduplicate a report that is sent twice."""
    return uuid.uuid5(uuid.UUID(review.study_id), f"{purpose}/{review.reader}")
