"""Extraction of assertions from a sentence: each finding with its presence, location, severity and change."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from itertools import pairwise

from sdr_core.reports.details import Age, Details, Severity, Side, read_details, strip_details
from sdr_core.reports.mentions import SITES, Mention, read_mentions
from sdr_core.reports.normalization import normalize_sentence
from sdr_core.reports.scope import MODIFIERS, Connective, Modifier, Phrase, read_clauses
from sdr_core.reports.vocabulary import FINDING_TERMS, FINDINGS, WORDING, WORDS, compile_terms

_SUMMARIES = [(compile_terms(summary["terms"]), summary["denies"]) for summary in WORDING["summaries"]]


class Presence(StrEnum):
    PRESENT = "present"
    ABSENT = "absent"
    UNCERTAIN = "uncertain"


@dataclass(frozen=True)
class Assertion(Details):
    finding: str
    presence: Presence
    implied: bool = False
    """True if a general statement denies it without naming it, as "The lungs are clear" denies a nodule."""
    partial: bool = False
    """True if the denial is compatible with the finding, as in "No other nodule"."""

    @property
    def named(self) -> bool:
        return self.presence is not Presence.ABSENT

    @property
    def critical(self) -> bool:
        finding = FINDINGS[self.finding]
        return self.named and (finding.critical or (finding.critical_if_severe and self.severity is Severity.SEVERE))

    def denies(self, other: Assertion) -> bool:
        """Whether this contradicts `other`. "No large effusion" and "No right effusion" allow a small left one."""
        if self.named or self.partial or not other.named or self.finding != other.finding:
            return False
        if self.implied and (other.presence is Presence.UNCERTAIN or other.age is Age.OLD):
            return False
        is_same_side = self.side in (None, Side.BILATERAL, other.side) or other.side is Side.BILATERAL
        qualifiers = ("zone", "severity", "change", "age")
        return is_same_side and all(getattr(self, limit) in (None, getattr(other, limit)) for limit in qualifiers)


@lru_cache(maxsize=2**16)
def read_assertions(sentence: str) -> tuple[Assertion, ...]:
    """
    >>> for a in read_assertions("Small left effusion without pneumothorax."):
    ...     print(a.finding, a.presence, a.side, a.severity)
    effusion present left mild
    pneumothorax absent None None
    """
    text = normalize_sentence(sentence)
    assertions = list(_read_phrases(read_clauses(text)))
    for summary, denied in _SUMMARIES:
        if summary.search(text):
            assertions += [Assertion(name, Presence.ABSENT, implied=True) for name in denied]
    if WORDS["exception"].search(text):
        assertions = [replace(a, partial=not a.named) for a in assertions]
    # "The lungs are clear with a nodule at the apex" makes an exception; it does not contradict itself.
    named = {a.finding for a in assertions if a.named}
    return tuple(dict.fromkeys(a for a in assertions if not (a.implied and a.finding in named)))


def read_topic(sentence: str) -> Assertion:
    """For a sentence with no known finding, an assertion whose `finding` is the sorted subject words.

    >>> topic = read_topic("There is no left cervical rib.")
    >>> print(topic.finding, topic.presence, topic.side)
    (cervical rib) absent left
    """
    text = normalize_sentence(sentence)
    modifiers = {str(match.lastgroup).removesuffix("_after") for match in MODIFIERS.finditer(text)}
    words = sorted({word.removesuffix("s") for word in _list_subject_words(MODIFIERS.sub("", text))})
    return Assertion(f"({' '.join(words)})", _get_presence(modifiers), **vars(read_details(text)))


def list_named_findings(sentences: Iterable[str]) -> frozenset[str]:
    """The findings that are present or uncertain."""
    return frozenset(a.finding for sentence in sentences for a in read_assertions(sentence) if a.named)


def find_contradictions(sentences: Sequence[str]) -> frozenset[str]:
    """The findings that are both named and denied."""
    assertions = {assertion for sentence in sentences for assertion in read_assertions(sentence)}
    return frozenset(a.finding for a in assertions if not a.named and any(map(a.denies, assertions)))


def cites_prior(sentence: str) -> bool:
    """Whether `sentence` compares with a prior study or otherwise depends on one.

    >>> cites_prior("Stable cardiomegaly."), cites_prior("Prior granulomatous disease.")
    (True, False)
    """
    return any(
        WORDS["prior"].search(WORDS["no_prior"].split(part)[0]) for part in normalize_sentence(sentence).split(";")
    )


def _get_presence(modifiers: Collection[str]) -> Presence:
    if Modifier.DENIAL in modifiers:
        return Presence.ABSENT
    return Presence.UNCERTAIN if Modifier.HEDGE in modifiers else Presence.PRESENT


def _read_phrases(clauses: list[list[Phrase]]) -> Iterator[Assertion]:
    phrases = [phrase for clause in clauses for phrase in clause]
    mentions = [list(read_mentions(clause, index)) for clause in clauses for index in range(len(clause))]
    # Each side of "atelectasis or pneumonia" is uncertain; neither is in "a left or right effusion".
    alternatives = {i - side for i, p in enumerate(phrases) if p.is_alternative and mentions[i] for side in (0, 1)}
    for index, details in enumerate(_propagate_details(phrases, mentions)):
        partial = bool(WORDS["partial"].search(phrases[index].text))
        hedge = {Modifier.HEDGE} if index in alternatives else set()
        for mention in mentions[index]:
            if Modifier.ASIDE not in mention.modifiers:
                presence = _get_presence(mention.modifiers | hedge)
                yield _build_assertion(mention, presence, _drop_direction(details, phrases[index], mention), partial)


def _drop_direction(details: Details, phrase: Phrase, mention: Mention) -> Details:
    """In "An effusion pushes the trachea to the left", the side belongs to the shift alone."""
    if not details.side or mention.finding == "shift" or not WORDS["displacement"].search(phrase.text):
        return details
    text, direction_count = WORDS["direction"].subn("", phrase.text)
    return replace(details, side=read_details(text).side) if direction_count else details


def _build_assertion(mention: Mention, presence: Presence, details: Details, partial: bool) -> Assertion:
    if mention.sign:
        details = details.exclude_sign(mention.sign)
    if FINDINGS[mention.finding].unsided:
        details = replace(details, side=None, zone=None)
    if presence is not Presence.ABSENT:
        return Assertion(mention.finding, presence, **vars(details))
    return Assertion(mention.finding, presence, mention.implied, partial, **vars(details.to_denial_scope()))


def _propagate_details(phrases: list[Phrase], mentions: list[list[Mention]]) -> list[Details]:
    """Each phrase's details. One with no mention passes them to its neighbor, and alternatives share a location."""
    details = [read_details(phrase.text) for phrase in phrases]
    continuations = _find_location_continuations(phrases, mentions)
    for index in range(len(phrases) - 1, 0, -1):
        phrase = phrases[index]
        if index in continuations:
            details[index - 1] = details[index - 1].merge_with(details[index])
        elif not mentions[index] and Modifier.DENIAL not in phrase.get_modifiers_at(len(phrase.text)):
            is_dependent = phrase.connective is not Connective.CLAUSE or _has_only_details(phrase)
            modifies_next = index + 1 < len(phrases) and _modifies_next(phrase, phrases[index + 1])
            if (is_dependent or details[index].size_mm) and not modifies_next:
                details[index - 1] = details[index - 1].fill_from(details[index])
        elif mentions[index] and phrase.is_alternative:
            details[index - 1] = details[index - 1].fill_from(details[index].location)
    for index, (previous, phrase) in enumerate(pairwise(phrases), 1):
        if index in continuations:
            details[index] = details[index - 1]
        elif index - 1 not in continuations and not mentions[index - 1] and _modifies_next(previous, phrase):
            # "Right greater than left," belongs to the finding before it.
            overrides = phrase.connective is not Connective.COMMA or details[index - 1].side is not Side.BILATERAL
            details[index] = (details[index].merge_with if overrides else details[index].fill_from)(details[index - 1])
        elif phrase.shares_location:
            details[index] = details[index].fill_from(details[index - 1].location)
    return details


