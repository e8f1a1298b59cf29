"""The drafts' stances on each finding, and warnings for the reader."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from sdr_core.reports.assertions import (
    Assertion,
    cites_prior,
    find_contradictions,
    list_named_findings,
    read_assertions,
)
from sdr_core.reports.claims import list_reported_findings
from sdr_core.reports.vocabulary import FINDINGS
from sdr_core.selection.candidate import Candidate
from sdr_core.selection.results import FindingCount, Flag, FlagKind


def count_findings(candidates: Sequence[Candidate], precision: Mapping[str, float]) -> tuple[FindingCount, ...]:
    """A count for each finding that some draft names, or denies by name: critical ones first, then by `named`."""
    drafts = [[a for text in candidate.report.texts for a in read_assertions(text)] for candidate in candidates]
    mentioned = {a.finding for draft in drafts for a in draft if not a.implied}
    counts = []
    for name in filter(mentioned.__contains__, FINDINGS):
        mentions = [[a for a in draft if a.finding == name] for draft in drafts]
        stances = Counter(_get_stance(name, *pair) for pair in zip(mentions, candidates, strict=True))
        counts.append(
            FindingCount(
                name,
                FINDINGS[name].label,
                named=stances["named"],
                denied=stances["denied"],
                silent=stances["silent"],
                stopped=stances["stopped"] + stances["cued"],
                critical=any(a.critical for assertions in mentions for a in assertions),
                precision=precision.get(name),
                cued=stances["cued"],
            )
        )
    return tuple(sorted(counts, key=lambda count: (not count.critical, -count.named)))


def _get_stance(finding: str, assertions: list[Assertion], candidate: Candidate) -> str:
    if assertions:
        return "named" if any(assertion.named for assertion in assertions) else "denied"
    if candidate.is_complete:
        return "silent"
    return "cued" if finding in candidate.findings else "stopped"


def list_flags(candidates: Sequence[Candidate], winner: int) -> tuple[Flag, ...]:
    """The findings that the winner omits, then each draft's contradictions and references to a prior study."""
    reported = frozenset().union(*(list_reported_findings(candidate.report) for candidate in candidates))
    omitted = reported - list_named_findings(candidates[winner].report.texts)
    flags = [
        Flag(
            FlagKind.LEFT_OUT,
            winner,
            f"{count.label}: named by {count.named} of {len(candidates)} drafts, but not by the chosen one."
            + (f" {count.cued} more stopped before naming it." if count.cued else ""),
            count.finding,
        )
        for count in count_findings(candidates, {})
        if count.finding in omitted
    ]
    for index, candidate in enumerate(candidates):
        texts = candidate.report.texts
        for name in sorted(find_contradictions(texts)):
            message = f"{FINDINGS[name].label}: this draft both names and denies it."
            flags.append(Flag(FlagKind.CONTRADICTION, index, message, name))
        if citation := next(filter(cites_prior, texts), None):
            message = f'This draft refers to a prior study, but none was supplied: "{citation}"'
            flags.append(Flag(FlagKind.PRIOR_STUDY, index, message))
    return tuple(flags)


def list_unchecked_denials(sentence: str, checked: Collection[str]) -> tuple[str, ...]:
    """The findings that a sentence denies although the model is not known to detect them.

    >>> list_unchecked_denials("No effusion or pneumothorax.", checked={"effusion"})
    ('pneumothorax',)
    """
    denied = (a.finding for a in read_assertions(sentence) if not a.named)
    return tuple(name for name in dict.fromkeys(denied) if name not in checked)


def list_not_assessed(assessed: Collection[str]) -> tuple[str, ...]:
    """The findings that a chest report is expected to assess, other than `assessed`."""
    return tuple(name for name, finding in FINDINGS.items() if finding.core and name not in assessed)
