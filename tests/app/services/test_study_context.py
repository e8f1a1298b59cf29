import pytest

from sdr_app.services.study_context import describe_spacing, get_study_context
from sdr_app.store.reviews import ReportContext
from sdr_core.imaging.radiograph import Header
from tests.app.store.samples import add_film


def test_the_context_combines_the_headers_of_a_study(store):
    add_film(store, "earlier", patient_id="7", study_date="20230105")
    add_film(store, "knee", "Not a chest film.", patient_id="7", study_date="20230601")
    common = {"patient_id": "7", "study_uid": "1.2", "study_date": "20240131"}
    add_film(store, "lateral", view="LL", indication="<i>Cough</i>", priority="STAT", **common)
    context = get_study_context(store, add_film(store, view="PA", sex="F", age_years=54, priority="ROUTINE", **common))
    assert (context.age, context.sex, context.priority) == ("54 years", "Female", "STAT")
    expected = ReportContext("<i>Cough</i>", "PA and lateral views of the chest.", "Radiograph of 2023-01-05.")
    assert context.report_context == expected


def test_a_picture_has_no_context(store):
    context = get_study_context(store, add_film(store))
    assert (context.age, context.sex, context.priority) == ("", "", "")
    assert context.report_context == ReportContext(comparison="None.")


@pytest.mark.parametrize(("years", "expected"), [(1.5, "18 months"), (1 / 12, "1 month"), (3 / 365.25, "3 days")])
def test_an_infants_age_is_in_months_or_days(store, years, expected):
    assert get_study_context(store, add_film(store, age_years=years)).age == expected


def test_the_spacing_note_names_the_unit_and_the_plane():
    assert "in pixels" in describe_spacing(Header())
    assert "are at the detector, so" in describe_spacing(Header(pixel_spacing=(0.1, 0.1), spacing_plane="detector"))
