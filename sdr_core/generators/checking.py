"""Applies the consistency check to a draft while it streams. Text is buffered until its sentence passes."""

import re
from dataclasses import replace

from sdr_core.generators.protocol import DraftStatus, TextDelta
from sdr_core.modeling.consistency import find_incompleteness, find_violation
from sdr_core.modeling.cue import Cue
from sdr_core.reports.parser import SentenceStream
from sdr_core.reports.report import Report, Sentence

_SENTENCE_END = re.compile(r"[.!?]")


class DraftChecker:
    """Without a cue, it passes all text through."""

    def __init__(self, cue: Cue | None, accepted: str = "") -> None:
        self._cue = cue
        self.accepted = accepted
        """The text that has been released."""
        self.pending = ""
        """The buffered text that follows `accepted`."""

    def check_delta(self, delta: TextDelta) -> TextDelta:
        """`delta` with the text that can be released. A failing sentence is discarded and truncates the draft."""
        if self._cue is None:
            self.accepted += delta.text
            return delta
        start, self.pending = len(self.accepted), self.pending + delta.text
        violation = self._release_sentences(self._cue, delta.end is DraftStatus.COMPLETE)
        delta = replace(delta, text=self.accepted[start:])
        if violation is None:
            return delta
        self.pending = ""
        error = f"The consistency check ended the draft: its next sentence {violation}."
        return replace(delta, end=DraftStatus.TRUNCATED, error=error, rejected=1)

    def _release_sentences(self, cue: Cue, is_complete: bool) -> str | None:
        while (end := _SENTENCE_END.search(self.pending)) or (is_complete and self.pending):
            length = end.end() if end else len(self.pending)
            earlier = _parse_sentences(self.accepted)
            sentences = _parse_sentences(self.accepted + self.pending[:length])
            for index, sentence in enumerate(sentences):
                # Further text can change how an accepted sentence is parsed, as after the full stop in "3.5".
                is_new = sentences[: index + 1] != earlier[: index + 1]
                if is_new and (violation := find_violation(sentence, sentences[:index], cue)):
                    return violation
            self.accepted, self.pending = self.accepted + self.pending[:length], self.pending[length:]
        return find_incompleteness(Report.from_sentences(_parse_sentences(self.accepted))) if is_complete else None


def _parse_sentences(text: str) -> list[Sentence]:
    stream = SentenceStream()
    return stream.feed(text) + stream.close()
