import pytest

from sdr_core.reports.paraphrases import are_paraphrases
from sdr_core.reports.parser import parse_report


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("The lungs are clear. Heart size is normal.", "No effusion. The trachea is midline. Bones are intact.", True),
        ("Small left pleural effusion.", "There is a small effusion on the left. No pneumothorax.", True),
        ("No pneumothorax. Impression: The film is indeterminate.", "No pneumothorax.", True),
        ("Small left effusion.", "Small right effusion.", False),
        ("Small left effusion.", "Large left effusion.", False),
        ("Left effusion.", "Possible left effusion.", False),
        ("Left effusion.", "No effusion.", False),
        ("The lungs are clear.", "The lungs are clear. Situs inversus.", False),
        ("The trachea is midline.", "The trachea is midline, but there is a tracheal diverticulum.", False),
    ],
)
def test_paraphrases_report_the_same_abnormalities(first, second, expected):
    assert are_paraphrases(parse_report(first), parse_report(second)) is expected
