"""The report parser: text to sections and sentences. Complete texts and streams share one implementation."""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from io import IncrementalNewlineDecoder

from sdr_core import limits
from sdr_core.errors import InputError
from sdr_core.reports.assertions import read_assertions
from sdr_core.reports.boilerplate import has_placeholder
from sdr_core.reports.boundaries import BULLET, LIST_NUMBER, SentenceSplitter
from sdr_core.reports.descriptions import is_acquisition_note, is_description, is_observation
from sdr_core.reports.headers import (
    HeaderKind,
    SectionHeader,
    correct_header_spelling,
    find_report_start,
    match_header,
    split_at_headers,
)
from sdr_core.reports.report import Report, Section, Sentence

_WHITESPACE = str.maketrans(
    dict.fromkeys("\ufeff\u200b\xad", "")
    | dict.fromkeys("\v\f\x85\u2028\u2029", "\n")
    | dict.fromkeys("\xa0\u2007\u2009\u202f", " ")
)
_SECTION_TAG = re.compile(r"<(findings|impression) ?/?>", re.I)
_TAG = re.compile(r"</?(findings|impression|report|answer|p|b|br|li|ul|strong) ?/?>", re.I)
_EMPHASIS = re.compile(
    r"(?<!\d)\*(?!\s)|(?<=\S)\*(?!\d)|```\w*|`|(?<![\w_])_{1,2}(?=[^\W_])|(?<=[^\s_])_{1,2}(?![\w_])"
)
_PREFIX = re.compile(rf"(?:[\s#=:,;!]|\.(?!\d)|(?:{BULLET})(?!\d|ve\b)|(?:{LIST_NUMBER})|[IVX]{{1,3}}\.\Z)*")
_INLINE_NUMBER = r"(?<!rib)(?<!ribs)(?<!grade)(?<!type)(?<!stage)(?<!and)(?<!of)(?<!,) \(?{}[.)]( |$)"
_CHAT_REMARK = re.compile(
    r"\b(as an ai|i am an?|i am not|i'm|i can(not|'t)|language model|ai[- ](generated|assistant|model)|let me know"
    r"|(educational|informational) purposes|medical advice|not a substitute|(qualified|licensed|certified) \w+"
    r"|please consult|would you like|hope this helps|(electronically )?(signed|dictated|transcribed) by)\b"
    r"|^(sure|certainly|of course|okay)\b|^(here is|here's|below is)\b|^end of (report|impression)"
    r"|^electronically signed|^(final |(chest )?(x-ray|radiograph|radiology) )report:?$",
    re.I,
)
_NOTE = re.compile(r"(important|(important |please )?note)\s*:|this (report|interpretation|analysis)\b", re.I)
_EXISTENTIAL = re.compile(r"\bthere (is|are)\b", re.I)
_DENYING_LABEL = re.compile(r"\b(no|without|negative for)\b", re.I)


class _Gap(IntEnum):
    """The separator between two sentences. Up to `PARAGRAPH`, the value is the number of line breaks."""

    SENTENCE = 0
    LINE = 1
    PARAGRAPH = 2
    HEADER = 3


# Findings often follow "Comparison: None." with no header of their own.
_CONTEXT_ENDS_AT = {None: _Gap.PARAGRAPH, Section.FINDINGS: _Gap.SENTENCE, Section.IMPRESSION: _Gap.LINE}