def _find_location_continuations(phrases: list[Phrase], mentions: list[list[Mention]]) -> set[int]:
    """The indexes of phrases such as the second in "Nodules in the left upper and right lower lobes"."""
    indexes: set[int] = set()
    for index, (previous, phrase) in enumerate(pairwise(phrases), 1):
        if mentions[index] or phrase.connective in (Connective.CLAUSE, Connective.LINK) or not _is_location(phrase):
            continue
        location = WORDS["final_location"].search(previous.text) if mentions[index - 1] else None
        if index - 1 not in indexes and (not location or FINDING_TERMS.search(location[0])):
            continue
        # "Small left" starts a new item in "Opacity at the right base and small left and large right effusions".
        following = phrases[index + 1] if index + 1 < len(phrases) else None
        starts_item = following and following.connective is Connective.AND and mentions[index + 1]
        if not starts_item or WORDS["location"].search(phrase.text):
            indexes.add(index)
    return indexes


def _is_location(phrase: Phrase) -> bool:
    """Whether `phrase` has only details and anatomical regions, as "the right lower lung zone" has."""
    return not phrase.has_verb and all(map(WORDS["location"].fullmatch, _list_subject_words(phrase.text)))


def _modifies_next(phrase: Phrase, following: Phrase) -> bool:
    """Whether `phrase` modifies `following`, as "small left" does in "small left and large right effusions"."""
    if following.connective is Connective.AND and _is_location(phrase) and FINDING_TERMS.search(following.text):
        return _has_only_details(phrase) or bool(read_details(following.text).side)
    return _has_only_details(phrase) and following.connective is not Connective.CLAUSE


def _has_only_details(phrase: Phrase) -> bool:
    """Whether `phrase` has no subject of its own."""
    return len(_list_subject_words(phrase.text)) <= 1 and not SITES.search(phrase.text)


def _list_subject_words(text: str) -> list[str]:
    return re.findall(r"\w+", WORDS["filler"].sub("", WORDS["verb"].sub("", strip_details(text))))
