"""The outcome of a recorded run under each variant's settings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sdr_core.corpus.corpus import Corpus
from sdr_core.drafting.events import Event, Text
from sdr_core.drafting.loop import build_candidates
from sdr_core.drafting.replay import replay_run
from sdr_core.drafting.run import Draft, Run
from sdr_core.generators.protocol import DraftStatus
from sdr_core.modeling.cue import Region
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.parser import SentenceStream
from sdr_core.reports.report import Report
from sdr_core.selection.rules import select_candidate
from sdr_core.settings import Policy, Settings

type OutcomeGrid = Sequence[Sequence[Outcome]]
"""Indexed by [study][seed]."""


@dataclass(frozen=True)
class Outcome:
    """The selected report for one study. `tokens` is `None` for a control, and `report` for a screener."""

    report: Report | None
    named: frozenset[str]
    tokens: int | None = None
    unpruned_tokens: int | None = None
    finished_count: int = 0
    regions: tuple[Region, ...] = ()
    rejected: tuple[int, int] = (0, 0)
    """Over all drafts: the number of sentences that the consistency check rejected, and the number generated."""
    pruned_by_distance: tuple[int, int] = (0, 0)
    """The number of drafts that were pruned as `trailing` or `threshold`, and the number pruned for any reason."""
    is_unpruned_winner: bool = True
    """`report` is the one that the same rule selects without pruning."""

    @classmethod
    def from_report(cls, report: Report) -> Outcome:
        return cls(report, list_named_findings(report.texts))


class CachedCorpus(Corpus):
    """Memoizes `compute_distances`, which most variants call with the same drafts and distance settings."""

    def __init__(self, corpus: Corpus) -> None:
        vars(self).update(vars(corpus))
        self._distances: dict[object, dict[Report, float]] = defaultdict(dict)

    def compute_distances(self, reports: Sequence[Report], settings: Settings) -> np.ndarray:
        cached = self._distances[settings.metric, settings.cost, settings.aggregate, settings.neighbours]
        if missing := [report for report in reports if report not in cached]:
            cached.update(zip(missing, super().compute_distances(missing, settings), strict=True))
        return np.array([cached[report] for report in reports])


def replay_variants(
    events: Sequence[Event], variants: Iterable[Settings], corpus: Corpus
) -> tuple[dict[Settings, Outcome], list[Report]]:
    """Each variant's outcome for one unpruned run, and the reports that were eligible for selection."""
    recorded_settings = Run.of(events).started.settings
    # Without pruning, every rule sees the same drafts: replay them once, and repeat only the selection.
    replayed = Run.of(replay_run(_merge_text_events(events), corpus, recorded_settings))
    candidates, outcomes = build_candidates(replayed), {}
    for variant in variants:
        settings = replace(variant, seed=recorded_settings.seed)
        drafts = unpruned = replayed.drafts[: settings.k]
        winner = unpruned_winner = drafts[select_candidate(candidates[: settings.k], corpus, settings).index]
        if settings.policy is not Policy.OFF and any(draft.sentences for draft in drafts):
            run = Run.of(replay_run(events, corpus, settings))
            assert run.winner
            drafts, winner = run.drafts, run.winner
        outcomes[variant] = replace(
            _summarize_drafts(drafts, winner),
            unpruned_tokens=sum(d.tokens for d in unpruned),
            is_unpruned_winner=winner.report == unpruned_winner.report,
        )
    nonempty = [candidate for candidate in candidates if candidate.report.texts]
    return outcomes, [c.report for c in nonempty if c.is_complete] or [c.report for c in nonempty]


def summarize_run(events: Sequence[Event]) -> Outcome:
    """The outcome of a run with its recorded settings."""
    run = Run.of(events)
    assert run.winner
    return _summarize_drafts(run.drafts, run.winner)


def _summarize_drafts(drafts: Sequence[Draft], winner: Draft) -> Outcome:
    sentence_counts = [len(_parse_draft(draft).texts) for draft in drafts]
    statuses = [draft.status for draft, count in zip(drafts, sentence_counts, strict=True) if count]
    rejected_count = sum(draft.rejected for draft in drafts)
    reasons = [draft.pruned.reason for draft in drafts if draft.pruned]
    return replace(
        Outcome.from_report(_parse_draft(winner)),
        tokens=sum(draft.tokens for draft in drafts),
        finished_count=statuses.count(DraftStatus.COMPLETE),
        regions=winner.regions,
        rejected=(rejected_count, rejected_count + sum(sentence_counts)),
        pruned_by_distance=(len(reasons) - reasons.count("redundant"), len(reasons)),
    )


def _parse_draft(draft: Draft) -> Report:
    """A journal stores a draft's text but not its sentences."""
    if draft.sentences:
        return draft.report
    stream = SentenceStream()
    sentences = stream.feed(draft.text)
    return Report.from_sentences(sentences + stream.close() if draft.status is DraftStatus.COMPLETE else sentences)


def _merge_text_events(events: Sequence[Event]) -> list[Event]:
    """The same run with one `Text` event for each draft. Without pruning, it replays faster to the same result."""
    texts: dict[int, list[Text]] = defaultdict(list)
    for event in events:
        if isinstance(event, Text):
            texts[event.draft].append(event)
    merged = [replace(p[0], text="".join(t.text for t in p), tokens=p[-1].tokens, step=0) for p in texts.values()]
    started, *rest = (event for event in events if not isinstance(event, Text))
    return [started, *merged, *rest]
