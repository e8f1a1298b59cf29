"""A reviewed report as a FHIR R4 DiagnosticReport."""

import html
from base64 import b64encode
from datetime import date
from typing import Any

from sdr_app.exports.provenance import derive_stable_id, get_statement
from sdr_app.store.reviews import Review
from sdr_app.store.runs import StoredRun
from sdr_app.store.studies import StoredStudy
from sdr_core.imaging.radiograph import Header

_HL7 = "http://terminology.hl7.org/CodeSystem"
_LOINC_IMAGING_STUDY = "http://loinc.org", "18748-4", "Diagnostic imaging study"


def build_diagnostic_report(study: StoredStudy, review: Review, run: StoredRun | None) -> dict[str, Any]:
    """Preliminary. It refers to the patient and the images by identifier, since it belongs to no FHIR server."""
    header = study.get_film(review.film_id).header
    origin = get_statement(study, review, run)
    context_lines = (f"{title}: {' '.join(text.split())}" for title, text in review.context.sections.items())
    text = "\n".join([*context_lines, review.text, origin])
    paragraphs = "".join(f"<p>{html.escape(line)}</p>" for line in _replace_control_characters(text).splitlines())
    return {
        "resourceType": "DiagnosticReport",
        "id": str(derive_stable_id(review, "report")),
        "text": {"status": "generated", "div": f'<div xmlns="http://www.w3.org/1999/xhtml">{paragraphs}</div>'},
        "status": "preliminary",
        "category": [_build_concept(f"{_HL7}/v2-0074", "RAD", "Radiology")],
        "code": _build_concept(*_LOINC_IMAGING_STUDY) | {"text": "Chest X-ray report"},
        **_build_source_fields(header),
        "issued": review.created.isoformat(timespec="seconds"),
        "resultsInterpreter": [{"display": review.reader}],
        # Many viewers show only the conclusion.
        "conclusion": _replace_control_characters(f"{review.impression.strip()}\n{origin}".strip()),
        "presentedForm": [{"contentType": "text/plain; charset=utf-8", "data": b64encode(text.encode()).decode()}],
    }


def _build_source_fields(header: Header) -> dict[str, Any]:
    """FHIR allows no empty value, so absent header values are omitted."""
    fields: dict[str, Any] = {}
    if name := " ".join(header.patient_name.replace("^", " ").split()):
        fields["subject"] = {"type": "Patient", "display": name}
    if header.patient_id:
        issuer = {"assigner": {"display": header.patient_id_issuer}} if header.patient_id_issuer else {}
        fields.setdefault("subject", {"type": "Patient"})["identifier"] = {"value": header.patient_id, **issuer}
    if header.accession:
        accession_type = _build_concept(f"{_HL7}/v2-0203", "ACSN", "Accession ID")
        fields["identifier"] = [{"type": accession_type, "value": header.accession}]
    if header.study_uid:
        uid = {"system": "urn:dicom:uid", "value": f"urn:oid:{header.study_uid}"}
        fields["imagingStudy"] = [{"type": "ImagingStudy", "identifier": uid}]
    try:
        return fields | {"effectiveDateTime": date.fromisoformat(header.study_date).isoformat()}
    except ValueError:
        return fields


def _build_concept(system: str, code: str, display: str) -> dict[str, Any]:
    return {"coding": [{"system": system, "code": code, "display": display}]}


def _replace_control_characters(text: str) -> str:
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)
