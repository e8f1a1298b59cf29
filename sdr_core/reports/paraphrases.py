"""Whether reports differ in the abnormalities that they report, or only in wording and normal statements."""

import re
from collections.abc import Iterable

from sdr_core.reports.assertions import Assertion, read_assertions, read_topic
from sdr_core.reports.claims import is_indeterminate
from sdr_core.reports.report import Report

_NORMAL = re.compile(r"\b(normal|usual|unremarkable|intact|midline|clear|nothing|well.(aerated|expanded))\b", re.I)
_EXCEPTION = re.compile(r"\b(but|except|apart|aside|otherwise|however|other than|not (normal|intact|midline))\b", re.I)


def list_abnormal_claims(sentences: Iterable[str]) -> frozenset[Assertion]:
    """The named findings with their details, and the topics of other sentences that are neither normal nor denials.

    Such a topic keeps an abnormality outside the vocabulary from being taken for wording.
    """
    claims: set[Assertion] = set()
    for sentence in sentences:
        assertions = read_assertions(sentence)
        if named := [assertion for assertion in assertions if assertion.named]:
            claims.update(named)
        elif _EXCEPTION.search(sentence):
            claims.add(read_topic(sentence))
        elif not (assertions or _NORMAL.search(sentence) or is_indeterminate(sentence)):
            claims.update(topic for topic in [read_topic(sentence)] if topic.named)
    return frozenset(claims)


def are_paraphrases(first: Report, second: Report) -> bool:
    """
    >>> enlarged = Report(("The heart is enlarged.", "The lungs are clear."))
    >>> are_paraphrases(enlarged, Report(("Cardiomegaly.", "No effusion.", "The trachea is midline.")))
    True
    >>> are_paraphrases(enlarged, Report(("Cardiomegaly.", "Situs inversus.")))
    False
    """
    return list_abnormal_claims(first.texts) == list_abnormal_claims(second.texts)
