"""A draft as an input to pruning and selection."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from sdr_core.reports.assertions import find_contradictions, list_named_findings, read_assertions
from sdr_core.reports.claims import list_reported_assertions, list_reported_findings
from sdr_core.reports.report import Report, Section, Sentence


@dataclass(frozen=True)
class Candidate:
    report: Report
    is_complete: bool = True
    """The model ended it. A pruned or truncated draft is selected only if no draft is complete."""
    is_settled: bool = True
    """`findings` is final, so it votes against the findings that it omits."""
    is_running: bool = False
    enforced_findings: frozenset[str] | None = None
    """Its cue, if the consistency check makes it report exactly those findings."""
    distances: tuple[float, ...] = ()
    """Its running distance after each sentence."""
    off_topic_cost: float = 0
    """The mean match cost of its sentences that name no finding. A rare finding is far from any corpus."""

    @cached_property
    def findings(self) -> frozenset[str]:
        """The findings that it reports, including those that it is certain to report later."""
        return list_reported_findings(self.report) if self.enforced_findings is None else self.enforced_findings

    @cached_property
    def has_contradiction(self) -> bool:
        return bool(find_contradictions(self.report.texts))

    def is_irrelevant(self, threshold: float) -> bool:
        """Whether it is off-topic and asserts nothing. A checked draft never is, though it may only say "equivocal"."""
        has_content = self.enforced_findings is not None or any(map(read_assertions, self.report.texts))
        return not has_content and self.off_topic_cost > threshold

    def has_same_findings(self, other: Candidate) -> bool:
        """Sides and critical severities must also agree, unless both come from cues, which share them."""
        are_enforced = self.enforced_findings is not None and other.enforced_findings is not None
        return self.findings == other.findings and (are_enforced or self._details == other._details)

    @cached_property
    def _details(self) -> frozenset[tuple[str, str | None, bool]]:
        return frozenset((a.finding, a.side, a.critical) for a in list_reported_assertions(self.report))


def is_settled(sentences: Sequence[Sentence], cue: Collection[str], findings_first: bool) -> bool:
    """Whether an incomplete draft has named all its findings. A `findings_first` writer names only those of `cue`."""
    # Some stock models write the Impression before the Findings.
    if sentences and (sentences[0].section, sentences[-1].section) == (Section.FINDINGS, Section.IMPRESSION):
        return True
    named = [list_named_findings([sentence.text]) for sentence in sentences]
    return findings_first and (not all(named) or (bool(cue) and frozenset().union(*named).issuperset(cue)))
