"""A reviewed report as a DICOM Structured Report."""

import io
import logging
from importlib.metadata import version

from highdicom import UID, sr
from pydicom import DataElement, Dataset, config, uid
from pydicom.datadict import dictionary_VR
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from sdr_app.exports.provenance import derive_stable_id, get_statement
from sdr_app.store.reviews import Review
from sdr_app.store.runs import StoredRun
from sdr_app.store.studies import StoredStudy
from sdr_core.errors import InputError
from sdr_core.imaging.parser_errors import suppress_parser_messages
from sdr_core.imaging.radiograph import Header

# highdicom logs UIDs at INFO.
logging.getLogger("highdicom").setLevel(logging.WARNING)

_CONTAINS = sr.RelationshipTypeValues.CONTAINS
_CONTEXT = sr.RelationshipTypeValues.HAS_OBS_CONTEXT
_IDENTIFIERS = {
    "PatientName": "patient_name",
    "PatientID": "patient_id",
    "IssuerOfPatientID": "patient_id_issuer",
    "PatientBirthDate": "birth_date",
    "PatientSex": "sex",
    "StudyDate": "study_date",
    "StudyTime": "study_time",
    "StudyID": "study_id",
    "AccessionNumber": "accession",
    "ReferringPhysicianName": "referring_physician",
}


def can_reference(header: Header) -> bool:
    standard_image = "Image Storage" in uid.UID(header.sop_class_uid, config.IGNORE).name
    return standard_image and all((header.study_uid, header.series_uid, header.sop_uid))


@suppress_parser_messages()
def build_structured_report(study: StoredStudy, review: Review, run: StoredRun | None) -> Dataset:
    """Preliminary and unverified. It references the reviewed film."""
    header = study.get_film(review.film_id).header
    if not can_reference(header):
        raise InputError("A DICOM report must reference its film, and this film has no DICOM identifiers.")
    saved = review.created.astimezone()
    report = sr.EnhancedSR(
        evidence=[_build_evidence(film.header) for film in study.films if can_reference(film.header)],
        content=_build_content(study, review, run),
        series_instance_uid=UID.from_uuid(str(derive_stable_id(review, "series"))),
        series_number=900,
        series_description="Model-drafted report, research only" if run else "Reader's note, research only",
        sop_instance_uid=UID.from_uuid(str(derive_stable_id(review, f"revision {review.revision}"))),
        instance_number=review.revision,
        content_date=saved.date(),
        content_time=saved.time(),
        manufacturer="SDR",
        software_versions=version("sdr"),
        specific_character_set="ISO_IR 192",
    )
    # Copied verbatim after construction: highdicom rejects an irregular value, in a message that quotes it.
    for keyword, field in _IDENTIFIERS.items():
        report.add(DataElement(keyword, dictionary_VR(keyword), getattr(header, field), validation_mode=config.IGNORE))
    return report


@suppress_parser_messages()
def encode_dataset(report: Dataset) -> bytes:
    file = io.BytesIO()
    report.save_as(file)
    return file.getvalue()


def _build_evidence(header: Header) -> Dataset:
    image = Dataset()
    for keyword in _IDENTIFIERS:
        setattr(image, keyword, None)
    image.StudyInstanceUID = header.study_uid
    image.SeriesInstanceUID = header.series_uid
    image.SOPInstanceUID = header.sop_uid
    image.SOPClassUID = header.sop_class_uid
    return image


def _build_content(study: StoredStudy, review: Review, run: StoredRun | None) -> Dataset:
    dcm, header = codes.DCM, study.get_film(review.film_id).header
    sections = (
        (dcm.IndicationsForProcedure, dcm.History, review.context.indication),
        (dcm.CurrentProcedureDescriptions, dcm.ProcedureDescription, review.context.technique),
        (dcm.PriorProcedureDescriptions, dcm.ProcedureDescription, review.context.comparison),
        (dcm.Findings, dcm.Finding, review.findings),
        (dcm.Impressions, dcm.Impression, review.impression),
    )
    image = sr.ImageContentItem(
        dcm.SourceImageForImageProcessingOperation, header.sop_class_uid, header.sop_uid, relationship_type=_CONTAINS
    )
    root = sr.ContainerContentItem(Code("18748-4", "LN", "Diagnostic Imaging Report"), is_content_continuous=False)
    items = [
        *([_build_text_item(dcm.AlgorithmName, run.started.model.name, _CONTEXT)] if run else []),
        _build_text_item(dcm.Comment, get_statement(study, review, run)),
        *(_build_section(title, _build_text_item(name, text)) for title, name, text in sections if text.strip()),
        _build_section(dcm.ImageLibrary, image),
    ]
    root.ContentSequence = sr.ContentSequence(items)
    return root


def _build_section(title: Code, item: sr.ContentItem) -> sr.ContentItem:
    section = sr.ContainerContentItem(title, is_content_continuous=False, relationship_type=_CONTAINS)
    section.ContentSequence = sr.ContentSequence([item])
    return section


def _build_text_item(name: Code, text: str, relationship: sr.RelationshipTypeValues = _CONTAINS) -> sr.ContentItem:
    """DICOM ends lines with CR LF, and allows no other control character here."""
    lines = ("".join(char if char.isprintable() else " " for char in line) for line in text.strip().splitlines())
    return sr.TextContentItem(name, "\r\n".join(lines), relationship)
