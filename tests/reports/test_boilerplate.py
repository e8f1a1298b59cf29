import pytest

from sdr_core.evaluation.metrics.text_errors import count_text_errors
from sdr_core.reports.boilerplate import has_placeholder, is_communication
from sdr_core.reports.parser import parse_report


@pytest.mark.parametrize(
    "placeholder", ["XXXX", "___", "______", "[**2101-3-4**]", "[**Last Name (NI) 12**]", "[REDACTED]", "<DATE_TIME>"]
)
def test_placeholders_are_detected_before_and_after_parsing(placeholder):
    text = f"The nodule was measured on {placeholder}."
    assert has_placeholder(text)
    assert count_text_errors(parse_report(text))["placeholder"] == (1, 1)


@pytest.mark.parametrize("sentence", ["A 2 x 3 cm mass.", "Nodules of <5 mm and >2 mm.", "Chest X-ray [PA] is normal."])
def test_measurements_and_brackets_are_not_placeholders(sentence):
    assert not has_placeholder(sentence)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Findings were discussed with Dr. ___ at 3 p.m.", True),
        ("Results were called to the ward nurse.", True),
        ("The referring team was informed of the pneumothorax.", True),
        ("The emergency physician is aware.", True),
        ("Dictated by A. Reader.", True),
        ("I have personally reviewed the images and agree with the report.", True),
        ("Chronic changes, as discussed above.", False),
        ("The cavity communicates with a bronchus.", False),
        ("The patient is rotated.", False),
        ("No acute findings.", False),
    ],
)
def test_detects_communication_records(sentence, expected):
    assert is_communication(sentence) is expected
