"""The sentences of an editor's text, with their character offsets."""

from collections.abc import Iterator
from dataclasses import dataclass

from sdr_core import limits
from sdr_core.reports.assertions import Assertion, read_assertions
from sdr_core.reports.parser import parse_report
from sdr_core.reports.report import Section

_CLOSING_PUNCTUATION = '.!?)]"%'


@dataclass(frozen=True)
class Span:
    """`text[start:end]` of a section. Offsets count code points."""

    section: Section
    start: int
    end: int


@dataclass(frozen=True)
class LocatedSentence:
    text: str
    """As the parser returns it: without list markers and emphasis, and with any sub-heading prepended."""
    span: Span

    @property
    def assertions(self) -> tuple[Assertion, ...]:
        return read_assertions(self.text)


def locate_sentences(section: Section, text: str) -> Iterator[LocatedSentence]:
    """Parse `text` as the body of `section`, and align each sentence with it by its letters and digits.

    Text past `limits.REPORT_CHARACTERS`, which cannot be saved, is ignored.

    >>> text = "1. No **effusion**.\\n2. Edema"
    >>> [text[s.span.start : s.span.end] for s in locate_sentences(Section.IMPRESSION, text)]
    ['No **effusion**.', 'Edema']
    """
    offsets = [index for index, character in enumerate(text) if character.isalnum()]
    characters, position = _strip_punctuation(text), 0
    for sentence in parse_report(f"{section}:\n{text}"[: limits.REPORT_CHARACTERS]).texts:
        # A sub-heading is prepended to every item of its list, so the longest suffix that occurs is the sentence.
        words = [_strip_punctuation(word) for word in sentence.split()]
        suffixes = ("".join(words[index:]) for index in range(len(words)))
        suffix = next((suffix for suffix in suffixes if suffix and characters.find(suffix, position) >= 0), "")
        if not suffix:
            yield LocatedSentence(sentence, Span(section, 0, 0))
            continue
        position = characters.index(suffix, position) + len(suffix)
        start, end = offsets[position - len(suffix)], offsets[position - 1] + 1
        end = len(text) - len(text[end:].lstrip(f"*_{_CLOSING_PUNCTUATION}"))
        yield LocatedSentence(sentence, Span(section, len(text[:start].rstrip('*_(["')), end))


def _strip_punctuation(text: str) -> str:
    return "".join(filter(str.isalnum, text))
