"""A film's checklist: the findings that the model reported, ruled out or left open, with a sentence for each answer."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum

from sdr_core import limits
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.claims import list_denied_findings, sort_by_urgency
from sdr_core.reports.details import Side
from sdr_core.reports.parser import parse_report
from sdr_core.reports.vocabulary import FINDINGS

_SIDE_PHRASES = {Side.LEFT: " on the left", Side.RIGHT: " on the right", Side.BILATERAL: " on both sides", None: ""}


class Outcome(StrEnum):
    REPORTED = "reported"
    RULED_OUT = "ruled_out"
    OPEN = "open"


class Statement(StrEnum):
    NAMED = "named"
    DENIED = "denied"


@dataclass(frozen=True)
class ChecklistItem:
    finding: str
    label: str
    outcome: Outcome
    is_critical: bool
    positive_sentence: str
    negative_sentence: str
    statement: Statement | None
    """What the reader's text says of the finding, or `None` if it says nothing."""


def build_checklist(
    reported: Mapping[str, Side | None], ruled_out: Collection[str], text: str = ""
) -> list[ChecklistItem]:
    """An item for each core finding and each other one in `reported` or `ruled_out`, the most urgent first.

    `reported` maps a finding to its side. `text` is the report as the reader has edited it.
    """
    sentences = parse_report(text[: limits.REPORT_CHARACTERS]).texts
    statements = dict.fromkeys(list_denied_findings(sentences), Statement.DENIED)
    statements |= dict.fromkeys(list_named_findings(sentences), Statement.NAMED)
    outcomes = dict.fromkeys((name for name, finding in FINDINGS.items() if finding.core), Outcome.OPEN)
    outcomes |= dict.fromkeys(ruled_out, Outcome.RULED_OUT) | dict.fromkeys(reported, Outcome.REPORTED)
    names = sorted(sort_by_urgency(outcomes.keys() & FINDINGS), key=lambda name: not FINDINGS[name].critical)
    return [
        ChecklistItem(
            finding=name,
            label=FINDINGS[name].label,
            outcome=outcomes[name],
            is_critical=FINDINGS[name].critical,
            positive_sentence=format_positive_sentence(name, reported.get(name)),
            negative_sentence=format_negative_sentence(name),
            statement=statements.get(name),
        )
        for name in names
    ]


def format_positive_sentence(finding: str, side: Side | None = None) -> str:
    """
    >>> format_positive_sentence("effusion", Side.LEFT)
    'There is a pleural effusion on the left.'
    """
    return f"There is {_get_noun(finding)}{_SIDE_PHRASES[None if FINDINGS[finding].unsided else side]}."


def format_negative_sentence(finding: str) -> str:
    return f"There is no {_get_noun(finding).removeprefix('a ').removeprefix('an ')}."


def _get_noun(finding: str) -> str:
    return FINDINGS[finding].noun or FINDINGS[finding].label.lower()
