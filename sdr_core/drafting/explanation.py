"""Why each draft of a run was pruned, finished or selected: pure functions of a `Run`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sdr_core.drafting.loop import build_candidates
from sdr_core.drafting.run import Draft, Run
from sdr_core.generators.protocol import DraftStatus
from sdr_core.reports.claims import sort_by_urgency
from sdr_core.reports.vocabulary import FINDINGS
from sdr_core.selection.candidate import Candidate
from sdr_core.selection.vote import FindingVote, Penalties
from sdr_core.settings import Policy, Rule

_PENALTY_DESCRIPTIONS = {
    "lacks_section": "lacks a section",
    "has_contradiction": "contradicts itself",
    "side_deficit": "gives a side that fewer drafts give",
    "cites_prior": "refers to a prior study",
    "has_placeholder": "contains a placeholder",
    "repeats_sentence": "repeats a sentence",
    "severity_deficit": "gives a severity that fewer drafts give",
}


@dataclass(frozen=True)
class RacePoint:
    """A draft after one of its sentences, beside the leader of its group after as many."""

    sentence_count: int
    tokens: int
    distance: float
    leader: int
    leader_distance: float
    limit: float
    """`leader_distance + margin`, or the threshold under `Policy.THRESHOLD`."""


@dataclass(frozen=True)
class DraftTrace:
    findings: tuple[str, ...]
    """The most urgent first."""
    group: int
    """The lowest index among the drafts that race with it."""
    points: tuple[RacePoint, ...]
    explanation: str
    """Why it was pruned or allowed to finish. Empty while it is running."""


def trace_drafts(run: Run) -> list[DraftTrace]:
    """One trace for each draft. `run` may be unfinished."""
    candidates = build_candidates(run)
    # An unsettled rival may name further findings after a draft was pruned in its favour. They stay in one group.
    rivals = [draft.pruned.rival if draft.pruned else None for draft in run.drafts]
    final = [candidates[index if rival is None else rival] for index, rival in enumerate(rivals)]
    traces = []
    for index, draft in enumerate(run.drafts):
        group = [i for i, other in enumerate(final) if other.has_same_findings(final[index])]
        points = tuple(_build_point(run, index, group, position) for position in range(len(draft.sentences)))
        finished_count = sum(run.drafts[i].status in (None, DraftStatus.COMPLETE) for i in group)
        explanation = _explain_draft(draft, points, finished_count, run.started.settings.policy)
        traces.append(DraftTrace(tuple(sort_by_urgency(candidates[index].findings)), group[0], points, explanation))
    return traces


def _build_point(run: Run, index: int, group: Sequence[int], position: int) -> RacePoint:
    settings, sentence = run.started.settings, run.drafts[index].sentences[position]
    distances = {i: s.distance for i in group for s in run.drafts[i].sentences[position : position + 1]}
    leader = min(distances, key=lambda i: (distances[i], run.drafts[i].status is DraftStatus.PRUNED))
    limit = settings.threshold if settings.policy is Policy.THRESHOLD else distances[leader] + settings.margin
    return RacePoint(position + 1, sentence.tokens, sentence.distance, leader, distances[leader], limit)


def _explain_draft(draft: Draft, points: Sequence[RacePoint], finished_count: int, policy: Policy) -> str:
    if draft.status is DraftStatus.PRUNED and draft.pruned:
        return draft.pruned.message
    if draft.status is not DraftStatus.COMPLETE:
        return (draft.error or "It reached the token limit.") if draft.status else ""
    if policy is Policy.OFF or draft.pruned:
        return "It was finished on request." if draft.pruned else "Pruning was off."
    is_within_limit = all(point.distance <= point.limit for point in points[:-1])
    if policy is Policy.THRESHOLD:
        return "It stayed within the threshold." if is_within_limit else "It was the last draft, which always finishes."
    if finished_count == 1:
        return "It is the best draft with these findings, which always finishes."
    if is_within_limit:
        return "It led, or stayed within the margin of the leader."
    return "It fell behind, but finished as a runner-up, so that there is a second draft to choose."


def explain_selection(run: Run) -> str:
    """Why the winner was selected. Empty if `run` is unfinished."""
    if run.selected is None:
        return ""
    candidates, rule = build_candidates(run), run.started.settings.rule
    winner = candidates[run.selected.draft]
    others = [c for c in candidates if c is not winner and c.is_complete and c.report.texts]
    if not winner.is_complete:
        return "No draft was completed, so the best incomplete one was selected."
    if not others:
        return "It is the only draft that was completed."
    if rule is Rule.RANDOM:
        return "It was selected at random from the completed drafts."
    sentences = []
    if rule is Rule.CLINICAL:
        count = sum(candidate.findings == winner.findings for candidate in candidates)
        sentences.append(f"It reports {_format_findings(winner.findings)}, as {count} of {len(candidates)} drafts do.")
    ranked = sorted(distance for distance in run.selected.distances if distance is not None)
    if ranked and ranked[0] < ranked[-1]:
        subject = "with these findings" if rule is Rule.CLINICAL else "completed"
        target = "the other drafts" if rule is Rule.CONSENSUS else "the corpus"
        runner_up = next(distance for distance in ranked if distance > ranked[0])
        sentences.append(
            f"Of the drafts {subject}, it is nearest to {target}: {ranked[0]:.4f} against {runner_up:.4f}."
        )
    else:
        vote = FindingVote(candidates, run.started.settings.threshold) if rule is Rule.CLINICAL else None
        sentences.append(_compare_penalties(winner, others, vote))
    return " ".join(sentences)


def _compare_penalties(winner: Candidate, others: Sequence[Candidate], vote: FindingVote | None) -> str:
    """The first criterion of the clinical rule that the best other draft fails."""
    if vote:
        other = min(others, key=lambda candidate: vote.compute_penalties(candidate.report))
        if omitted := (winner.findings & vote.agreed) - other.findings:
            return f"The next best omits {_format_findings(omitted)}, which at least half of the voting drafts report."
        if added := other.findings - winner.findings - vote.agreed:
            return f"The next best adds {_format_findings(added)}, which too few drafts report."
        winning, losing = vote.compute_penalties(winner.report), vote.compute_penalties(other.report)
        for name, winning_value, losing_value in zip(Penalties._fields, winning, losing, strict=True):
            if winning_value != losing_value:
                return f"The next best {_PENALTY_DESCRIPTIONS.get(name, 'reports findings that fewer drafts report')}."
    return "It is the first of the completed drafts that tie."


def _format_findings(findings: Collection[str]) -> str:
    return ", ".join(FINDINGS[name].label.lower() for name in sort_by_urgency(findings)) or "no finding"
