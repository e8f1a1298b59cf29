"""The drafting loop: read a step of text deltas, score the completed sentences, prune, and finally select."""

import re
from collections import abc
from contextlib import closing
from dataclasses import replace
from statistics import fmean

from sdr_core.corpus.corpus import Corpus
from sdr_core.drafting.events import Event, Finished, Matched, Pruned, Selected, Started, Text
from sdr_core.drafting.run import Draft, Run
from sdr_core.errors import InputError, SdrError, ServiceError
from sdr_core.generators.protocol import DeltaStream, DraftStatus, TextDelta
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.claims import list_reported_findings
from sdr_core.reports.parser import SentenceStream, parse_report
from sdr_core.reports.report import Sentence
from sdr_core.selection.candidate import Candidate, is_settled
from sdr_core.selection.pruning import OFF_TOPIC_SENTENCES, find_prunings
from sdr_core.selection.results import Selection
from sdr_core.selection.rules import select_candidate
from sdr_core.selection.tally import count_findings, list_flags, list_not_assessed, list_unchecked_denials
from sdr_core.settings import Metric, Policy

type Events = abc.Generator[Event]

_UP_TO_LAST_SENTENCE_END = re.compile(r".*[.!?](?=\s)|", re.DOTALL)


def build_candidates(run: Run) -> list[Candidate]:
    """The drafts of `run` as inputs to pruning and selection."""
    return [_build_candidate(draft, run.started.model.findings_first) for draft in run.drafts]


def _build_candidate(draft: Draft, findings_first: bool) -> Candidate:
    sentences = [Sentence(sentence.section, sentence.text) for sentence in draft.sentences]
    is_complete = draft.status is DraftStatus.COMPLETE
    return Candidate(
        draft.report,
        is_complete,
        is_settled=is_complete or draft.is_checked or is_settled(sentences, draft.cue, findings_first),
        is_running=draft.status is None,
        enforced_findings=frozenset(draft.cue) if draft.is_checked else None,
        distances=tuple(sentence.distance for sentence in draft.sentences),
        off_topic_cost=fmean([s.match.cost for s in draft.sentences if not list_named_findings([s.text])] or [0]),
    )


