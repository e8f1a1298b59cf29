"""A review's Indication, Technique, Comparison and overrides, and their migration."""

from contextlib import closing

import pytest

from sdr_app.store.reviews import ReportContext
from sdr_app.store.store import Store
from sdr_app.store.worklist import WorklistQuery
from sdr_core.errors import InputError
from tests.app.exports.dicom_samples import file_of, film_dataset
from tests.app.store.samples import add_film, add_review, add_run
from tests.app.store.test_migrations import fixture_directory, old_engine  # noqa: F401

CONTEXT = ReportContext("Zqerased cough.", "PA view of the chest.", "None.")


def test_the_context_is_saved_outside_the_reports_text_and_erased_with_the_study(store, data_dir):
    run = add_run(store, add_film(store))
    plain, review = add_review(store, run), add_review(store, run, based_on=1, context=CONTEXT)
    assert (plain.context, review.context) == (ReportContext(), CONTEXT)
    assert (review.text, review.edit_distance) == (plain.text, plain.edit_distance)
    with pytest.raises(InputError, match="limit"):
        add_review(store, run, based_on=2, context=ReportContext(comparison="x" * 20_001))
    store.studies.delete(run.study_id, "admin")
    assert not any(b"Zqerased" in path.read_bytes() for path in data_dir.rglob("*") if path.is_file())


def test_saving_with_a_serious_alert_records_an_override(store):
    run = add_run(store, add_film(store))
    overridden = add_review(store, run, findings="Stable left effusion.", impression="Right effusion.")
    corrected = add_review(store, run, based_on=1, findings="Stable left effusion.", impression="Left effusion.")
    assert [(override.kind, override.finding) for override in overridden.overrides] == [("laterality", "effusion")]
    assert (corrected.overrides, store.reviews.list_revisions(run.study_id, "reader-a")[0]) == ((), overridden)
    entries = [(e.actor, e.subject) for e in store.audit.list_entries() if e.action == "overrode checks"]
    assert entries == [("reader-a", run.study_id)]


@pytest.mark.usefixtures("old_engine")
def test_a_study_of_an_earlier_release_gains_the_new_header_fields(data_dir, database_url):
    with closing(Store(data_dir, database_url)) as store:
        study, picture = (item.study for item in store.worklist.get_page(WorklistQuery("reader-a")).items)
        review = store.reviews.list_revisions(study.id, "reader-a")[0]
        assert (review.context, review.overrides) == (ReportContext(), ())
        assert store.studies.list_same_patient(study.film.header) == [study]

        # The fixture's own files have no order attributes.
        ordered = film_dataset(RequestedProcedurePriority="STAT", ReasonForStudy="Cough")
        (data_dir / "films" / study.film.id).write_bytes(file_of(ordered))
        (data_dir / "films" / picture.film.id).unlink()
        assert store.studies.open(study.id, "reader-a").film.header.indication == "Cough"
        assert store.studies.open(picture.id, "reader-a") == picture
        assert store.studies.list_outdated_films() == []
        assert store.worklist.get_page(WorklistQuery("reader-a")).items[0].is_stat
