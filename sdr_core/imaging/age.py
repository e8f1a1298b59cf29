"""The patient's age at acquisition, from a DICOM header."""

import re
from datetime import date

from pydicom.dataset import Dataset

from sdr_core.imaging.elements import read_code_string

_UNITS_PER_YEAR = {"D": 365.25, "W": 365.25 / 7, "M": 12, "Y": 1, "": 1}
_ACQUISITION_DATES = ("StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate")
# Anonymizers write dates such as 19000101 and 19010101.
_LAST_PLACEHOLDER_YEAR = 1901


def read_age_years(dataset: Dataset) -> float | None:
    """Patient's Age, or else the age from the dates. Anonymizers write an age of 0, so the dates overrule that."""
    match = re.fullmatch(r"(\d{1,4}) ?([DWMY]?)", read_code_string(dataset, "PatientAge"))
    stated_age = int(match[1]) / _UNITS_PER_YEAR[match[2]] if match else None
    birth = parse_date(read_code_string(dataset, "PatientBirthDate"))
    dates = (parse_date(read_code_string(dataset, keyword)) for keyword in _ACQUISITION_DATES)
    acquisition = next(filter(None, dates), None)
    if stated_age or not birth or not acquisition or acquisition < birth:
        return stated_age
    before_birthday = (acquisition.month, acquisition.day) < (birth.month, birth.day)
    return float(acquisition.year - birth.year - before_birthday)


def parse_date(text: str) -> date | None:
    """A DA value, or `None` if it is empty, malformed or an anonymizer's placeholder."""
    try:
        value = date.fromisoformat(text.replace(".", ""))
    except ValueError:
        return None
    return value if value.year > _LAST_PLACEHOLDER_YEAR else None
