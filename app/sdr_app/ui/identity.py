"""Patient identifiers, formatted for display."""

import re

from sdr_app.store.studies import StoredStudy
from sdr_app.web.access import Caller
from sdr_core.imaging.radiograph import Header


def format_identity(header: Header, file_name: str = "") -> dict[str, str]:
    """
    >>> identity = format_identity(Header(patient_name="Doe^Jane^^", study_date="20240131"))
    >>> identity["Patient"], identity["Date"]
    ('Doe Jane', '2024-01-31')
    """
    return {
        "Patient": " ".join(header.patient_name.replace("^", " ").split()) or file_name,
        "ID": header.patient_id,
        "Date": re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", header.study_date),
        "Accession": header.accession,
        "View": header.view,
    }


def get_visible_identity(study: StoredStudy, caller: Caller) -> dict[str, str]:
    """Only the study's number, if the reader is blinded or has hidden the patient."""
    is_hidden = caller.reader.is_blinded or caller.is_concealed
    identity = {} if is_hidden else format_identity(study.film.header, study.film.name)
    return identity | {"Patient": identity.get("Patient") or f"Study {study.number}"}
