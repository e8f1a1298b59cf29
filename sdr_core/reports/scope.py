"""Phrase segmentation, and the scope of each negation and hedge."""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from sdr_core.reports.vocabulary import WORDING, WORDS, compile_term_groups, compile_terms

MODIFIERS = compile_term_groups(WORDING["modifiers"])


class Modifier(StrEnum):
    DENIAL = "denial"
    HEDGE = "hedge"
    ASIDE = "aside"


class Connective(StrEnum):
    """The conjunction or punctuation that links a phrase to the previous one."""

    CLAUSE = "clause"
    LAST_OR = "last_or"
    """The ", or" that closes a list."""
    OR = "or_"
    AND = "and_"
    COMMA = "comma"
    LINK = "link"


_CONNECTIVES = re.compile(
    rf"(?P<clause>;| -+ |\u2014|{WORDS['clause'].pattern})"
    r"|(?P<last_or>, (?:and ?/ ?)?n?or\b)"
    r"|(?P<or_>\b(?:and ?/ ?or|n?or|versus|vs)\b|(?<=[a-z])/(?=[a-z]))"
    r"|(?P<and_>\b(?:and(?!(?<=left and) right|(?<=right and) left)|as well as)\b)"
    rf"|(?P<comma>,)|(?P<link>{WORDS['link'].pattern})"
)
_OPENER = compile_terms(
    [*WORDING["words"]["opener"], *WORDING["modifiers"]["hedge"]]
    + [term for terms in WORDING["side"].values() for term in terms]
    + [term for severity in ("mild", "moderate") for term in WORDING["severity"][severity]]
    + [term for change in ("stable", "better", "worse") for term in WORDING["change"][change]]
)


@dataclass
class Phrase:
    """An item of a list, or a clause with no list in it."""

    text: str
    connective: Connective
    follows_comma: bool = False
    modifier_offsets: list[tuple[int, set[Modifier]]] = field(default_factory=list)
    """The modifiers that apply from each offset in `text` onward."""
    trailing: set[Modifier] = field(default_factory=set)
    """Modifiers that follow their subject, such as "is not seen"."""
    trailing_end: int | None = None
    """Where `trailing` stops applying: at "behind" in "The diaphragm is not seen behind the effusion"."""

    @property
    def has_verb(self) -> bool:
        return bool(WORDS["verb"].search(self.text))

    @property
    def is_alternative(self) -> bool:
        return self.connective in (Connective.OR, Connective.LAST_OR)

    @property
    def shares_location(self) -> bool:
        """Whether it is an alternative to the previous phrase, or an explanation of it."""
        return self.is_alternative or self.connective is Connective.LINK or Modifier.HEDGE in self.get_modifiers_at(0)

    def get_modifiers_at(self, position: int) -> set[Modifier]:
        modifiers = self.modifier_offsets[bisect(self.modifier_offsets, position, key=lambda change: change[0]) - 1][1]
        return modifiers | self.trailing if self.trailing_end is None or position < self.trailing_end else modifiers


def read_clauses(text: str) -> list[list[Phrase]]:
    """Split lower-case `text` into clauses, each a list of phrases with their modifiers."""
    clauses: list[list[Phrase]] = []
    for phrase in _split_phrases(text):
        if phrase.connective is Connective.CLAUSE:
            clauses.append([])
        clauses[-1].append(phrase)
    for phrases in clauses:
        _propagate_modifiers(phrases)
    return clauses


def _split_phrases(text: str) -> Iterator[Phrase]:
    start, connective, follows_comma = 0, Connective.CLAUSE, False
    for match in _CONNECTIVES.finditer(text + ";"):
        if words := text[start : match.start()].strip(" ."):
            yield Phrase(words, connective, follows_comma)
        follows_comma = match.lastgroup == Connective.COMMA or (follows_comma and not words)
        if words or connective is not Connective.CLAUSE:
            connective = Connective(str(match.lastgroup))
        start = match.end()


def _propagate_modifiers(phrases: list[Phrase]) -> None:
    last_alternative = max((i for i, phrase in enumerate(phrases) if phrase.is_alternative), default=-1)
    list_end = max((i for i, phrase in enumerate(phrases) if phrase.connective is Connective.LAST_OR), default=-1)
    inherited: set[Modifier] = set()
    subjects: list[Phrase] = []
    for index, phrase in enumerate(phrases):
        if index > list_end and _starts_statement(phrase, phrases[index - 1], in_list=index < last_alternative):
            inherited = set()
        elif _explains_denial(phrase, phrases[index - 1], in_list=index < last_alternative):
            inherited = inherited - {Modifier.DENIAL}
        inherited |= _record_modifiers(phrase, inherited)
        if phrase.is_alternative or (phrase.connective is Connective.AND and WORDS["plural"].search(phrase.text)):
            for subject in subjects if phrase.trailing else ():
                subject.trailing |= phrase.trailing
        if phrase.has_verb or phrase.trailing:
            subjects = []
        else:
            subjects.append(phrase)


def _starts_statement(phrase: Phrase, previous: Phrase, in_list: bool) -> bool:
    """True after the comma of "No pneumothorax, small effusion"; false in "No pneumothorax, effusion or edema"."""
    if phrase.connective not in (Connective.COMMA, Connective.AND):
        return False
    if _OPENER.search(phrase.text):
        return True
    return not in_list and bool(WORDS["weak_opener"].search(phrase.text) or (phrase.has_verb and previous.has_verb))


def _explains_denial(phrase: Phrase, previous: Phrase, in_list: bool) -> bool:
    """True for "The angle is not sharp, suggesting effusion"; false for "No opacity suggesting pneumonia"."""
    if phrase.connective is Connective.LINK and not phrase.text.startswith("to "):
        if phrase.follows_comma or phrase.text.startswith("the "):
            return True
    elif phrase.connective is not Connective.COMMA or in_list or not previous.has_verb:
        return False
    return bool(WORDS["negated_predicate"].search(previous.text)) and not WORDS["negated_object"].search(previous.text)


def _record_modifiers(phrase: Phrase, inherited: set[Modifier]) -> set[Modifier]:
    """Set the modifiers of `phrase`, and return those whose scope continues into the next phrase."""
    leading, active = set(), set(inherited)
    phrase.modifier_offsets.append((0, active))
    for match in MODIFIERS.finditer(phrase.text):
        kind = str(match.lastgroup)
        if kind.endswith("_after"):
            phrase.trailing.add(Modifier(kind.removesuffix("_after")))
        elif kind == "landmark":
            active = active - {Modifier.DENIAL}
            if Modifier.DENIAL in phrase.trailing and phrase.trailing_end is None:
                phrase.trailing_end = match.start()
        elif kind != "inert":
            leading.add(Modifier(kind))
            active = active | {Modifier(kind)}
        phrase.modifier_offsets.append((match.start(), active))
    return leading
