"""Pruning policies: pure functions of each draft's sentences so far."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from sdr_core.selection.candidate import Candidate
from sdr_core.selection.vote import FindingVote
from sdr_core.settings import Policy, Settings

MIN_FINISHED_DRAFTS = 2
RUNNER_UP_SENTENCES = 2
"""Up to this many sentences, a group keeps two drafts if it will supply the winner, or may name further findings."""
OFF_TOPIC_SENTENCES = 2
"""A draft that may still name a finding is pruned as off-topic only from this many sentences on."""


@dataclass(frozen=True)
class Pruning:
    reason: str
    message: str
    rival: int | None = None


class _PruningOrder(NamedTuple):
    """The clinical policy's sort key. The highest is pruned first."""

    off_topic_excess: float
    gap_to_leader: float
    draft_index: int


class _Lead(NamedTuple):
    """A rival's advantage after the last sentence that both drafts have."""

    gap: float
    is_rival_complete: bool
    sentence_count: int
    rival: int


def find_prunings(candidates: Sequence[Candidate], settings: Settings) -> dict[int, Pruning]:
    """The drafts to abort now, by index. No entry's rival is pruned by an earlier entry."""
    if settings.policy is Policy.OFF:
        return {}
    return (_prune_by_margin if settings.policy is Policy.CLINICAL else _prune_by_threshold)(candidates, settings)


def _prune_by_threshold(candidates: Sequence[Candidate], settings: Settings) -> dict[int, Pruning]:
    """The published policy: a draft whose running distance exceeds the threshold stops, unless it is the last."""
    active = _select_active(candidates)
    exceeding = [
        (c.distances[-1], i) for i, c in active.items() if c.is_running and c.distances[-1] > settings.threshold
    ]
    message = "Its running distance, {:.3f}, exceeds the threshold of {:.3f}."
    return {
        index: Pruning("threshold", message.format(distance, settings.threshold))
        for distance, index in sorted(exceeding, reverse=True)[: len(active) - 1]
    }


def _prune_by_margin(candidates: Sequence[Candidate], settings: Settings) -> dict[int, Pruning]:
    """The clinical policy: drafts with the same findings race, and one that trails by more than the margin stops."""
    active, agreed = _select_active(candidates), FindingVote(candidates, settings.threshold).agreed
    # These may never complete a sentence, so only an irrelevant draft is pruned in their favour.
    unstarted_count = sum(candidate.is_running and not candidate.distances for candidate in candidates)

    def get_order(index: int) -> _PruningOrder:
        gap = max((lead.gap for lead in _list_leads(index, active)), default=0)
        return _PruningOrder(max(active[index].off_topic_cost - settings.threshold, 0), gap, index)

    prunings = {}
    for index in sorted((i for i, c in active.items() if c.is_running), key=get_order, reverse=True):
        candidate, pruning = active[index], None
        on_topic = {i: other for i, other in active.items() if other.off_topic_cost <= settings.threshold}
        leads = _list_leads(index, on_topic) if index in on_topic else []
        if index not in on_topic:
            pruning = _check_off_topic(index, active, unstarted_count, settings)
        elif len(on_topic) > MIN_FINISHED_DRAFTS and len(leads) >= _get_min_group_size(candidate, agreed):
            pruning = _check_trailing(candidate, max(leads), settings) or _check_redundant(index, leads, active)
        if pruning:
            prunings[index] = pruning
            del active[index]
    return prunings


def _select_active(candidates: Sequence[Candidate]) -> dict[int, Candidate]:
    return {i: c for i, c in enumerate(candidates) if c.distances and (c.is_running or c.is_complete)}


def _get_min_group_size(candidate: Candidate, agreed: Set[str]) -> int:
    """The number of drafts with the findings of `candidate` that must remain if it is pruned now."""
    needs_runner_up = candidate.findings == agreed or not candidate.is_settled
    return 2 if needs_runner_up and len(candidate.distances) <= RUNNER_UP_SENTENCES else 1


def _list_leads(index: int, active: Mapping[int, Candidate]) -> list[_Lead]:
    """One for each draft that could replace draft `index`. The last draft with a set of findings has none."""
    candidate, leads = active[index], []
    for rival_index, rival in active.items():
        count = min(len(candidate.distances), len(rival.distances))
        is_comparable = rival.is_settled or not candidate.is_settled
        is_sound = candidate.has_contradiction or not rival.has_contradiction
        if rival_index != index and is_comparable and is_sound and rival.has_same_findings(candidate):
            gap = candidate.distances[count - 1] - rival.distances[count - 1]
            leads.append(_Lead(gap, rival.is_complete, count, rival_index))
    return leads


def _check_off_topic(
    index: int, active: Mapping[int, Candidate], unstarted_count: int, settings: Settings
) -> Pruning | None:
    candidate, cost = active[index], active[index].off_topic_cost
    if not candidate.is_settled and len(candidate.distances) < OFF_TOPIC_SENTENCES:
        return None
    message = (
        f"Its text is off-topic or unusual: it is {cost:.3f} from the nearest corpus sentences, "
        f"which exceeds the threshold of {settings.threshold:.3f}."
    )
    if candidate.is_irrelevant(settings.threshold):
        return Pruning("threshold", message) if len(active) + unstarted_count > MIN_FINISHED_DRAFTS else None
    leads = [lead for lead in _list_leads(index, active) if active[lead.rival].off_topic_cost <= cost]
    return Pruning("threshold", message, max(leads).rival) if leads and len(active) > MIN_FINISHED_DRAFTS else None


def _check_trailing(candidate: Candidate, lead: _Lead, settings: Settings) -> Pruning | None:
    distance = candidate.distances[lead.sentence_count - 1]
    message = (
        f"After sentence {lead.sentence_count}, a draft with the same findings is nearer to the corpus: "
        f"{distance - lead.gap:.4f} against {distance:.4f}. The gap exceeds the margin of {settings.margin:g}."
    )
    return Pruning("trailing", message, lead.rival) if lead.gap > settings.margin else None


def _check_redundant(index: int, leads: Sequence[_Lead], active: Mapping[int, Candidate]) -> Pruning | None:
    """Unsettled drafts with the same text may still name different findings, so they are not redundant."""
    sentences = active[index].report.sentences
    rivals = (lead.rival for lead in leads if active[lead.rival].report.sentences[: len(sentences)] == sentences)
    rival = next(rivals, None)
    is_redundant = rival is not None and active[index].is_settled
    return Pruning("redundant", "Another draft has the same text so far.", rival) if is_redundant else None
