"""Indication, Technique and Comparison are in the clinical formats, and in no research export."""

import base64
import shutil
import subprocess

import pytest
from fhirclient.models.diagnosticreport import DiagnosticReport

from sdr_app.exports.fhir import build_diagnostic_report
from sdr_app.exports.files import write_export
from sdr_app.exports.formats import ExportFormat
from sdr_app.exports.sr import build_structured_report, encode_dataset
from sdr_app.exports.text import format_report_text
from sdr_app.store.reviews import ReportContext
from tests.app.exports.dicom_samples import add_file, file_of, film_dataset
from tests.app.store.samples import add_review, add_run

CONTEXT = ReportContext("Wheezing <b>at night</b>", "Portable view.", "Outside radiograph.")


@pytest.fixture
def case(store):
    study = add_file(store, file_of(film_dataset(ReasonForStudy="Wheezing")))
    run = add_run(store, study)
    return study, add_review(store, run, context=CONTEXT), run


def test_copied_text_has_each_section_that_is_not_empty(case):
    study, _, run = case
    text = format_report_text(study, run, "Clear. ", "Normal.", ReportContext("Cough", " ", "None."), is_reviewed=False)
    assert text.split("\n\n") == [
        "INDICATION:\nCough",
        "COMPARISON:\nNone.",
        "FINDINGS:\nClear.",
        "IMPRESSION:\nNormal.",
        "Unreviewed draft from a research model.",
    ]


def test_the_fhir_report_starts_with_the_context(case):
    report = DiagnosticReport(build_diagnostic_report(*case), strict=True)
    lines = base64.b64decode(report.presentedForm[0].data).decode().splitlines()
    assert lines[:3] == [f"{title}: {text}" for title, text in CONTEXT.sections.items()]
    assert "<p>Indication: Wheezing &lt;b&gt;" in report.text.div


@pytest.mark.services
def test_the_sr_has_a_valid_section_for_each(case, require, tmp_path):
    report = build_structured_report(*case)
    sections = [item for item in report.ContentSequence if item.ValueType == "CONTAINER"][:3]
    assert [(item.name.meaning, item.ContentSequence[0].TextValue) for item in sections] == [
        ("Indications for Procedure", CONTEXT.indication),
        ("Current Procedure Descriptions", CONTEXT.technique),
        ("Prior Procedure Descriptions", CONTEXT.comparison),
    ]
    (tmp_path / "sr.dcm").write_bytes(encode_dataset(report))
    result = subprocess.run([require(shutil.which("dciodvfy"), "dciodvfy"), tmp_path / "sr.dcm"], capture_output=True)
    assert b"Error" not in result.stderr


@pytest.mark.usefixtures("case")
@pytest.mark.parametrize("export_format", [ExportFormat.JSONL, ExportFormat.CSV])
def test_research_exports_omit_the_context(store, export_format, tmp_path):
    with (tmp_path / "export").open("wb") as file:
        write_export(store, export_format, file, "admin")
    text = (tmp_path / "export").read_text()
    assert "Small effusion." in text
    assert not any(word in text for word in ("Wheezing", "Portable", "Outside"))
