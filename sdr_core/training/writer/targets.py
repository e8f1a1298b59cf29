"""A radiologist's report as a training target, without what the film cannot show."""

import re
from collections.abc import Iterable

from sdr_core.datasets.labels import list_details, merge_details
from sdr_core.modeling.sentence_order import sort_findings_first
from sdr_core.reports.assertions import cites_prior, list_named_findings
from sdr_core.reports.boilerplate import has_placeholder, is_communication
from sdr_core.reports.report import Report
from sdr_core.reports.vocabulary import FINDINGS

_COMPARISON = re.compile(
    r"\b(?:stable|unchanged|persistent|again|new|interval|increasing|improving|improved|worsening)\b", re.IGNORECASE
)
_PHRASES = {"consolidation": "airspace disease", "hernia": "hiatal hernia", "mass": "lung mass"}


def clean_report(report: Report) -> Report:
    """Drops comparisons, placeholders and communication records, but keeps their findings, and puts findings first.

    >>> clean_report(Report(("Stable contours.", "Clear lungs.", "Stable XXXX cardiomegaly."))).findings
    ('Cardiomegaly.', 'Clear lungs.')
    """
    findings, impression = (
        tuple(dict.fromkeys(cleaned for text in section for cleaned in _clean_sentence(text)))
        for section in (report.findings, report.impression)
    )
    return sort_findings_first(Report(findings, impression))


def tidy_sentence(text: str) -> str:
    """Repairs spacing, articles, the capital and the full stop after words were removed or replaced.

    >>> tidy_sentence(" there is a  opacity , ")
    'There is an opacity.'
    """
    text = re.sub(r"\s+(?=[,.;])|(?<=,)\s*,|^[\s,]+", "", " ".join(text.split())).rstrip(".,")
    text = re.sub(r"\b([Aa])n? (?=([aeiou])|\w)", lambda match: f"{match[1]}{'n' if match[2] else ''} ", text)
    return f"{text[:1].upper()}{text[1:]}."


def _clean_sentence(text: str) -> Iterable[str]:
    if not (has_placeholder(text) or cites_prior(text) or is_communication(text)):
        return [text if text.endswith(".") else f"{text}."]
    names = list_named_findings([text])
    shorter = tidy_sentence(_COMPARISON.sub("", " ".join(word for word in text.split() if not has_placeholder(word))))
    is_clean = not (has_placeholder(shorter) or cites_prior(shorter) or is_communication(text))
    if names and is_clean and list_named_findings([shorter]) == names:
        return [shorter]
    return [
        tidy_sentence(f"{details.side or ''} {_PHRASES.get(name, FINDINGS[name].label.lower())}")
        for name, details in merge_details(list_details((), "", [text])).items()
    ]
