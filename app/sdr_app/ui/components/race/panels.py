"""A run as panels: the drafts that compete with each other, each with its outcome, and their chart."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sdr_app.ui.components.race.chart import Band, Chart, Series, build_chart
from sdr_core.drafting.events import Event, Matched, Pruned
from sdr_core.drafting.explanation import DraftTrace, RacePoint, trace_drafts
from sdr_core.drafting.loop import build_candidates
from sdr_core.drafting.run import Run
from sdr_core.generators.protocol import DraftStatus
from sdr_core.settings import Policy

type PanelKind = Literal["findings", "threshold", "off_topic"]


@dataclass(frozen=True)
class Row:
    draft_index: int
    outcome: str
    """`writing`, `chosen`, `complete`, `truncated`, or the reason of its pruning."""
    explanation: str
    deciding_point: RacePoint | None
    """The sentence for which it was pruned, or else its last. `None` if it has no sentence."""


@dataclass(frozen=True)
class Panel:
    kind: PanelKind
    findings: tuple[str, ...]
    rows: list[Row]
    chart: Chart


def build_panels(events: Sequence[Event], visible: Run, is_aligned: bool) -> list[Panel]:
    """`visible` is the run after a prefix of `events`. All events set the layout, so playback moves no mark."""
    final = Run.of(events)
    settings = final.started.settings
    traces, deciding_indexes = _trace_race(events, final)
    groups: dict[tuple[PanelKind, int], list[Row]] = defaultdict(list)
    for index, (draft, trace) in enumerate(zip(final.drafts, traces, strict=True)):
        key: tuple[PanelKind, int] = ("findings", trace.group)
        if settings.policy is Policy.THRESHOLD:
            key = ("threshold", 0)
        elif draft.status is DraftStatus.PRUNED and draft.pruned and draft.pruned.reason == "threshold":
            key = ("off_topic", 0)
        deciding_index = deciding_indexes[index] if draft.status is DraftStatus.PRUNED else -1
        point, outcome = trace.points[deciding_index] if trace.points else None, _get_outcome(visible, index)
        groups[key].append(Row(index, outcome, "" if outcome == "writing" else trace.explanation, point))

    panels = []
    for (kind, _), rows in groups.items():
        if kind == "off_topic":
            chart = _build_off_topic_chart(rows, final)
        else:
            chart = _build_distance_chart(rows, traces, visible, is_aligned and kind == "findings")
        findings = max((traces[row.draft_index].findings for row in rows), key=len)
        panels.append(Panel(kind, findings, rows, chart))
    return panels


def _get_outcome(run: Run, index: int) -> str:
    draft = run.drafts[index]
    if run.selected and run.selected.draft == index:
        return "chosen"
    return draft.pruned.reason if draft.pruned and draft.status is DraftStatus.PRUNED else draft.status or "writing"


def _trace_race(events: Sequence[Event], run: Run) -> tuple[list[DraftTrace], dict[int, int]]:
    """The traces, and for each pruned draft the index of the sentence that decided it.

    A draft that writes faster than its rival is pruned for an earlier sentence. Its later ones are left out, unless
    another draft trailed them, since they would stand as the leader of a race that the draft had already lost.
    """
    written_counts, compared_counts, deciding_indexes = Counter[int](), Counter[int](), {}
    for event in events:
        if isinstance(event, Matched):
            written_counts[event.draft] += 1
        elif isinstance(event, Pruned):
            pair = (
                [event.draft, event.rival] if event.reason == "trailing" and event.rival is not None else [event.draft]
            )
            count = min(written_counts[index] for index in pair)
            compared_counts |= Counter(dict.fromkeys(pair, count))
            deciding_indexes[event.draft] = count - 1
    drafts = tuple(
        replace(draft, sentences=draft.sentences[: compared_counts[i]]) if draft.status is DraftStatus.PRUNED else draft
        for i, draft in enumerate(run.drafts)
    )
    return trace_drafts(replace(run, drafts=drafts)), deciding_indexes


def _build_distance_chart(rows: list[Row], traces: list[DraftTrace], visible: Run, is_aligned: bool) -> Chart:
    policy = visible.started.settings.policy
    series = []
    for row in rows:
        index, end_index = row.draft_index, row.deciding_point.sentence_count - 1 if row.deciding_point else 0
        distances = [point.distance for point in traces[index].points]
        series.append(Series(index, distances, len(visible.drafts[index].sentences), end_index))
    bands = [
        Band(
            0 if policy is Policy.THRESHOLD else point.leader_distance,
            point.leader_distance if policy is Policy.OFF else point.limit,
        )
        for point in max((traces[row.draft_index].points for row in rows), key=len)
    ]
    return build_chart(series, bands, is_aligned)


def _build_off_topic_chart(rows: list[Row], run: Run) -> Chart:
    candidates = build_candidates(run)
    series = [
        Series(row.draft_index, [candidates[row.draft_index].off_topic_cost], int(row.outcome != "writing"), 0)
        for row in rows
    ]
    return build_chart(series, [Band(0, run.started.settings.threshold)], is_aligned=False)
