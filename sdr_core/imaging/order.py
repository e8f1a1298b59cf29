"""The indication and the priority of the order, which a DICOM header may copy from the modality worklist."""

from pydicom.dataset import Dataset

from sdr_core.imaging.elements import read_code_string, read_items, read_texts

_INDICATION_KEYWORDS = (
    "ReasonForTheRequestedProcedure",
    "ReasonForRequestedProcedureCodeSequence",
    "ReasonForStudy",
    "ReasonForTheImagingServiceRequest",
    "ReasonForPerformedProcedureCodeSequence",
    "ReasonForVisit",
    "AdditionalPatientHistory",
    "AdmittingDiagnosesDescription",
)
"""In order of precedence."""
_PRIORITY_KEYWORDS = ("RequestedProcedurePriority", "ReportingPriority", "StudyPriorityID")


def read_indication(dataset: Dataset) -> str:
    """The distinct values of the first of `_INDICATION_KEYWORDS` that has any."""
    for keyword in _INDICATION_KEYWORDS:
        items = _list_requests(dataset)
        if keyword.endswith("Sequence"):
            items, keyword = [code for item in items for code in read_items(item, keyword)], "CodeMeaning"
        if texts := dict.fromkeys(" ".join(text.split()) for item in items for text in read_texts(item, keyword)):
            return "; ".join(texts)
    return ""


def read_priority(dataset: Dataset) -> str:
    """`STAT` if any request says so, or else the first priority that is stated."""
    values = [read_code_string(item, keyword) for keyword in _PRIORITY_KEYWORDS for item in _list_requests(dataset)]
    return "STAT" if "STAT" in values else next(filter(None, values), "")


def _list_requests(dataset: Dataset) -> list[Dataset]:
    return [dataset, *read_items(dataset, "RequestAttributesSequence")]
