"""The checks on a report that is about to be signed. `docs/checks.md` gives each rule and its measurement."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product

from sdr_core.reports.assertions import Assertion, Presence, cites_prior
from sdr_core.reports.claims import ACUTE_FINDINGS, is_all_clear
from sdr_core.reports.details import Age, Change, Side, merge_sides
from sdr_core.reports.normalization import normalize_sentence
from sdr_core.reports.report import Section
from sdr_core.reports.spans import LocatedSentence, Span, locate_sentences
from sdr_core.reports.vocabulary import FINDINGS, WORDS

FIELD_PATTERN = re.compile(r"\[[^\[\]\n\d/]+(?:/[^\[\]\n/]+)+\]|\[ *\]")
"""A macro field: `[small/moderate/large]`, or `[]` for free text."""

_MINOR_FINDINGS = ("opacity", "atelectasis", "congestion", "nodule")
"""Radiologists often write these beside a general denial such as "No acute disease", so that is only a warning."""
_FOCAL_OPACITY = re.compile(r"\b(focal|air[ -]?space|alveolar) (\w+ ){0,2}opaci", re.I)
_IMPOSSIBLE_LOCATION = re.compile(r"\b(left middle lobe|right lingula)")
_NO_COMPARISON = re.compile(r"\W*((none|no|not|nil|n/?a|unavailable)\b|$)")


class AlertKind(StrEnum):
    """The values are stored with each override."""

    CONTRADICTION = "contradiction"
    LATERALITY = "laterality"
    CRITICAL_OMISSION = "critical_omission"
    ALL_CLEAR = "all_clear"
    EMPTY_SECTION = "empty_section"
    MISSING_PRIOR = "missing_prior"
    UNFILLED_FIELD = "unfilled_field"


@dataclass(frozen=True)
class Alert:
    kind: AlertKind
    is_serious: bool
    message: str
    """It holds no text of the report."""
    spans: tuple[Span, ...]
    finding: str | None = None


type _Statements = dict[Assertion, list[Span]]
"""Each distinct assertion of a report, with the sentences that make it."""


def check_report(findings: str, impression: str, comparison: str = "") -> list[Alert]:
    """The alerts for the text of a report's sections, the serious ones first.

    >>> for alert in check_report("Small left effusion.", "Right effusion."):
    ...     print(alert.kind, alert.is_serious, alert.message)
    laterality True Pleural effusion is on the right in the Impression, and on the left in the Findings.
    """
    texts = {Section.FINDINGS: findings, Section.IMPRESSION: impression}
    sentences = [sentence for section, text in texts.items() for sentence in locate_sentences(section, text)]
    alerts = [
        *_check_denials(sentences),
        *_check_sides(sentences),
        *_check_critical_findings(sentences),
        *_check_completeness(texts),
        *_check_priors(sentences, comparison),
    ]
    return sorted(_merge_alerts(alerts), key=lambda alert: not alert.is_serious)


def find_contradicted_sentences(sentence: str, findings: str, impression: str) -> list[Span]:
    """The sentences of `findings` and `impression` that `sentence` would contradict if it were added.

    >>> find_contradicted_sentences("There is a pneumothorax.", "Clear lungs. No pneumothorax.", "")
    [Span(section=<Section.FINDINGS: 'findings'>, start=13, end=29)]
    """
    added = list(locate_sentences(Section.FINDINGS, sentence))
    existing = (*locate_sentences(Section.FINDINGS, findings), *locate_sentences(Section.IMPRESSION, impression))
    return [old.span for old in existing if any(_denies(old, new) or _denies(new, old) for new in added)]


def _denies(sentence: LocatedSentence, other: LocatedSentence) -> bool:
    if _is_unqualified_all_clear(sentence) and any(map(_is_acute, other.assertions)):
        return True
    return any(denial.denies(assertion) for denial, assertion in product(sentence.assertions, other.assertions))


def _check_denials(sentences: Sequence[LocatedSentence]) -> Iterator[Alert]:
    all_clears = [sentence.span for sentence in sentences if _is_unqualified_all_clear(sentence)]
    focal_spans = {sentence.span for sentence in sentences if _FOCAL_OPACITY.search(sentence.text)}
    statements = _collect_statements(sentences)
    for assertion, spans in statements.items():
        name, label = assertion.finding, FINDINGS[assertion.finding].label
        is_definite = assertion.presence is Presence.PRESENT or assertion.critical
        is_major = name not in _MINOR_FINDINGS and assertion.change not in (Change.STABLE, Change.BETTER)
        if is_covered := bool(all_clears) and _is_acute(assertion):
            message = f"{label} is reported beside a statement that nothing is acute."
            is_serious = assertion.critical or (is_definite and is_major)
            yield Alert(AlertKind.ALL_CLEAR, is_serious, message, (*spans, *all_clears), name)
        for denial in filter(lambda other: other.denies(assertion), statements):
            denying = [
                span for span in statements[denial] if not (is_covered and denial.implied and span in all_clears)
            ]
            if denying:
                # "No focal airspace opacity" is compatible with a streaky or a diffuse one.
                is_narrower = name == "opacity" and focal_spans.issuperset(denying) and focal_spans.isdisjoint(spans)
                is_explicit = not denial.implied and not is_narrower
                is_serious = assertion.critical or (is_definite and (is_major or is_explicit))
                message = f"{label} is both reported and denied."
                yield Alert(AlertKind.CONTRADICTION, is_serious, message, (*spans, *denying), name)


def _check_sides(sentences: Sequence[LocatedSentence]) -> Iterator[Alert]:
    for sentence in sentences:
        if _IMPOSSIBLE_LOCATION.search(normalize_sentence(sentence.text)):
            message = "The middle lobe is on the right, and the lingula on the left."
            yield Alert(AlertKind.LATERALITY, True, message, (sentence.span,))
    described, concluded = (_collect_statements(sentences, section) for section in Section)
    for assertion, spans in concluded.items():
        if not assertion.named or assertion.side not in (Side.LEFT, Side.RIGHT):
            continue
        related = [other for other in described if other.named and other.side and _is_related(assertion, other)]
        related = [other for other in related if other.finding == assertion.finding] or related
        if (side := merge_sides(other.side for other in related)) not in (None, Side.BILATERAL, assertion.side):
            label = FINDINGS[assertion.finding].label
            message = f"{label} is on the {assertion.side} in the Impression, and on the {side} in the Findings."
            described_spans = (span for other in related for span in described[other])
            yield Alert(AlertKind.LATERALITY, True, message, (*described_spans, *spans), assertion.finding)
    for name in dict.fromkeys(assertion.finding for assertion in (*described, *concluded) if assertion.critical):
        sections = [{a: s[a] for a in s if a.finding == name and a.named and a.side} for s in (described, concluded)]
        sides = [{assertion.side for assertion in section} for section in sections]
        # Two findings on opposite sides are consistent only if the other section has both sides too.
        if {Side.LEFT, Side.RIGHT} in sides and any(merge_sides(each) is not Side.BILATERAL for each in sides):
            message = f"{FINDINGS[name].label} is on both the left and the right in only one section."
            both_spans = tuple(span for section in sections for spans in section.values() for span in spans)
            yield Alert(AlertKind.LATERALITY, True, message, both_spans, name)


def _check_critical_findings(sentences: Sequence[LocatedSentence]) -> Iterator[Alert]:
    concluded = [assertion for assertion in _collect_statements(sentences, Section.IMPRESSION) if assertion.named]
    for assertion, spans in _collect_statements(sentences, Section.FINDINGS).items():
        family = FINDINGS[assertion.finding].family
        if assertion.critical and not any(FINDINGS[other.finding].family == family for other in concluded):
            message = (
                f"{FINDINGS[assertion.finding].label} is a critical finding, and the Impression does not report it."
            )
            yield Alert(AlertKind.CRITICAL_OMISSION, True, message, tuple(spans), assertion.finding)


def _check_completeness(texts: dict[Section, str]) -> Iterator[Alert]:
    for section, text in texts.items():
        if not any(map(str.isalpha, text)):
            message = f"The {section.title()} section is empty."
            yield Alert(AlertKind.EMPTY_SECTION, True, message, (Span(section, 0, 0),))
        for field in FIELD_PATTERN.finditer(text):
            message = "A macro field is not filled in."
            yield Alert(AlertKind.UNFILLED_FIELD, True, message, (Span(section, *field.span()),))


def _check_priors(sentences: Sequence[LocatedSentence], comparison: str) -> Iterator[Alert]:
    text = normalize_sentence(comparison)
    if not _NO_COMPARISON.match(text) and not WORDS["no_prior"].search(text):
        return
    if spans := tuple(sentence.span for sentence in sentences if cites_prior(sentence.text)):
        message = "The report compares with a prior study, and Comparison names none."
        yield Alert(AlertKind.MISSING_PRIOR, False, message, spans)


def _collect_statements(sentences: Iterable[LocatedSentence], section: Section | None = None) -> _Statements:
    statements = defaultdict(list)
    for sentence in sentences:
        for assertion in sentence.assertions if section in (None, sentence.span.section) else ():
            statements[assertion].append(sentence.span)
    return statements


def _merge_alerts(alerts: Iterable[Alert]) -> Iterator[Alert]:
    """One alert for each message, with the spans of all its occurrences in reading order."""
    groups = defaultdict(list)
    for alert in alerts:
        groups[alert.kind, alert.message, alert.finding].append(alert)
    for (kind, message, finding), group in groups.items():
        spans = sorted({span for alert in group for span in alert.spans}, key=lambda span: (span.section, span.start))
        yield Alert(kind, any(alert.is_serious for alert in group), message, tuple(spans), finding)


def _is_unqualified_all_clear(sentence: LocatedSentence) -> bool:
    """False for "Otherwise, no acute disease"."""
    return is_all_clear(sentence.text) and not WORDS["exception"].search(sentence.text.lower())


def _is_acute(assertion: Assertion) -> bool:
    is_listed = assertion.finding in ACUTE_FINDINGS and assertion.named and assertion.age is not Age.OLD
    return is_listed or assertion.critical


def _is_related(assertion: Assertion, other: Assertion) -> bool:
    """Whether they may be one abnormality: the Impression's pneumonia or atelectasis is the Findings' opacity."""
    families = {FINDINGS[assertion.finding].family, FINDINGS[other.finding].family}
    return len(families) == 1 or families == {"opacity", "collapse"}
