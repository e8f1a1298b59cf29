import io
from dataclasses import replace

import pydicom
import pytest

from sdr_app.services.pacs import PacsClient
from sdr_app.services.priors import import_prior, is_prior, list_stored_priors, search_pacs_priors
from sdr_app.store.errors import NotFoundError
from sdr_core.imaging.radiograph import Header
from tests.app.exports.dicom_samples import add_file, file_of, film_dataset
from tests.app.store.samples import add_film, add_review, add_run

PATIENT = {"patient_id": "7%", "patient_name": "Prüffall^Zq", "birth_date": "19510304"}
CURRENT = Header(**PATIENT, study_uid="1.2", study_date="20240131", study_time="101500")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, True),
        ({"study_date": ""}, True),
        ({"study_date": "20240131", "study_time": "09:30"}, True),
        ({"study_date": "20240131", "study_time": "11"}, False),
        ({"study_date": "20240201"}, False),
        ({"study_uid": "1.2"}, False),
        ({"patient_id": "7"}, False),
        ({"patient_id_issuer": "Elsewhere"}, False),
        ({"patient_name": "Prüffall^Zr"}, False),
        ({"birth_date": ""}, False),
    ],
)
def test_a_prior_is_an_earlier_study_of_exactly_this_patient(changes, expected):
    assert is_prior(replace(CURRENT, **{"study_uid": "1.1", "study_date": "20230105"} | changes), CURRENT) is expected


def test_stored_priors_are_newest_first_with_the_readers_own_report(store):
    dates = ("20220105", "", "20230105", "20250105")
    oldest, *_ = [add_film(store, f"film {date}", study_date=date, **PATIENT) for date in dates]
    add_film(store, "namesake", study_date="20230105", **PATIENT | {"birth_date": "19990101"})
    study, review = add_film(store, study_date="20240131", **PATIENT), add_review(store, add_run(store, oldest))
    priors = list_stored_priors(store, study, "reader-a")
    assert [(prior.date, prior.review) for prior in priors] == [
        ("2023-01-05", None),
        ("2022-01-05", review),
        ("", None),
    ]
    assert not any(prior.review for prior in list_stored_priors(store, study, "reader-b"))


def test_studies_without_a_patient_id_have_no_priors(store):
    add_film(store, "a", patient_name="Anonymous")
    assert list_stored_priors(store, add_film(store, "b", patient_name="Anonymous"), "reader-a") == []


@pytest.mark.services
def test_a_prior_is_found_in_the_pacs_and_imported(store, orthanc_url):
    pacs, patient = PacsClient(orthanc_url), {"PatientID": "PRIOR-1", "IssuerOfPatientID": "Here"}
    variants = ({}, {"PatientBirthDate": "19990101"}, {"IssuerOfPatientID": "Elsewhere"}, {"Modality": "CT"})
    earlier, namesake, *_ = films = [film_dataset(**patient | each, StudyDate="20230105") for each in variants]
    current = film_dataset(**patient)
    for film in (*films, current):
        pacs.send(pydicom.dcmread(io.BytesIO(file_of(film))))
    study = add_file(store, file_of(current))

    (prior,) = search_pacs_priors(store, pacs, study)
    assert (prior.study_uid, prior.comparison) == (earlier.StudyInstanceUID, "Radiograph of 2023-01-05.")
    with pytest.raises(NotFoundError):
        import_prior(store, pacs, study, namesake.StudyInstanceUID, "reader-a")
    imported = import_prior(store, pacs, study, prior.study_uid, "reader-a")
    assert [each.study for each in list_stored_priors(store, study, "reader-a")] == [imported]
    assert search_pacs_priors(store, pacs, study) == []
