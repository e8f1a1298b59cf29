"""The identifiers that a study's headers and file names hold."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import PurePosixPath

import pydicom
from pydicom.multival import MultiValue

from sdr_app.store.errors import NotFoundError
from sdr_app.store.studies import StoredFilm, StoredStudy, Studies
from sdr_core.imaging.parser_errors import suppress_parser_messages
from sdr_core.imaging.radiograph import Header

_NAME_KEYWORDS = re.compile(r"\w*(Patient|Physician|Operators|Person|Observer)\w*Names?|NameOfPhysicians\w+")
_CODE_KEYWORDS = re.compile(
    r"(Other)?PatientIDs?|AccessionNumber|AdmissionID|MedicalRecordLocator|ClinicalTrialSubjectID"
    r"|Patient(Address|TelephoneNumbers)|RequestedProcedureID|\w+OrderNumberImagingServiceRequest"
)


@dataclass(frozen=True, repr=False)
class Identifiers:
    names: frozenset[str]
    """In DICOM's person name notation."""
    codes: frozenset[str]
    """IDs, UIDs, telephone numbers and addresses."""
    dates: frozenset[date]
    file_names: frozenset[str]


def collect_identifiers(study: StoredStudy, studies: Studies) -> Identifiers:
    names, codes, dates, file_names = set(), set(), set(), set()
    for film in study.films:
        header, path = film.header, PurePosixPath(film.name.replace("\\", "/"))
        names |= {header.patient_name, header.referring_physician}
        codes |= {header.patient_id, header.accession, header.study_id}
        codes |= {header.study_uid, header.series_uid, header.sop_uid}
        file_names |= {film.name, path.name, path.stem}
        for text in (header.birth_date, header.study_date):
            with suppress(ValueError):
                dates.add(date.strptime(re.sub(r"\D", "", text), "%Y%m%d"))
            codes.add(text)
        for keyword, value in _read_identifying_elements(film, studies):
            (names if _NAME_KEYWORDS.fullmatch(keyword) else codes).add(value)
    return Identifiers(frozenset(names), frozenset(codes), frozenset(dates), frozenset(file_names))


def _read_identifying_elements(film: StoredFilm, studies: Studies) -> list[tuple[str, str]]:
    """Keywords and values from the original file, since `Header` keeps few elements. Empty if the file is lost."""
    # A PNG or JPEG has no header, except for the view that a manifest gives it.
    if film.header == Header(view=film.header.view):
        return []
    try:
        file = studies.open_file(film)
    except NotFoundError:
        return []
    elements: list[tuple[str, str]] = []
    # pydicom raises many exception types for a damaged file.
    with file, suppress_parser_messages(), suppress(Exception):
        if file.read(4) != b"DICM":
            file.seek(0)
        elements += _walk_dataset(pydicom.dcmread(file, stop_before_pixels=True, force=True))
    return elements


def _walk_dataset(dataset: pydicom.Dataset) -> Iterator[tuple[str, str]]:
    """Converts only the elements that it needs, so that a malformed value elsewhere hides no identifier."""
    for keyword in dataset.dir():
        if keyword.endswith("Sequence"):
            for item in dataset.get(keyword) or ():
                yield from _walk_dataset(item)
        elif _NAME_KEYWORDS.fullmatch(keyword) or _CODE_KEYWORDS.fullmatch(keyword):
            value = dataset.get(keyword)
            yield from ((keyword, str(item)) for item in (value if isinstance(value, MultiValue) else [value]) if item)
