"""Finds people's names in text, across spellings, without matching the vocabulary of a report."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from itertools import pairwise

from anyascii import anyascii

from sdr_core.reports.vocabulary import FINDINGS, compile_terms

type Span = tuple[int, int]

# Latin, Greek and Cyrillic letters, with combining marks. Names in other scripts are matched as substrings.
_LETTER = r"[A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u052f\u1e00-\u1fff]"
_WORD = re.compile(rf"(?:\b[OD]['\u2019](?=[A-Z]))?{_LETTER}+(?:['\u2019][sS]\b)?")
_AFTER_TITLE = re.compile(r"\b(?:Mr|Mrs|Ms|Miss|Dr|Prof|Herr|Frau|MRS|DR)\.? $")
_MID_SENTENCE = re.compile(r"(?:[\w,;] |\()$")
_FINDING_TERM = compile_terms(term for finding in FINDINGS.values() for term in finding.terms)
_VOCABULARY = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))
_RESERVED, _CLINICAL, _AMBIGUOUS = (
    frozenset(_VOCABULARY[key].split()) for key in ("reserved", "clinical", "ambiguous")
)


def split_words(text: str) -> list[str]:
    return _WORD.findall(text)


def is_clinical_word(word: str) -> bool:
    word = word.lower()
    in_vocabulary = any(form in _CLINICAL for form in (word, word.removesuffix("s")))
    return in_vocabulary or word in _RESERVED or bool(_FINDING_TERM.fullmatch(word))


def normalize_name(word: str) -> str:
    """A key that is equal for the usual transliterations of a name.

    >>> {normalize_name(word) for word in ("Müller", "MUELLER", "Muller's")}
    {'muller'}
    """
    letters = re.sub("'s$|[^a-z]", "", anyascii(word).lower())
    return re.sub("(?<=[aou])e(?=.)|(?<=a)a", "", letters)


class NameMatcher:
    def __init__(self, names: Iterable[str], file_names: Iterable[str], ordinary_words: Iterable[str]) -> None:
        """Words of `file_names` and `ordinary_words` match only where they are written as a name."""
        self._name_keys: set[str] = set()
        self._substrings: set[str] = set()
        for group in (group for name in names for group in name.split("=")):
            words = split_words(group)
            compounds = [word for pair in pairwise(words) for word in ("".join(pair), "".join(pair[::-1]))]
            parts = [*words, *re.findall(f"{_LETTER}{{2,}}", group), *compounds]
            self._name_keys |= {normalize_name(part) for part in parts if len(part) > 1}
            other_scripts = re.findall(r"[^\x00-\u052f\u1e00-\u206f\u3000\u30fb]+", group)
            self._substrings |= {part for part in (*other_scripts, "".join(other_scripts)) if len(part) > 1}
        self._file_keys = {normalize_name(word) for name in file_names for word in split_words(name) if len(word) > 2}
        self._ordinary_words = _AMBIGUOUS | set(ordinary_words)
        # Drafts repeat their words. The cache is per instance, so that no name outlives the export.
        self._is_candidate = cache(self._matches_any_name)

    def find_names(self, text: str, *, unambiguous_only: bool = False) -> Iterator[Span]:
        """With `unambiguous_only`, a word matches only after a title or beside another part of a name."""
        candidates = [match for match in _WORD.finditer(text) if self._is_candidate(match[0])]
        for match in candidates:
            word, prefix = match[0], text[max(0, match.start() - 8) : match.start()]
            if word[0].isupper() and _AFTER_TITLE.search(prefix):
                yield match.span()
            elif not (unambiguous_only or self._is_clinical(word)):
                capitalized = word[0].isupper() and not word.isupper() and _MID_SENTENCE.search(prefix)
                if capitalized or self._is_distinctive(word):
                    yield match.span()
        for first, second in pairwise(candidates):
            if self._is_full_name(first[0], text[first.end() : second.start()], second[0]):
                yield from (first.span(), second.span())
        for part in self._substrings:
            yield from (match.span() for match in re.finditer(re.escape(part), text))

    def _matches_any_name(self, word: str) -> bool:
        if len(word) < 2 or word.lower() in _RESERVED:
            return False
        return self._is_in_header(word) or normalize_name(word) in self._file_keys

    def _is_in_header(self, word: str) -> bool:
        """A final "s" is a plural or a German genitive."""
        key = normalize_name(word)
        return key in self._name_keys or (len(key) > 3 and key.removesuffix("s") in self._name_keys)

    def _is_clinical(self, word: str) -> bool:
        return is_clinical_word(re.sub(r"['\u2019][sS]$", "", word))

    def _is_distinctive(self, word: str) -> bool:
        """Whether the word is a name in any context."""
        ordinary = not self._ordinary_words.isdisjoint((word.lower(), word.lower().removesuffix("s")))
        return self._is_in_header(word) and not ordinary and not self._is_clinical(word)

    def _is_full_name(self, first: str, separator: str, second: str) -> bool:
        if separator not in (" ", ", ", ",", "^", "_") or not (first[0].isupper() and second[0].isupper()):
            return False
        if self._is_clinical(first):
            return self._is_in_header(second) and not self._is_clinical(second)
        if self._is_clinical(second):
            return "," not in separator and self._is_in_header(first)
        return True