class DraftingLoop:
    def __init__(self, started: Started, corpus: Corpus, drafts: abc.Sequence[Draft]) -> None:
        """`drafts` is the initial state: each draft's cue, and its text if it is being continued."""
        self._model, self._settings, self._corpus = started.model, started.settings, corpus
        self._run = Run(started, tuple(drafts))
        self._parsers = [SentenceStream() for _ in drafts]
        self._preambles: dict[int, list[Matched]] = {}
        self._error: SdrError | None = None
        for index, draft in enumerate(drafts):
            if len(self._parsers[index].feed(draft.text)) < len(draft.sentences):
                # It was pruned on its preamble, which the parser must not return a second time.
                self._parsers[index] = SentenceStream()
                self._parsers[index].feed(f"Findings: {draft.text}")

    def run(self, stream: DeltaStream, selection: Selection | None = None) -> Events:
        """If `selection` is given, nothing is pruned, and only the tally and the flags are recomputed."""
        is_pruning = selection is None and self._settings.policy is not Policy.OFF
        with closing(stream.steps) as steps:
            for step, deltas in enumerate(steps):
                deltas = [delta for delta in deltas if self._run.drafts[delta.draft].status is None]
                yield from (self._append_text(delta, step) for delta in deltas)
                events = [*self._match_sentences(deltas), *(self._finish(delta) for delta in deltas if delta.end)]
                # Aborting precedes yielding, so that a slow consumer wastes no tokens.
                if is_pruning and (self._update_preambles(deltas) or events):
                    events += self._prune(stream)
                yield from events
                if all(draft.status for draft in self._run.drafts):
                    break
        yield self._select(selection)

    def _apply_event(self, event: Event) -> Event:
        self._run = self._run.apply_event(event)
        return event

    def _append_text(self, delta: TextDelta, step: int) -> Event:
        draft = self._run.drafts[delta.draft]
        text = Text(delta.draft, delta.text, draft.tokens + delta.tokens, step, rejected=delta.rejected)
        if not draft.tokens:
            text = replace(
                text, cue=draft.cue, ruled_out=draft.ruled_out, regions=draft.regions, is_checked=draft.is_checked
            )
        return self._apply_event(text)

    def _match_sentences(self, deltas: abc.Sequence[TextDelta]) -> list[Event]:
        completed = {}
        for delta in deltas:
            parser = self._parsers[delta.draft]
            # A truncated draft's last fragment is discarded, since it may lack the words that negate it.
            completed[delta.draft] = parser.feed(delta.text)
            completed[delta.draft] += parser.close() if delta.end is DraftStatus.COMPLETE else []
        return [self._apply_event(event) for event in self._score_sentences(completed)]

    def _score_sentences(self, sentences: abc.Mapping[int, abc.Sequence[Sentence]]) -> list[Matched]:
        """The events that would append `sentences` to the drafts with those indexes."""
        matches = iter(
            self._corpus.match_sentences([s for new in sentences.values() for s in new], self._settings.cost)
        )
        events = []
        for index, new_sentences in sentences.items():
            draft = self._run.drafts[index]
            scored = list(draft.sentences)
            for sentence in new_sentences:
                named = list_named_findings([sentence.text])
                unchecked = list_unchecked_denials(sentence.text, self._model.checked + draft.ruled_out)
                regions = tuple(region for region in draft.regions if region.finding in named)
                scored.append(
                    Matched(index, sentence.section, sentence.text, next(matches), 0, draft.tokens, unchecked, regions)
                )
                events.append(replace(scored[-1], distance=self._compute_running_distance(scored)))
        return events

    def _compute_running_distance(self, sentences: abc.Sequence[Matched]) -> float:
        if self._settings.policy is Policy.THRESHOLD:
            return fmean(sentence.match.cost for sentence in sentences)
        distinct = {Sentence(sentence.section, sentence.text) for sentence in sentences}
        terms = [self._corpus.compute_sentence_distance(sentence, self._settings.cost) for sentence in distinct]
        return fmean(terms) if self._settings.metric is Metric.CHAMFER else max(terms)

    def _update_preambles(self, deltas: abc.Sequence[TextDelta]) -> bool:
        """Score the sentences before a draft's first heading, which the parser withholds. True if there are new ones.

        They become events only if the draft is pruned on them, since a Findings heading would discard them.
        """
        changed = {}
        for index in (delta.draft for delta in deltas if delta.text):
            draft = self._run.drafts[index]
            if not draft.sentences and (complete := _UP_TO_LAST_SENTENCE_END.match(draft.text)):
                sentences = parse_report(complete[0]).sentences
                if len(sentences) >= max(OFF_TOPIC_SENTENCES, len(self._preambles.get(index, ())) + 1):
                    changed[index] = sentences
        events = self._score_sentences(changed)
        self._preambles |= {index: [event for event in events if event.draft == index] for index in changed}
        return bool(changed)

    def _finish(self, delta: TextDelta) -> Event:
        assert delta.end
        if delta.error and not self._error:
            self._error = (ServiceError if delta.is_server_error else InputError)(delta.error)
        return self._apply_event(Finished(delta.draft, delta.end, self._run.drafts[delta.draft].tokens, delta.error))

    def _prune(self, stream: DeltaStream) -> list[Event]:
        drafts = list(self._run.drafts)
        preambles = {
            i: events for i, events in self._preambles.items() if not (drafts[i].sentences or drafts[i].status)
        }
        for index, sentences in preambles.items():
            drafts[index] = replace(drafts[index], sentences=tuple(sentences))
        candidates = [_build_candidate(draft, self._model.findings_first) for draft in drafts]
        events: list[Event] = []
        for index, pruning in find_prunings(candidates, self._settings).items():
            stream.abort(index)
            distance, token_count = candidates[index].distances[-1], drafts[index].tokens
            events += preambles.get(index, ())
            events.append(Pruned(index, pruning.reason, pruning.message, distance, token_count, pruning.rival))
        return [self._apply_event(event) for event in events]

    def _select(self, selection: Selection | None) -> Selected:
        if not any(draft.sentences for draft in self._run.drafts):
            raise self._error or InputError("The model completed no sentence in any draft.")
        candidates = build_candidates(self._run)
        selection = selection or select_candidate(candidates, self._corpus, self._settings)
        winner = self._run.drafts[selection.index]
        return Selected(
            selection.index,
            selection.distances,
            count_findings(candidates, self._model.precision),
            list_flags(candidates, selection.index),
            list_not_assessed({*self._model.checked, *winner.ruled_out, *list_reported_findings(winner.report)}),
            self._estimate_tokens_saved(),
        )

    def _estimate_tokens_saved(self) -> int:
        drafts = self._run.drafts
        mean_length = fmean([draft.tokens for draft in drafts if draft.status is DraftStatus.COMPLETE] or [0])
        return round(sum(max(0, mean_length - draft.tokens) for draft in drafts if draft.status is DraftStatus.PRUNED))
