import pytest
from pydicom.dataset import Dataset

from sdr_core.imaging.loading import read_header
from tests.imaging.films import create_code_item, dicom


def create_request(**elements):
    item = Dataset()
    item.update(elements)
    return item


@pytest.mark.parametrize(
    ("elements", "expected"),
    [
        ({}, ""),
        ({"ReasonForStudy": "Cough", "AdditionalPatientHistory": "Smoker"}, "Cough"),
        ({"AdditionalPatientHistory": "Fall,\r\nrib pain"}, "Fall, rib pain"),
        ({"AdmittingDiagnosesDescription": ["Fever", "Cough"]}, "Fever; Cough"),
        ({"RequestAttributesSequence": [create_request(ReasonForTheRequestedProcedure="Dyspnea")] * 2}, "Dyspnea"),
        ({"ReasonForRequestedProcedureCodeSequence": [create_code_item("29857009", "Chest pain")]}, "Chest pain"),
    ],
)
def test_the_indication_is_read_from_any_of_its_elements(elements, expected):
    assert read_header(dicom(**elements)).indication == expected


@pytest.mark.parametrize(
    ("elements", "expected"),
    [
        ({}, ""),
        ({"RequestedProcedurePriority": "stat"}, "STAT"),
        ({"StudyPriorityID": "HIGH"}, "HIGH"),
        (
            {
                "ReportingPriority": "LOW",
                "RequestAttributesSequence": [create_request(RequestedProcedurePriority="STAT")],
            },
            "STAT",
        ),
    ],
)
def test_the_priority_is_stat_if_any_request_is(elements, expected):
    assert read_header(dicom(**elements)).priority == expected


@pytest.mark.parametrize(
    ("elements", "spacing", "plane"),
    [
        ({}, None, ""),
        ({"ImagerPixelSpacing": [0.2, 0.1]}, (0.2, 0.1), "detector"),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.2001, 0.2001]}, (0.2001, 0.2001), "detector"),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.18, 0.18]}, (0.18, 0.18), "patient"),
        ({"PixelSpacing": [0.18, 0.18], "PixelSpacingCalibrationType": "GEOMETRY"}, (0.18, 0.18), "patient"),
        ({"PixelSpacing": [0.18, 0.18]}, (0.18, 0.18), ""),
    ],
)
def test_the_plane_of_the_pixel_spacing(elements, spacing, plane):
    header = read_header(dicom(**elements))
    assert (header.pixel_spacing, header.spacing_plane) == (spacing, plane)
