import base64
import io
import logging
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pydicom
import pytest
from fhirclient.models.diagnosticreport import DiagnosticReport

from sdr_app.exports.fhir import build_diagnostic_report
from sdr_app.exports.sr import build_structured_report, encode_dataset
from sdr_core.errors import InputError
from tests.app.exports.dicom_samples import add_file, file_of, film_dataset
from tests.app.store.samples import EFFUSION, add_film, add_review, add_run, events_of


def add_reviewed_run(store, study, **changes):
    run = add_run(store, study)
    return study, add_review(store, run, **changes), run


@pytest.fixture
def case(store):
    film = film_dataset()
    lateral = film_dataset(StudyInstanceUID=film.StudyInstanceUID, ViewPosition="LL")
    lateral.PixelData = film.PixelData[::-1]
    add_file(store, file_of(lateral))
    return add_reviewed_run(store, add_file(store, file_of(film)), findings="Nodule <b>≤ 5 mm</b>.\n\tNo\x07 effusion.")


@pytest.mark.services
def test_the_sr_passes_external_validators(case, require, tmp_path):
    path = tmp_path / "report.dcm"
    path.write_bytes(encode_dataset(build_structured_report(*case)))
    dump, check = (
        subprocess.run([require(shutil.which(tool), tool), path], capture_output=True, text=True, check=True)
        for tool in ("dsrdump", "dciodvfy")
    )
    assert "Small effusion." in dump.stdout
    assert [line for line in (dump.stderr + check.stderr).splitlines() if line.startswith(("E:", "Error"))] == []


def test_the_sr_belongs_to_its_study_and_is_neither_verified_nor_final(case):
    study, header = case[0], case[0].film.header
    report = pydicom.dcmread(io.BytesIO(encode_dataset(build_structured_report(*case))))
    assert (report.PatientName, report.PatientID, report.AccessionNumber) == ("Prüffall^Zqone", "ZQ884213", "ACC55107")
    assert report.StudyInstanceUID == header.study_uid
    assert (report.VerificationFlag, report.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")
    values = [element.value for element in report.iterall() if element.VR in ("UI", "UT")]
    assert {film.header.sop_uid for film in study.films} < set(values)
    assert "Nodule <b>≤ 5 mm</b>.\r\n No  effusion." in values
    assert any(value.startswith("Drafted by a model (sample-model)") for value in values)


def test_an_sr_keeps_its_uid_until_the_review_is_revised(store, case):
    study, review, run = case
    reviews = review, review, add_review(store, run, based_on=1), add_review(store, run, "reader-b")
    assert len({build_structured_report(study, each, run).SOPInstanceUID for each in reviews}) == 3


def test_an_irregular_header_is_copied_without_being_logged(store, caplog, recwarn):
    uids = {"study_uid": "1.02.zq", "series_uid": "1.3", "sop_uid": "1.4", "sop_class_uid": "1.2.840.10008.5.1.4.1.1.7"}
    study = add_film(store, patient_name="zq name", sex="female", study_date="zq", accession="zq" * 20, **uids)
    with caplog.at_level(logging.DEBUG):
        data = encode_dataset(build_structured_report(*add_reviewed_run(store, study, impression="")))
    assert "zq" not in caplog.text + "".join(str(warning.message) for warning in recwarn)
    report = pydicom.dcmread(io.BytesIO(data))
    assert (report.PatientName, report.StudyInstanceUID) == ("zq name", "1.02.zq")


def test_a_picture_has_a_fhir_report_but_no_sr(store):
    case = add_reviewed_run(store, add_film(store, "a.png"))
    assert DiagnosticReport(build_diagnostic_report(*case), strict=True).subject is None
    with pytest.raises(InputError, match="no DICOM identifiers"):
        build_structured_report(*case)


def test_the_fhir_report_is_valid_r4_and_preliminary(case):
    report = DiagnosticReport(build_diagnostic_report(*case), strict=True)
    assert (report.status, report.effectiveDateTime.as_json()) == ("preliminary", "2024-01-31")
    assert (report.subject.identifier.value, report.identifier[0].value) == ("ZQ884213", "ACC55107")
    assert report.imagingStudy[0].identifier.value == f"urn:oid:{case[0].film.header.study_uid}"
    assert report.conclusion.startswith("Small effusion.\nDrafted by a model")
    assert "<b>≤ 5 mm</b>" in ElementTree.fromstring(report.text.div)[0].text
    assert "≤ 5 mm" in base64.b64decode(report.presentedForm[0].data).decode()


@pytest.mark.parametrize("objection", [None, "The film looks mirrored."])
def test_both_reports_list_unassessed_findings_and_an_override(store, objection):
    uids = {"study_uid": "1.2", "series_uid": "1.3", "sop_uid": "1.4", "sop_class_uid": "1.2.840.10008.5.1.4.1.1.7"}
    study = store.studies.override(add_film(store, objection=objection, **uids).film.id, "reader-b")
    *events, selected = events_of(EFFUSION, EFFUSION)
    run = store.runs.save(study.film.id, [*events, replace(selected, not_assessed=("pneumothorax", "effusion"))], "a")
    case = study, add_review(store, run), run
    fhir = DiagnosticReport(build_diagnostic_report(*case), strict=True)
    sr = " ".join(element.value for element in build_structured_report(*case).iterall() if element.VR == "UT")
    for text in (sr, fhir.conclusion, fhir.text.div, base64.b64decode(fhir.presentedForm[0].data).decode()):
        assert "Not assessed by the model: pneumothorax, pleural effusion." in text
        assert ("reader-b overrode it: The film looks mirrored." in text) == bool(objection)
