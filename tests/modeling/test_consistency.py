import pytest

from sdr_core.modeling.consistency import count_violations, find_violation
from sdr_core.modeling.cue import Cue, CuedFinding
from sdr_core.reports.claims import ACUTE_FINDINGS
from sdr_core.reports.details import Severity, Side, Zone
from sdr_core.reports.parser import parse_report

EFFUSION = Cue((CuedFinding("effusion", Side.LEFT, severity=Severity.MILD),), ("pneumothorax", "cardiomegaly"))
CONSOLIDATION = Cue((CuedFinding("consolidation", Side.RIGHT, Zone.LOWER),))
BILATERAL = Cue((CuedFinding("consolidation", Side.BILATERAL, Zone.LOWER),))
HEDGED = Cue((CuedFinding("mass", hedged=True),))
CLEAR = Cue(ruled_out=(*ACUTE_FINDINGS, "cardiomegaly"))
OPEN = Cue(ruled_out=("effusion", "pneumothorax"))


def find_first_violation(text, cue):
    sentences = parse_report(text).sentences
    violations = (find_violation(sentence, sentences[:index], cue) for index, sentence in enumerate(sentences))
    return next(filter(None, violations), None)


@pytest.mark.parametrize(
    ("cue", "text"),
    [
        (EFFUSION, "Findings: There is a small left effusion. Heart size is normal.\nImpression: Left effusion."),
        (CONSOLIDATION, "Findings: Right basilar consolidation.\nImpression: Findings concerning for pneumonia."),
        (HEDGED, "Findings: There is a possible lung mass.\nImpression: Suspected mass; CT is recommended."),
        (CLEAR, "Findings: No pneumothorax.\nImpression: No acute cardiopulmonary abnormality."),
        (OPEN, "Findings: No effusion or pneumothorax.\nImpression: Indeterminate chest radiograph."),
    ],
)
def test_a_draft_that_follows_its_cue_passes(cue, text):
    assert count_violations(parse_report(text), cue) == 0


@pytest.mark.parametrize(
    ("cue", "text", "expected"),
    [
        (OPEN, "There is a pneumothorax.", "reports pneumothorax, which is not cued"),
        (OPEN, "Possible pneumonia.", "reports pneumonia"),
        (OPEN, "No consolidation or effusion.", "denies consolidation"),
        (OPEN, "No large pneumothorax or suspicious nodule.", "denies nodule"),
        (OPEN, "The lungs are clear.", "not ruled out"),
        (OPEN, "The heart is normal.", "denies cardiomegaly"),
        (OPEN, "No acute bony abnormality.", "denies fracture"),
        (OPEN, "No effusion.\nImpression: No acute abnormality.", "not ruled out"),
        (OPEN, "No effusion.\nImpression: No evidence of active disease.", "not ruled out"),
        (OPEN, "No effusion.\nImpression: Normal chest.", "not ruled out"),
        (OPEN, "The soft tissues are unremarkable.", "cannot support"),
        (OPEN, "No effusion. There is no pleural effusion.", "repeats"),
        (CLEAR, "No focal consolidation, alveolar consolidation, or effusion.", "repeats a finding"),
        (CLEAR, "The heart is normal in size, contour, and contour.", "malformed"),
        (Cue((CuedFinding("cardiomegaly"),)), "Enlarged cardiomegaly.", "malformed"),
        (BILATERAL, "Bilateral airspace disease in both lungs.", "malformed"),
        (HEDGED, "There is a possible mass, which may represent an active disease.", "malformed"),
        (CLEAR, "The lungs are clear.", "denies nodule"),
        (CLEAR, "No effusion.\nImpression: Indeterminate examination.", "indeterminate"),
        (EFFUSION, "Right effusion.", "invents a side"),
        (EFFUSION, "Bilateral effusions.", "invents a side"),
        (EFFUSION, "Large left effusion.", "invents a severity"),
        (EFFUSION, "Left effusion measuring 3 cm.", "invents a size"),
        (EFFUSION, "Stable left effusion.", "prior study"),
        (EFFUSION, "Left effusion XXXX.", "placeholder"),
        (EFFUSION, "No pneumothorax.", "leaves out pleural effusion"),
        (EFFUSION, "Left effusion.\nImpression: Left effusion.", "repeats"),
        (EFFUSION, "Left effusion.\nImpression: Effusion without acute disease.", "not ruled out"),
        (CONSOLIDATION, "Right upper lobe consolidation.", "invents a zone"),
        (CONSOLIDATION, "Right consolidation.\nImpression: Right pneumonia.", "reports pneumonia"),
        (HEDGED, "There is a lung mass.", "without its hedge"),
    ],
)
def test_a_sentence_that_goes_beyond_its_cue_fails_with_the_cause(cue, text, expected):
    assert expected in find_first_violation(f"Findings: {text}", cue)


def test_a_draft_without_an_impression_is_incomplete():
    assert count_violations(parse_report("Findings: No effusion."), OPEN) == 1
