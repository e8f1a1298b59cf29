"""Report-level claims: reported findings, denied findings and interpretations."""

import re
from collections.abc import Collection, Iterable

from sdr_core.reports.assertions import Assertion, Presence, list_named_findings, read_assertions
from sdr_core.reports.report import Report

ACUTE_FINDINGS = (
    "pneumothorax", "mass", "edema", "consolidation", "pneumonia", "effusion", "opacity", "atelectasis", "congestion",
)  # fmt: skip
"""What an all-clear such as "No acute abnormality" denies, the most urgent first."""
MAJOR_FINDINGS = ("pneumothorax", "consolidation", "effusion", "edema", "cardiomegaly", "mass")
"""The findings over which sensitivity and false denials are pooled."""
EXPECTED_DENIALS = ("cardiomegaly", "nodule", "consolidation", "effusion", "pneumothorax")
"""A report denies each of these that is ruled out. Only "The lungs are clear" and its variants deny a nodule."""
GENERAL_DENIALS = {
    "acute disease": frozenset(ACUTE_FINDINGS),
    "lung disease": frozenset(assertion.finding for assertion in read_assertions("The lungs are clear.")),
}
"""The findings that each general statement denies. "The heart is normal" and "No bony abnormality" deny only one."""
INTERPRETATIONS = {
    "pneumonia": ("consolidation",),
    "heart_failure": ("edema", "congestion"),
    "malignancy": ("mass",),
    "emphysema": ("hyperinflation",),
}
"""The diagnoses that an Impression may suggest, each with the findings that support it."""

_URGENCY = (*ACUTE_FINDINGS, "nodule", "cardiomegaly")
_NOTHING_ACUTE = re.compile(
    r"\b(no|without|negative for) (\w+ ){0,3}(acute|active) (abnormalit|disease|process|finding|change)\w*",
    re.IGNORECASE,
)
_INDETERMINATE = re.compile(r"\b(indeterminate|equivocal)\b", re.IGNORECASE)


def sort_by_urgency(findings: Iterable[str]) -> list[str]:
    """The most urgent first, and the chronic ones in alphabetical order."""
    return sorted(findings, key=lambda name: (_URGENCY.index(name) if name in _URGENCY else len(_URGENCY), name))


def is_all_clear(sentence: str) -> bool:
    """Whether the sentence denies disease of both the lungs and the pleura without naming it.

    >>> is_all_clear("No acute cardiopulmonary process."), is_all_clear("No consolidation or pneumothorax.")
    (True, False)
    >>> is_all_clear("Emphysema without acute disease."), is_all_clear("No acute bony abnormality.")
    (True, False)
    """
    implied = {assertion.finding for assertion in read_assertions(sentence) if assertion.implied}
    denies_acute_disease = bool(_NOTHING_ACUTE.search(sentence)) and "fracture" not in implied
    return denies_acute_disease or implied >= {"pneumothorax", "consolidation"}


def is_indeterminate(sentence: str) -> bool:
    """Whether the sentence calls the film indeterminate, and names or denies no finding."""
    return bool(_INDETERMINATE.search(sentence)) and not read_assertions(sentence)


def list_denied_findings(sentences: Iterable[str]) -> frozenset[str]:
    """The findings that are denied by name, by a general statement or by an all-clear, even in part.

    >>> sorted(list_denied_findings(["The heart is normal.", "No large effusion."]))
    ['cardiomegaly', 'effusion']
    """
    denied: set[str] = set()
    for sentence in sentences:
        denied.update(a.finding for a in read_assertions(sentence) if not a.named)
        denied.update(ACUTE_FINDINGS if is_all_clear(sentence) else ())
    return frozenset(denied)


def is_interpretation(assertion: Assertion, findings: Collection[str]) -> bool:
    """Whether `assertion` is a hedged diagnosis that one of `findings` supports."""
    is_supported = any(finding in findings for finding in INTERPRETATIONS.get(assertion.finding, ()))
    return is_supported and assertion.presence is Presence.UNCERTAIN


def list_reported_assertions(report: Report) -> list[Assertion]:
    """The named assertions of `report`, except the interpretations in its Impression.

    >>> report = Report(("Left consolidation.",), ("Left consolidation, concerning for pneumonia.",))
    >>> {assertion.finding for assertion in list_reported_assertions(report)}
    {'consolidation'}
    """
    described = list_named_findings(report.findings)
    concluded = [a for text in report.impression for a in read_assertions(text) if not is_interpretation(a, described)]
    return [a for a in (*(a for text in report.findings for a in read_assertions(text)), *concluded) if a.named]


def list_reported_findings(report: Report) -> frozenset[str]:
    return frozenset(assertion.finding for assertion in list_reported_assertions(report))
