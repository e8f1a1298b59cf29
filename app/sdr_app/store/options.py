"""Turns an item's drafts into the options that readers compare."""

from collections.abc import Hashable, Sequence

from sdr_app.store.items import ArmDraft
from sdr_core.generators.protocol import DraftStatus
from sdr_core.reports.paraphrases import list_abnormal_claims
from sdr_core.reports.report import Report

type Options = tuple[tuple[int, ...], ...]
"""For each option in display order, the indices of its drafts. The reader sees the text of the first."""


def normalize_report(report: Report) -> Report:
    """The report with uniform capitalization and final punctuation, which could otherwise identify an arm.

    >>> normalize_report(Report(("LUNGS ARE CLEAR", "no PICC  line;"), ("COPD.",))).texts
    ('Lungs are clear.', 'No PICC line.', 'COPD.')
    """
    return Report(tuple(map(_normalize_sentence, report.findings)), tuple(map(_normalize_sentence, report.impression)))


def group_drafts(drafts: Sequence[ArmDraft], merge_paraphrases: bool) -> list[list[int]]:
    """Group the paraphrases within each arm, if `merge_paraphrases`, and then the groups that display the same text."""
    groups: dict[Hashable, list[int]] = {}
    for index, draft in enumerate(drafts):
        if draft.status is DraftStatus.COMPLETE or draft.selected:
            key = (draft.arm, list_abnormal_claims(draft.report.texts)) if merge_paraphrases else index
            groups.setdefault(key, []).append(index)
    options: dict[Report, list[int]] = {}
    for indices in groups.values():
        options.setdefault(normalize_report(drafts[indices[0]].report), []).extend(indices)
    return list(options.values())


def _normalize_sentence(text: str) -> str:
    text = " ".join(text.split()).rstrip(",;:")
    text = text.lower() if text.isupper() and " " in text else text
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?", "!")) else ".")
