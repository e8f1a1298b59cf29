"""The state of a run and of each draft, reduced from its events."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce

from sdr_core.drafting.events import Event, Finished, Matched, Pruned, Selected, Started, Text
from sdr_core.generators.protocol import DraftStatus
from sdr_core.modeling.cue import Region
from sdr_core.reports.report import Report, Sentence


@dataclass(frozen=True)
class Draft:
    text: str = ""
    tokens: int = 0
    sentences: tuple[Matched, ...] = ()
    status: DraftStatus | None = None
    """`None` during generation, and after a run that was cancelled."""
    pruned: Pruned | None = None
    error: str | None = None
    cue: tuple[str, ...] = ()
    ruled_out: tuple[str, ...] = ()
    regions: tuple[Region, ...] = ()
    rejected: int = 0
    is_checked: bool = False

    @property
    def report(self) -> Report:
        return Report.from_sentences(Sentence(s.section, s.text) for s in self.sentences)

    def apply_event(self, event: Text | Matched | Pruned | Finished) -> Draft:
        match event:
            case Text():
                return replace(
                    self,
                    text=self.text + event.text,
                    tokens=event.tokens,
                    status=None,
                    cue=event.cue or self.cue,
                    ruled_out=event.ruled_out or self.ruled_out,
                    regions=event.regions or self.regions,
                    rejected=self.rejected + event.rejected,
                    is_checked=event.is_checked or self.is_checked,
                )
            case Matched():
                return replace(self, sentences=(*self.sentences, event))
            case Pruned():
                return replace(self, status=DraftStatus.PRUNED, pruned=event)
            case Finished():
                return replace(self, status=event.status, tokens=event.tokens, error=event.error)


@dataclass(frozen=True)
class Run:
    started: Started
    drafts: tuple[Draft, ...]
    selected: Selected | None = None

    @classmethod
    def of(cls, events: Iterable[Event]) -> Run:
        started, *rest = events
        if not isinstance(started, Started):
            raise ValueError(f"events[0] must be a Started event, got {type(started).__name__}.")
        return reduce(cls.apply_event, rest, cls(started, (Draft(),) * started.settings.k))

    def apply_event(self, event: Event) -> Run:
        if isinstance(event, Started | Selected):
            return replace(self, selected=event) if isinstance(event, Selected) else self
        drafts = list(self.drafts)
        drafts[event.draft] = drafts[event.draft].apply_event(event)
        if isinstance(event, Pruned):
            for index, draft in enumerate(drafts):
                if draft.pruned and draft.pruned.rival == event.draft:
                    drafts[index] = replace(draft, pruned=replace(draft.pruned, rival=event.rival))
        return Run(self.started, tuple(drafts), self.selected)

    @property
    def winner(self) -> Draft | None:
        return self.drafts[self.selected.draft] if self.selected else None

    @property
    def tokens(self) -> int:
        return sum(draft.tokens for draft in self.drafts)
