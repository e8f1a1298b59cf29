"""Removes a study's identifiers from exported text. Model text and clinical words are never rewritten."""

import re
from collections.abc import Iterable, Iterator

from sdr_app.exports.code_patterns import ANY_DATE, build_code_patterns, build_date_patterns, is_distinctive_code
from sdr_app.exports.identifiers import Identifiers, collect_identifiers
from sdr_app.exports.name_matching import NameMatcher, Span, is_clinical_word, split_words
from sdr_app.store.readings import StudyRecord
from sdr_app.store.studies import Studies

REMOVED = "[removed]"


class Scrubber:
    def __init__(self, identifiers: Identifiers, model_sentences: Iterable[str]) -> None:
        sentences = {" ".join(sentence.split()) for sentence in model_sentences} - {""}
        model_words = {word for sentence in sentences for word in split_words(sentence) if word.islower()}
        self._names = NameMatcher(identifiers.names, identifiers.file_names, model_words)
        file_names = {name for name in identifiers.file_names if re.search(r"\d{3}|_|\.\w", name)}
        codes = {code for code in identifiers.codes | file_names if not _is_clinical_phrase(code)}
        distinctive = set(filter(is_distinctive_code, codes))
        self._distinctive_patterns = [pattern for code in distinctive for pattern in build_code_patterns(code)]
        self._distinctive_patterns += [pattern for value in identifiers.dates for pattern in build_date_patterns(value)]
        self._other_patterns = [pattern for code in codes - distinctive for pattern in build_code_patterns(code)]
        self._model_sentences = {sentence for sentence in sentences if not self._transcribes_identifier(sentence)}

    def scrub_reader_text(self, text: str) -> str:
        """Replace each identifier and full date with `REMOVED`, except inside a sentence that a model wrote."""
        pieces, position = [], 0
        for start, end in sorted(self._find_identifiers(text)):
            if start >= position:
                pieces += [text[position:start], REMOVED]
            position = max(position, end)
        return "".join([*pieces, text[position:]])

    def filter_model_text(self, text: str) -> str:
        """`text` unchanged, or `REMOVED` for all of it if the model transcribed an identifier from the pixels."""
        return REMOVED if self._transcribes_identifier(text) else text

    def has_identifier(self, text: str) -> bool:
        return any(self._find_identifiers(text))

    def _transcribes_identifier(self, text: str) -> bool:
        names = self._names.find_names(text, unambiguous_only=True)
        return any(names) or any(self._find_distinctive_codes(text))

    def _find_distinctive_codes(self, text: str) -> Iterator[Span]:
        # Each pattern needs a digit and most reports have none, so most patterns are never compiled.
        return _find_patterns(self._distinctive_patterns if re.search(r"\d", text) else (), text)

    def _find_identifiers(self, text: str) -> Iterator[Span]:
        exempt = [
            match.span()
            for sentence in self._model_sentences
            if sentence in text
            for match in re.finditer(rf"(?<!\w){re.escape(sentence)}(?!\w)", text)
        ]
        spans = [
            *self._names.find_names(text),
            *self._find_distinctive_codes(text),
            *_find_patterns(self._other_patterns, text),
            *(match.span() for match in ANY_DATE.finditer(text)),
        ]
        return (span for span in spans if not any(start <= span[0] and span[1] <= end for start, end in exempt))


def create_scrubber(record: StudyRecord, studies: Studies) -> Scrubber:
    reports = [draft.report for run in record.runs.values() for draft in run.drafts]
    reports += [draft.report for item in record.items.values() for draft in item.drafts if not item.is_reference(draft)]
    sentences = (text for report in reports for text in report.texts)
    return Scrubber(collect_identifiers(record.study, studies), sentences)


def _is_clinical_phrase(code: str) -> bool:
    """True for a placeholder such as `NONE`, or a file stem such as `left_effusion`."""
    words = split_words(code)
    return bool(words) and sum(map(str.isdigit, code)) < 3 and all(map(is_clinical_word, words))


def _find_patterns(patterns: Iterable[str], text: str) -> Iterator[Span]:
    return (match.span() for pattern in patterns for match in re.finditer(pattern, text, re.IGNORECASE))