class SentenceStream:
    """An incremental parser that emits each sentence once its end is decided, usually at its period.

    Text before the first header is buffered: it is a preamble if a Findings header follows, and otherwise findings.

    >>> stream = SentenceStream()
    >>> [[s.text for s in stream.feed(chunk)] for chunk in ("Findings: A nodule of 3.", "5 mm is seen.", " No")]
    [[], ['A nodule of 3.5 mm is seen.'], []]
    """

    def __init__(self) -> None:
        self._newlines = IncrementalNewlineDecoder(None, translate=True)
        self._splitter = SentenceSplitter()
        self._character_count = 0
        self._section: Section | None = None
        self._pending: list[tuple[str, bool]] = []
        """Each sentence before the first section header, and whether a Findings header would discard it."""
        self._header_kind: HeaderKind | None = None
        self._skip_until: _Gap | None = None
        self._follows_header = False
        self._label = ""
        self._is_label_used = False
        self._list_number = 0

    def feed(self, chunk: str) -> list[Sentence]:
        self._character_count += len(chunk)
        if self._character_count > limits.REPORT_CHARACTERS:
            raise InputError(f"The report is longer than {limits.REPORT_CHARACTERS:,} characters.")
        text = self._newlines.decode(chunk.translate(_WHITESPACE))
        return list(self._parse_segments(self._splitter.feed(text)))

    def close(self) -> list[Sentence]:
        return [*self._parse_segments(self._splitter.close()), *self._flush_pending()]

    def _parse_segments(self, segments: Iterable[str]) -> Iterator[Sentence]:
        for segment in segments:
            text = _EMPHASIS.sub("", _TAG.sub(" ", _SECTION_TAG.sub(r"\n\1:", segment)))
            for passage in split_at_headers(correct_header_spelling(text)):
                yield from self._parse_passage(passage)

    def _parse_passage(self, text: str) -> Iterator[Sentence]:
        prefix, text = self._split_prefix(text)
        while header := self._find_header(prefix, text):
            yield from self._enter_section(header.kind)
            prefix, text = self._split_prefix(header.remainder)
        text = " ".join(text.split())
        if not any(map(str.isalnum, text)):
            # A placeholder is the whole of the section in "COMPARISON: ___."
            self._follows_header &= not has_placeholder(text)
        elif self._should_keep(text, _Gap(min(prefix.count("\n"), _Gap.PARAGRAPH))):
            for item in self._split_list_items(text + ":" if "#" in prefix and text[-1].isalpha() else text):
                yield from self._emit_sentence(item, is_list_item=bool(prefix.strip()))

    def _find_header(self, prefix: str, text: str) -> SectionHeader | None:
        header = match_header(text)
        if header and (not header.is_bare or "\n" in prefix or not self._section):
            return header
        if self._section and self._skip_until is None:
            return None
        header = find_report_start(text)
        if not header or header.kind is not HeaderKind.VIEW:
            return header
        # "Chest radiograph: in 6 weeks" is part of a recommendation, and "TECHNIQUE: PA and lateral" of a technique.
        is_inline = header.is_bare and self._header_kind and "\n" not in prefix
        return None if is_inline or self._skip_until is _Gap.HEADER else header

    def _should_keep(self, text: str, gap: _Gap) -> bool:
        """Whether the text belongs to the report, and not to another section or to a chat model's remarks."""
        follows_header, self._follows_header = self._follows_header, False
        if self._skip_until is not None:
            if not self._ends_skipped_section(text, gap, follows_header):
                return False
            self._skip_until = None
        is_postscript = gap and self._section is Section.IMPRESSION
        if (_CHAT_REMARK.search(text) or (is_postscript and _NOTE.match(text))) and not read_assertions(text):
            self._skip_until = _Gap.LINE if is_postscript and not follows_header else None
            self._header_kind = None
            return False
        return True

    def _ends_skipped_section(self, text: str, gap: _Gap, follows_header: bool) -> bool:
        assert self._skip_until is not None
        if self._header_kind is HeaderKind.VIEW:
            return not is_acquisition_note(text)
        if gap >= self._skip_until and (not follows_header or (self._section and gap is _Gap.PARAGRAPH)):
            return True
        if self._header_kind is HeaderKind.METADATA:
            return is_description(text) and bool(gap or not follows_header or _EXISTENTIAL.search(text))
        if self._header_kind is None or (follows_header and (not gap or self._header_kind is HeaderKind.CLOSING)):
            return False
        return is_observation(text, bool(gap) and not follows_header and self._skip_until is not _Gap.HEADER)

    def _split_prefix(self, text: str) -> tuple[str, str]:
        prefix = _PREFIX.match(text)
        assert prefix
        if prefix[1]:
            # The next list number ends a "Recommendation:" that was nested under the previous item.
            if self._list_number and int(prefix[1]) == self._list_number + 1:
                self._skip_until = None
            self._list_number = int(prefix[1]) if self._skip_until is None else 0
        return prefix[0], text[prefix.end() :]

    def _enter_section(self, kind: HeaderKind) -> Iterator[Sentence]:
        self._header_kind, self._follows_header, self._label = kind, True, ""
        if kind is HeaderKind.ADDENDUM:
            self._skip_until, self._list_number = None, 0
        elif kind is HeaderKind.CLOSING and self._section:
            self._skip_until = _Gap.HEADER
        elif kind not in (HeaderKind.FINDINGS, HeaderKind.IMPRESSION):
            self._skip_until = _CONTEXT_ENDS_AT[self._section]
        else:
            self._section, self._skip_until, self._list_number = Section(kind), None, 0
            if self._section is Section.FINDINGS:
                self._pending = [(text, is_preamble) for text, is_preamble in self._pending if not is_preamble]
            yield from self._flush_pending()

    def _split_list_items(self, text: str) -> Iterator[str]:
        """Splits "Edema 2. Effusion" where the list has reached 1."""
        while self._list_number and (number := re.search(_INLINE_NUMBER.format(self._list_number + 1), text, re.I)):
            self._list_number += 1
            yield text[: number.start()]
            text = text[number.end() :]
        if text:
            yield text

    def _emit_sentence(self, text: str, is_list_item: bool) -> Iterator[Sentence]:
        if text.endswith(":"):
            self._label, self._is_label_used = text, False
            return
        # "No evidence of:" governs every item of the list under it.
        if self._label and (not self._is_label_used or (is_list_item and _DENYING_LABEL.search(self._label))):
            text, self._is_label_used = f"{self._label} {text}", True
        else:
            self._label = ""
        if self._section:
            yield Sentence(self._section, text)
        else:
            has_header = self._header_kind in (HeaderKind.VIEW, HeaderKind.ADDENDUM)
            self._pending.append((text, not (has_header and is_observation(text, starts_line=True))))

    def _flush_pending(self) -> list[Sentence]:
        pending, self._pending = self._pending, []
        return [Sentence(Section.FINDINGS, text) for text, _ in pending]


def parse_report(text: str) -> Report:
    """The sentences of the Findings and the Impression. Other sections are left out.

    >>> parse_report("INDICATION: Cough. FINDINGS: Clear lungs. IMPRESSION: 1. Normal chest.")
    Report(findings=('Clear lungs.',), impression=('Normal chest.',))
    """
    stream = SentenceStream()
    return Report.from_sentences(stream.feed(text) + stream.close())
