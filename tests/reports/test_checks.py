"""The reports are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdr_core import limits
from sdr_core.reports.checks import check_report, find_contradicted_sentences


def list_marked_texts(spans, findings, impression):
    return [{"findings": findings, "impression": impression}[span.section][span.start : span.end] for span in spans]


@pytest.mark.parametrize(
    ("findings", "impression", "serious", "warnings"),
    [
        ("The lungs are clear. No effusion.", "No acute disease.", "", ""),
        ("Small left effusion. No right effusion.", "Left effusion.", "", ""),
        ("Small left effusion. No pleural effusion.", "Effusion.", "contradiction", ""),
        ("The heart is normal in size.", "Cardiomegaly.", "contradiction", ""),
        ("The lungs are clear.", "Right lower lobe pneumonia.", "contradiction", ""),
        ("The lungs are clear. Basilar atelectasis.", "Atelectasis.", "", "contradiction"),
        ("No evidence of:\n- edema\n- pneumothorax", "Pneumothorax.", "contradiction", ""),
        ("No focal airspace opacity.", "Streaky opacities.", "", "contradiction"),
        ("No focal airspace opacity.", "Focal opacity at the apex.", "contradiction", ""),
        ("Left effusion.", "Right effusion.", "laterality", ""),
        ("Left basilar opacity.", "Right lower lobe pneumonia.", "laterality", ""),
        ("Left effusion. Right basilar opacity.", "Left effusion and right pneumonia.", "", ""),
        ("Bilateral effusions.", "Large right effusion.", "", ""),
        ("Left pneumothorax. Right pneumothorax.", "Pneumothorax.", "laterality", ""),
        ("Left pneumothorax. Right pneumothorax.", "Bilateral pneumothoraces.", "", ""),
        ("Left middle lobe nodule.", "Nodule.", "laterality", ""),
        ("Small pneumothorax. Rib fracture.", "Rib fracture.", "critical_omission", ""),
        ("Large effusion. Cardiomegaly.", "Cardiomegaly.", "critical_omission", ""),
        ("Small effusion. Cardiomegaly.", "Cardiomegaly.", "", ""),
        ("Right hilar mass.", "Suspected lung cancer.", "", ""),
        ("Right lower lobe consolidation.", "No acute cardiopulmonary abnormality.", "all_clear", ""),
        ("Basilar atelectasis.", "No acute abnormality.", "", "all_clear"),
        ("Small effusion.", "Small effusion. Otherwise no acute disease.", "", ""),
        ("Small effusion.", "Effusion. No acute bony abnormality.", "", ""),
        ("Clear lungs.", " \n", "empty_section", ""),
        ("...", "Normal chest.", "empty_section", ""),
        ("Stable cardiomegaly.", "Cardiomegaly.", "", "missing_prior"),
        ("There is a [small/moderate/large] hernia.", "Hernia.", "unfilled_field", ""),
        ("A nodule was seen on [3/4/2001].", "Nodule.", "", ""),
    ],
)
def test_alert_kinds_and_seriousness(findings, impression, serious, warnings):
    actual = {(alert.kind, alert.is_serious) for alert in check_report(findings, impression)}
    assert actual == {(kind, True) for kind in serious.split()} | {(kind, False) for kind in warnings.split()}


@pytest.mark.parametrize(
    "texts",
    [
        ("Large right pneumothorax. No pneumothorax.", "Large left pneumothorax."),
        ("Large right pneumothorax. No pneumothorax. Large left pneumothorax.", "Pneumothorax."),
    ],
)
def test_each_alert_marks_its_sentences(texts):
    marked = {alert.kind: list_marked_texts(alert.spans, *texts) for alert in check_report(*texts)}
    assert marked["contradiction"][:3] == ["Large right pneumothorax.", "No pneumothorax.", "Large left pneumothorax."]
    assert marked["laterality"] == ["Large right pneumothorax.", "Large left pneumothorax."]


def test_spans_survive_markup_line_wrapping_and_other_sections():
    texts = (
        "🫁 LUNGS:\r\n- **No** pleural\r\neffusion.\r\n\r\nComparison: No CT.",
        "1. Cardiomegaly\n2. Effusion (left).",
    )
    (alert,) = check_report(*texts)
    assert list_marked_texts(alert.spans, *texts)[1] == "Effusion (left)."
    assert list_marked_texts(alert.spans, *texts)[0].endswith("**No** pleural\r\neffusion.")


@pytest.mark.parametrize(
    ("comparison", "has_alert"),
    [("", True), ("None.", True), ("N/A", True), ("Prior films are not available.", True), ("November 2023.", False)],
)
def test_a_comparison_needs_a_named_prior(comparison, has_alert):
    assert bool(check_report("Stable nodule.", "Nodule.", comparison)) is has_alert


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("There is a pneumothorax.", ["No pneumothorax.", "No acute bony or pulmonary findings."]),
        ("There is no pleural effusion.", ["Small left effusion."]),
        ("There is cardiomegaly.", ["The heart is normal."]),
        ("No right effusion.", []),
    ],
)
def test_a_new_sentence_finds_those_that_it_contradicts(sentence, expected):
    texts = "The heart is normal. No pneumothorax. Small left effusion.", "No acute bony or pulmonary findings."
    assert list_marked_texts(find_contradicted_sentences(sentence, *texts), *texts) == expected


def test_text_past_the_limit_is_checked_up_to_it():
    assert not check_report("a" * limits.REPORT_CHARACTERS + ". Pneumothorax.", "Normal.")


FRAGMENTS = ["No", "left", "right", "pneumothorax", "stable", "IMPRESION:", "[a/b]", "1.", ".", ":", "\n", "**", "İ"]
texts = st.text() | st.lists(st.sampled_from(FRAGMENTS)).map(" ".join)


@given(findings=texts, impression=texts)
def test_any_text_gives_spans_inside_it(findings, impression):
    for alert in check_report(findings, impression):
        assert alert.spans
        for span in alert.spans:
            assert 0 <= span.start <= span.end <= len(findings if span.section == "findings" else impression)
