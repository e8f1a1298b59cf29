"""Runs the drafting loop on recorded text, with other settings."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sdr_core.corpus.corpus import Corpus
from sdr_core.drafting.events import Event, Text
from sdr_core.drafting.loop import DraftingLoop, Events
from sdr_core.drafting.run import Draft, Run
from sdr_core.errors import InputError
from sdr_core.generators.protocol import DeltaStream, DraftStatus, Steps, TextDelta
from sdr_core.reports.parser import parse_report
from sdr_core.settings import Settings


def replay_run(events: Sequence[Event], corpus: Corpus, settings: Settings, typed_drafts: Sequence[str] = ()) -> Events:
    """Yield the events that the first `settings.k` drafts of an unpruned run give with `settings`.

    Each report text of `typed_drafts` is a further draft, which streams at one word a step.
    """
    run = Run.of(events)
    if run.selected is None or any(draft.pruned for draft in run.drafts):
        raise InputError("Only a finished run without pruning can be replayed with other settings.")
    if settings.k > len(run.drafts):
        raise InputError(f"k must be at most {len(run.drafts)}, the run's draft count, got {settings.k}.")
    texts = [event for event in events if isinstance(event, Text) and event.draft < settings.k]
    for index, text in enumerate(typed_drafts, settings.k):
        texts += _split_typed_draft(index, text)
    drafts = [*run.drafts[: settings.k], *[Draft(status=DraftStatus.COMPLETE)] * len(typed_drafts)]
    started = replace(run.started, corpus=corpus.name, settings=replace(settings, k=len(drafts)))
    yield started
    initial = [Draft(cue=d.cue, ruled_out=d.ruled_out, regions=d.regions, is_checked=d.is_checked) for d in drafts]
    # The loop ignores the deltas of a pruned draft, so there is nothing to abort.
    stream = DeltaStream(_generate_steps(texts, drafts), abort=lambda index: None)
    yield from DraftingLoop(started, corpus, initial).run(stream)


def _split_typed_draft(index: int, text: str) -> Iterator[Text]:
    if not (report := parse_report(text)).texts:
        raise InputError("A typed draft must contain at least one sentence.")
    for step, word in enumerate(re.findall(r"\s*\S+", str(report))):
        yield Text(index, word, step + 1, step)


def _generate_steps(texts: Sequence[Text], drafts: Sequence[Draft]) -> Steps:
    last_texts = {text.draft: text for text in texts}
    token_counts = [0] * len(drafts)
    steps: dict[int, list[TextDelta]] = defaultdict(list)
    for text in texts:
        delta = TextDelta(text.draft, text.text, text.tokens - token_counts[text.draft], rejected=text.rejected)
        if text is last_texts[text.draft]:
            delta = replace(delta, end=drafts[text.draft].status, error=drafts[text.draft].error)
        steps[text.step].append(delta)
        token_counts[text.draft] = text.tokens
    yield from (steps[step] for step in sorted(steps))
