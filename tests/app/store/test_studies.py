import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from sdr_app.store.answers import Answer
from sdr_app.store.errors import NotFoundError
from sdr_app.store.store import Store
from sdr_app.store.worklist import WorklistQuery
from sdr_core.errors import ResourceError
from sdr_core.imaging.loading import read_radiograph
from tests.app.exports.dicom_samples import add_file, file_of, film_dataset
from tests.app.store.samples import NORMAL, add_film, add_review, add_run, ranks_for

PATIENT = {"study_uid": "1.2.3", "patient_id": "P1", "patient_name": "Testcase^One"}


def list_film_files(data_dir):
    return sorted(path.name for path in (data_dir / "films").iterdir())


def test_a_film_imported_many_times_at_once_is_kept_once(store, data_dir):
    with ThreadPoolExecutor(6) as pool:
        studies = list(pool.map(lambda _: add_film(store, **PATIENT), range(6)))
    assert len({study.id for study in studies}) == 1
    assert list_film_files(data_dir) == [studies[0].film.id]
    assert store.studies.read(studies[0].film) == b"pixels of a.dcm"


def test_the_same_pixels_in_another_encoding_are_the_same_film(store):
    add_film(store, data=b"raw", **PATIENT)
    assert len(add_film(store, data=b"compressed", **PATIENT).films) == 1


@pytest.mark.parametrize("views", [("PA", "LL"), ("LL", "PA"), ("", "AP")])
def test_a_later_film_joins_its_study_and_the_frontal_is_selected(store, views):
    first, second = (add_film(store, f"{view}.dcm", view=view, sop_uid="1.9", **PATIENT) for view in views)
    assert second.id == first.id
    assert [film.header.view for film in second.films] == list(views)
    assert second.film.header.is_frontal


@pytest.mark.parametrize("field", ["patient_id", "patient_name", "patient_id_issuer", "birth_date"])
def test_two_patients_are_never_merged_even_with_the_same_uid_and_pixels(store, field):
    assert add_film(store, **PATIENT).id != add_film(store, **PATIENT | {field: "2"}).id


def test_films_without_a_study_uid_are_each_a_study(store):
    assert [add_film(store, name).number for name in ("a.png", "b.png", "a.png")] == [1, 2, 1]


def test_an_override_is_recorded(store):
    study = add_film(store, objection="This is not a chest film.")
    assert study.film.refused
    film = store.studies.override(study.film.id, "reader-a").film
    assert (film.refused, film.objection, film.overridden_by) == (False, "This is not a chest film.", "reader-a")


def test_a_later_objection_is_recorded(store):
    study = add_film(store)
    assert store.studies.record_objection(study.film.id, "The film looks mirrored.").refused
    assert store.studies.get(study.id).film.objection == "The film looks mirrored."


def test_the_audit_log_records_each_action_and_outlives_the_study(store):
    study = add_film(store, **PATIENT)
    store.studies.open(study.id, "reader-a")
    add_review(store, add_run(store, study))
    store.studies.delete(study.id, "admin")
    entries = store.audit.list_entries()
    assert [f"{entry.actor} {entry.action}" for entry in entries] == [
        "importer imported",
        "reader-a opened",
        "drafter drafted",
        "reader-a reviewed",
        "admin deleted",
    ]
    assert {entry.subject for entry in entries} == {study.id}
    with pytest.raises(NotFoundError):
        store.studies.get(study.id)
    assert add_film(store, **PATIENT).number == 2


@pytest.mark.parametrize("database_url", [None])
def test_deleting_leaves_no_trace_of_the_patient_in_any_file(store, data_dir):
    tokens = {}
    for number in range(40):
        token = f"zq{number:03}qz"
        study = add_film(store, f"{token}.dcm", study_uid="1.2", patient_id=token, patient_name=token * (number % 9))
        tokens[study.id] = token.encode()
        add_review(store, add_run(store, study), findings=f"{token} " * (number * 37 % 900 + 1))
        add_run(store, study, blinded=True)
        answer = Answer(ranks_for(store, study, "a", NORMAL), comment=token)
        store.annotations.save(study.id, "a", answer, based_on=0)
        store.edits.save(study.id, "a", {"text": token * number}, 0)
    kept = set(list(tokens)[::5])
    for study_id in sorted(tokens.keys() - kept):
        store.studies.delete(study_id, "admin")
    on_disk = b"".join(path.read_bytes() for path in data_dir.rglob("*") if path.is_file())
    assert {study_id for study_id, token in tokens.items() if token in on_disk} == kept


def test_everything_is_private_to_its_owner(store, data_dir):
    add_film(store)
    assert [path for path in (data_dir, *data_dir.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_a_film_that_cannot_be_written_is_not_listed(store, data_dir, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(ResourceError, match="No space left"):
        add_film(store)
    assert (store.worklist.get_page(WorklistQuery("a")).total, list_film_files(data_dir)) == (0, [])


def test_only_files_of_an_interrupted_import_are_removed(store, data_dir, database_url):
    committed, directory = add_film(store).film.id, data_dir / "films"
    for name in ("left", "left.pending", f"{committed}.pending", "of-another-database"):
        (directory / name).touch()
        os.utime(directory / name, (0, 0))
    for name in ("arriving", "arriving.pending"):
        (directory / name).touch()
    Store(data_dir, database_url).close()
    assert set(list_film_files(data_dir)) == {committed, "of-another-database", "arriving", "arriving.pending"}


@pytest.mark.parametrize("damage", ["missing", "empty", "truncated", "zeroed"])
def test_importing_a_film_again_restores_its_file(store, data_dir, damage):
    data = file_of(film_dataset())
    study = add_file(store, data)
    path = data_dir / "films" / study.film.id
    path.unlink()
    if damage != "missing":
        path.write_bytes({"empty": b"", "truncated": data[:-100], "zeroed": data[:-100] + bytes(100)}[damage])
    assert add_file(store, data) == study
    assert (store.studies.read(study.film), list_film_files(data_dir)) == (data, [study.film.id])


def test_an_import_reports_its_outcome_and_keeps_an_intact_original(store, data_dir):
    dataset = film_dataset()
    original = file_of(dataset)
    dataset.ImageComments = "Another encoding of the same pixels"
    copy = file_of(dataset)

    def import_film(data):
        return store.studies.import_film(data, "a.dcm", read_radiograph(data), None, "importer")

    added, duplicate = import_film(original), import_film(copy)
    assert store.studies.read(added.study.film) == original
    (data_dir / "films" / added.study.film.id).unlink()
    assert [result.outcome for result in (added, duplicate, import_film(copy))] == ["added", "duplicate", "restored"]
