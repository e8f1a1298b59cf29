"""Errors in a selected draft that need no reference to detect."""

from sdr_core.evaluation.metrics.bootstrap import RatioTerms
from sdr_core.reports.assertions import cites_prior, find_contradictions, list_named_findings
from sdr_core.reports.boilerplate import has_placeholder
from sdr_core.reports.report import Report, Section


def count_text_errors(report: Report) -> RatioTerms:
    descriptions = [text for text in report.texts if list_named_findings([text])]
    findings, impression = ({text.casefold().rstrip(".") for text in report.get_section(s)} for s in Section)
    # An Impression may restate the Findings, so repeats count within each section.
    repeats = len(findings) + len(impression) < len(report.texts)
    contradicts, is_copy = bool(find_contradictions(report.texts)), bool(impression) and impression <= findings
    return {
        "placeholder": (any(map(has_placeholder, report.texts)), 1),
        "cites_prior": (any(map(cites_prior, report.texts)), 1),
        "contradicts": (contradicts, 1),
        "repeats": (repeats, 1),
        "contradicts_or_repeats": (contradicts or repeats, 1),
        "bare_label": (sum(len(text.split()) <= 2 for text in descriptions), len(descriptions)),
        "copied_impression": (bool(descriptions) and is_copy, bool(descriptions)),
    }
