"""The consistency check, which validates each sentence against its draft's cue, in serving and in training."""

import re
from collections import Counter
from collections.abc import Sequence

from sdr_core.modeling.cue import Cue
from sdr_core.reports.assertions import Assertion, Presence, cites_prior, list_named_findings, read_assertions
from sdr_core.reports.boilerplate import has_placeholder
from sdr_core.reports.claims import (
    ACUTE_FINDINGS,
    INTERPRETATIONS,
    is_indeterminate,
    is_interpretation,
    list_denied_findings,
)
from sdr_core.reports.report import Report, Section, Sentence
from sdr_core.reports.vocabulary import FINDINGS

_DIGIT = re.compile(r"\d")
_MALFORMED_PHRASE = re.compile(
    r"""\b(\w{4,}),?\ (and\ |or\ )?\1\b
    | \bbi(lateral|basilar)\ \w+(\ \w+)?\ (in|at)\ both\b
    | \ban\ (active|acute)\ disease\b
    | \benlarged\ cardiomegaly\b
    | \bacute\ radiograph\b""",
    re.IGNORECASE | re.VERBOSE,
)


def find_violation(sentence: Sentence, earlier: Sequence[Sentence], cue: Cue) -> str | None:
    """Why `sentence` may not follow `earlier` under `cue`, as a verb phrase, or `None` if it may.

    >>> find_violation(Sentence(Section.FINDINGS, "No effusion or pneumothorax."), [], Cue(ruled_out=("effusion",)))
    'denies pneumothorax, which is not ruled out'
    """
    return find_unsupported_claim(sentence, cue) or _find_order_violation(sentence, earlier, cue)


def count_violations(report: Report, cue: Cue) -> int:
    """How many sentences of a finished draft fail, plus 1 if it lacks a section."""
    sentences = report.sentences
    violations = [find_violation(sentence, sentences[:index], cue) for index, sentence in enumerate(sentences)]
    return sum(map(bool, [*violations, find_incompleteness(report)]))


def find_incompleteness(report: Report) -> str | None:
    """Why a draft may not end as `report`."""
    missing = [section for section in Section if not report.get_section(section)]
    return f"ends the draft without its {missing[0].title()}" if missing else None


def find_unsupported_claim(sentence: Sentence, cue: Cue) -> str | None:
    """The part of the check that does not depend on the other sentences."""
    text, assertions = sentence.text, read_assertions(sentence.text)
    if cites_prior(text) or any(assertion.change for assertion in assertions):
        return "compares with a prior study"
    if _DIGIT.search(text) or has_placeholder(text):
        return "invents a size, a number or a placeholder"
    if open_findings := list_denied_findings([text]).difference(cue.ruled_out):
        return f"denies {_format_label(min(open_findings))}, which is not ruled out"
    if is_indeterminate(text):
        is_decided = set(cue.ruled_out).issuperset(ACUTE_FINDINGS) or not set(cue.names).isdisjoint(ACUTE_FINDINGS)
        return "calls a decided film indeterminate" if is_decided else None
    if not assertions:
        return "makes a statement that the screener cannot support"
    violations = (_check_named_finding(a, sentence.section, cue) for a in assertions if a.named)
    return next(filter(None, violations), None)


def _check_named_finding(assertion: Assertion, section: Section, cue: Cue) -> str | None:
    name, label = assertion.finding, _format_label(assertion.finding)
    supports = [cued for cued in cue.findings if cued.finding == name]
    if not supports and section is Section.IMPRESSION and is_interpretation(assertion, cue.names):
        supports = [cued for cued in cue.findings if cued.finding in INTERPRETATIONS[name]]
    if not supports or name in cue.ruled_out:
        return f"reports {label}, which is not cued"
    if supports[0].hedged and assertion.presence is Presence.PRESENT:
        return f"states {label} without its hedge"
    for detail in ("side", "zone", "severity"):
        if getattr(assertion, detail) not in (None, getattr(supports[0], detail)):
            return f"invents a {detail} for {label}"
    # "Calcified granuloma" and "old fracture" are those findings' usual names.
    if assertion.size_mm or (assertion.age and name in ACUTE_FINDINGS):
        return f"invents a size or an age for {label}"
    return None


def _find_order_violation(sentence: Sentence, earlier: Sequence[Sentence], cue: Cue) -> str | None:
    """Findings come first, so that a draft can be pruned early without losing one, and no claim is repeated."""
    text, named = sentence.text, list_named_findings([sentence.text])
    if sentence.section is Section.FINDINGS and any(other.section is Section.IMPRESSION for other in earlier):
        return "returns to the Findings after the Impression"
    omitted = set(cue.names) - list_named_findings(other.text for other in earlier)
    if omitted and not (named and sentence.section is Section.FINDINGS):
        return f"leaves out {_format_label(min(omitted))}"
    word_counts = Counter(re.findall(r"\w+", text.lower()))
    if any(count > 1 and read_assertions(word) for word, count in word_counts.items()):
        return "repeats a finding"
    if _MALFORMED_PHRASE.search(text):
        return "has a malformed phrase"
    same_section = [other.text for other in earlier if other.section is sentence.section]
    claims, earlier_claims = _list_claims([text]), _list_claims(same_section)
    if any(text.casefold() == other.text.casefold() for other in earlier) or (claims and claims <= earlier_claims):
        return "repeats an earlier one"
    return None


def _list_claims(texts: Sequence[str]) -> frozenset[str]:
    return list_named_findings(texts) | list_denied_findings(texts)


def _format_label(finding: str) -> str:
    return FINDINGS[finding].label.lower()
