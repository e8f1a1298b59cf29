"""The drafts' vote on each finding, on which the clinical rule and the clinical policy are based."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sdr_core.reports.assertions import cites_prior, find_contradictions, read_assertions
from sdr_core.reports.boilerplate import has_placeholder
from sdr_core.reports.claims import list_reported_assertions, list_reported_findings
from sdr_core.reports.report import Report, Section
from sdr_core.selection.candidate import Candidate

type Detail = tuple[str, frozenset[object]]
"""A finding, and the sides or the severities that a report gives it."""


class Penalties(NamedTuple):
    """The clinical rule's sort key. Lower is better."""

    omitted_finding_votes: list[int]
    extra_finding_deficit: int
    lacks_section: bool
    has_contradiction: bool
    side_deficit: int
    cites_prior: bool
    has_placeholder: bool
    repeats_sentence: bool
    severity_deficit: int


class FindingVote:
    """The votes of all drafts, including pruned ones, on each finding."""

    def __init__(self, candidates: Sequence[Candidate], off_topic_threshold: float) -> None:
        voters = [c for c in candidates if c.report.texts or c.enforced_findings is not None]
        voters = [voter for voter in voters if not voter.is_irrelevant(off_topic_threshold)]
        self._for = Counter(finding for voter in voters for finding in voter.findings)
        self._against = Counter(finding for voter in voters for finding in self._for if _votes_against(voter, finding))
        self._sides = Counter(detail for voter in voters for detail in _list_details(voter.report, "side"))
        self._severities = Counter(detail for voter in voters for detail in _list_details(voter.report, "severity"))
        # Without a quorum, a single vote would carry a finding on which all other drafts abstain.
        quorum = 2 if len(voters) > 2 else 1
        self.agreed = {finding for finding, count in self._for.items() if count >= max(self._against[finding], quorum)}

    def compute_penalties(self, report: Report) -> Penalties:
        reported = list_reported_findings(report)
        return Penalties(
            sorted((self._for[finding] for finding in self.agreed - reported), reverse=True),
            sum(max(self._against[finding] - self._for[finding], 1) for finding in reported - self.agreed),
            not all(map(report.get_section, Section)),
            bool(find_contradictions(report.texts)),
            _count_vote_deficit(_list_details(report, "side"), self._sides),
            any(map(cites_prior, report.texts)),
            any(map(has_placeholder, report.texts)),
            len(set(report.sentences)) < len(report.sentences),
            _count_vote_deficit(_list_details(report, "severity"), self._severities),
        )


def _list_details(report: Report, attribute: str) -> list[Detail]:
    reported = list_reported_assertions(report)
    return [
        (finding, frozenset(getattr(a, attribute) for a in reported if a.finding == finding) - {None})
        for finding in {a.finding for a in reported}
    ]


def _count_vote_deficit(details: list[Detail], votes: Counter[Detail]) -> int:
    """How many fewer votes `details` have than the most common details of the same findings."""
    return sum(max(n for other, n in votes.items() if other[0] == detail[0]) - votes[detail] for detail in details)


def _votes_against(voter: Candidate, finding: str) -> bool:
    """An unsettled draft abstains on a finding that it has not mentioned."""
    if voter.enforced_findings is not None:
        return finding not in voter.enforced_findings
    mentions = [a for text in voter.report.texts for a in read_assertions(text) if a.finding == finding]
    return not any(a.named for a in mentions) and (voter.is_settled or bool(mentions))
