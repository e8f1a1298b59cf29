"""Section headers: their names, their punctuation and their misspellings."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum

from sdr_core.reports.vocabulary import FINDING_TERMS


class HeaderKind(StrEnum):
    IMPRESSION = "impression"
    FINDINGS = "findings"
    HISTORY = "history"
    """The clinical history, which names findings that the film may not show."""
    METADATA = "metadata"
    """Comparison, technique and identifiers."""
    CLOSING = "closing"
    ADDENDUM = "addendum"
    VIEW = "view"
    """The name of the examination in place of a Findings header, as in "CHEST, TWO VIEWS:"."""


@dataclass(frozen=True)
class SectionHeader:
    kind: HeaderKind
    remainder: str
    """The text after the header."""
    is_bare: bool = False
    """True if no punctuation follows it. Such a header counts only at the start of a line."""


_QUALIFIER = r"(?:(?:key|main|final|overall|imaging|radio\w+|chest|x[- ]?ray|cxr|film|diagnostic|exam|report) ){0,3}"
_IMPRESSION = r"impression(?:s|\(s\))?|conclusions?"
_NAMES = {
    HeaderKind.IMPRESSION: rf"{_QUALIFIER}(?:(?:findings ?(?:and|&|/) ?)?(?:{_IMPRESSION})(?: ?(?:and|&|/) ?\w+)?"
    r"|summary|opinion|assessment)|clinical impression|imp",
    HeaderKind.FINDINGS: rf"{_QUALIFIER}(?:findings?|observations)",
    HeaderKind.HISTORY: r"(?:clinical |patient |(?:past )?medical )?(?:indications?|history|information|data|details"
    r"|question)|clinical(?: \w+)?|reason for (?:this )?\w+|hx|symptoms|chief complaint|underlying medical condition",
    HeaderKind.METADATA: r"(?:type of )?exam(?:ination)?(?: type| date)?|study(?: date)?|procedure|technique"
    r"|limitations|views?|priors?|comparisons?(?: stud\w+| exam\w*| films?| date)?|patient(?: name| id)?|name"
    r"|date(?: of \w+)?|dob|mrn|age|sex|accession(?: number)?",
    HeaderKind.CLOSING: r"recommendations?|recommendation\(s\)|notifications?|communication|disclaimer|signature"
    r"|attestation|next steps|radiologist",
    HeaderKind.ADDENDUM: r"(?:final |report )?(?:addend(?:um|a)|amendment|correction|erratum|update|revision)"
    r"|(?:addended|amended|corrected|supplement\w+) report",
}
_ANY_NAME = "|".join(_NAMES.values())
_HEADER = re.compile(
    rf"\[?(?:{'|'.join(f'(?P<{kind}>{names})' for kind, names in _NAMES.items())})(?: ?\([^()]{{1,40}}\))?"
    r"(?:\]:?|[ \t]*:| [-\u2013\u2014] |[ \t*=_-]*(?P<bare>\n|\Z))",
    re.I,
)
# These words are never a sentence by themselves, so any punctuation after them ends a header.
_PUNCTUATED_HEADER = re.compile(
    rf"(?=[A-Z])(?i:(?P<impression>{_IMPRESSION})|(?P<findings>findings))(?:[;\t]|\.\Z|-+ |--|\u2014)"
)
_DATED_ADDENDUM = re.compile(
    r"addendum(?: (?=[\d#(\[_]|(?:by|on|to|dated|from|no|added|issued|signed|begins|created)\b)"
    r"(?:[^\n]{0,80}?(?::(?!\d)|(?=\n)| - )|[\d#/:. -]{1,30}\Z)|\b[.,;]?)",
    re.I,
)

_VIEW_NOUN = (
    r"chest|thorax|cxr|views?|radiographs?|radiography|x[- ]?rays?|films?|projections?|portable|pa|ap|frontal|lateral"
    r"|upright|supine|report|results?|description|interpretation|comments?|discussion"
)
_VIEW_MODIFIER = (
    r"one|two|three|single|\dv?|and|of|the|with|only|lat|erect|semi|sitting|bedside|mobile|plain"
    r"|(?:antero|postero)-?(?:posterior|anterior)|left|right|decubitus|rib|series|xr|dx|cr|exam(?:ination)?|study"
    r"|was|were|is|are|obtained|performed|abdomen|ribs|spine|bilateral|oblique"
    r"|expirat\w+|inspirat\w+|lordotic|digital|standing|images?|final|radiology|at|on|from|am|pm|_{3,}|x{4}|\d[\d/:.-]*\d"
)
_VIEW_WORD = rf"(?:{_VIEW_NOUN}|{_VIEW_MODIFIER})(?![^\W_])"
_VIEW_GAP = r"[ ,/&()-]{1,3}"
_VIEW = rf"(?=[^:\n]{{0,80}}?\b(?:{_VIEW_NOUN})\b){_VIEW_WORD}(?>{_VIEW_GAP}{_VIEW_WORD}){{0,12}}\)?"
_VIEW_HEADER = re.compile(rf"{_VIEW}(?:[ \t]*:(?!\d)| [-\u2013\u2014] |\.?[ \t]*(?P<bare>\n|\Z))", re.I)

# Inside a sentence, only a line break or capitalization distinguishes a header from an ordinary word.
_INNER_HEADER = re.compile(
    rf"(?=\n[ \t]*(?:(?i:{_ANY_NAME}) ?:|(?=[A-Z]{{2}})(?i:{_VIEW}) ?:"
    r"|ADDENDUM|(?:FINDINGS|IMPRESSION)[ \t]*(?:\n|\Z)))"
    rf"|(?<![/&])(?<!(?i:and))\s(?=(?=[A-Z])(?i:{_IMPRESSION}|addendum) ?:)"
)
_INNER_FINDINGS_HEADER = re.compile(r"\s(?=F(?i:indings) ?:)")
_INNER_VIEW_HEADER = re.compile(rf"(?<=[a-z]) (?=[A-Z]{{2}})(?=(?i:{_VIEW}):)")

_SPELLINGS = (
    *("findings", "impression", "conclusion", "indication", "history", "clinical", "comparison", "technique"),
    *("examination", "recommendation", "notification", "addendum"),
)
_SIMILAR_WORDS = {"compression", "clinically", "funding"}
_MIN_SIMILARITY = 0.85
"""The `difflib` ratio of a 7-letter word with two letters transposed is 0.857."""
_HEADER_WORD = re.compile(
    r"(?:(?P<line_start>^[ \t#]{0,40}(?=[A-Z]\w+[ \t]*$))|\b)(?P<word>[A-Za-z]{6,16})\b"
    r"(?(line_start)|(?=(?: \w{1,12})? ?:| [-\u2013\u2014] ))",
    re.M,
)


def correct_header_spelling(text: str) -> str:
    """
    >>> correct_header_spelling("IMPRESION: Compression: none.")
    'IMPRESSION: Compression: none.'
    """
    return _HEADER_WORD.sub(_correct_word, text)


def _correct_word(match: re.Match[str]) -> str:
    word = match["word"]
    if word.lower() in _SIMILAR_WORDS or _HEADER.fullmatch(word):
        return match[0]
    spellings = get_close_matches(word.lower(), _SPELLINGS, 1, _MIN_SIMILARITY)
    if not spellings or spellings[0] == word.lower():
        return match[0]
    return match[0].replace(word, spellings[0].upper() if word.isupper() else spellings[0].capitalize())


def split_at_headers(text: str) -> list[str]:
    """Splits before each header that no sentence boundary precedes."""
    return _INNER_HEADER.split(text)


def match_header(text: str) -> SectionHeader | None:
    """The section header at the start of `text`."""
    if match := _HEADER.match(text) or _PUNCTUATED_HEADER.match(text):
        groups = match.groupdict()
        kind = next(kind for kind in _NAMES if groups.get(kind))
        return SectionHeader(kind, (groups.get("bare") or "") + text[match.end() :], groups.get("bare") is not None)
    if not (match := _DATED_ADDENDUM.match(text)):
        return None
    # What looks like a date and an author may be the addendum's own text.
    end = len("addendum") if FINDING_TERMS.search(match[0].lower()) else match.end()
    return SectionHeader(HeaderKind.ADDENDUM, text[end:])


def find_report_start(text: str) -> SectionHeader | None:
    """A header that counts only outside the Findings and the Impression, where it would be a sub-heading."""
    match = _VIEW_HEADER.match(text)
    if not match and (inner := _INNER_FINDINGS_HEADER.search(text)):
        return match_header(text[inner.end() :])
    if not match and (inner := _INNER_VIEW_HEADER.search(text)):
        match = _VIEW_HEADER.match(text, inner.end())
    return match and SectionHeader(HeaderKind.VIEW, (match["bare"] or "") + text[match.end() :], match[0][-1] != ":")
