"""Checks and look-ups around a reader's review."""

from sdr_app.store.errors import NotFoundError, StaleEditError
from sdr_app.store.reviews import Review
from sdr_app.store.revisions import STALE
from sdr_app.store.runs import StoredRun
from sdr_app.store.store import Store
from sdr_app.store.studies import StoredStudy


def load_latest_review(store: Store, study_id: str, reader: str) -> tuple[StoredStudy, Review, StoredRun | None]:
    """The study, the reader's latest review of it, and the run that the review started from."""
    reviews = store.reviews.list_revisions(study_id, reader)
    if not reviews:
        raise NotFoundError("Save a review of this study first.")
    review = reviews[-1]
    return store.studies.get(study_id), review, store.runs.get(review.run_id, reader) if review.run_id else None


def check_edit_version(store: Store, study_id: str, reader: str, version: int) -> None:
    """Saving deletes the autosaved edit, so refuse if another window has changed it since `version`."""
    edit = store.edits.get(study_id, reader)
    if edit and edit.version != version:
        raise StaleEditError(STALE)


def check_write_target(store: Store, study_id: str, reader: str, target_study_id: object, run_id: object) -> None:
    """Refuse text that was written for another study, or from another study's run."""
    if target_study_id != study_id or (run_id is not None and store.runs.get(str(run_id), reader).study_id != study_id):
        raise StaleEditError("This text was written for another study, so it was not stored; copy it and reload.")
