"""Sentence classifiers that locate the start of the findings in a report with no Findings header."""

import re

from sdr_core.reports.assertions import read_assertions
from sdr_core.reports.boilerplate import is_communication
from sdr_core.reports.mentions import SITES
from sdr_core.reports.normalization import normalize_sentence
from sdr_core.reports.vocabulary import WORDS


def is_acquisition_note(sentence: str) -> bool:
    """Whether `sentence` gives only views, dates or prior studies, as in "PA and lateral views were obtained"."""
    text = normalize_sentence(sentence)
    has_words = re.search(r"[a-z]{3}", WORDS["acquisition"].sub("", text))
    return not _has_subject(sentence) and (bool(WORDS["acquisition"].search(text)) or not has_words)


def is_description(sentence: str) -> bool:
    """Whether `sentence` mentions a finding or anatomy. After a Comparison or Technique, it starts the findings."""
    return _has_subject(sentence) and not WORDS["prior_result"].search(normalize_sentence(sentence))


def is_observation(sentence: str, starts_line: bool) -> bool:
    """Whether `sentence` is worded as an observation, unlike a history or recommendation that names a finding.

    >>> is_observation("There is a left pneumothorax.", False), is_observation("Known left pneumothorax.", True)
    (True, False)
    """
    text = normalize_sentence(sentence)
    if not is_description(sentence) or WORDS["request"].search(text) or "?" in text or is_communication(sentence):
        return False
    label, colon, _ = text.partition(":")
    if WORDS["observation"].search(text) or (colon and SITES.match(label)):
        return True
    is_diagnosis = bool(WORDS["diagnosis"].search(text))
    return starts_line and any(not is_diagnosis or a.zone or not a.named for a in read_assertions(sentence))


def _has_subject(sentence: str) -> bool:
    text = normalize_sentence(sentence)
    return bool(read_assertions(sentence) or SITES.search(text) or WORDS["anatomy"].search(text))
