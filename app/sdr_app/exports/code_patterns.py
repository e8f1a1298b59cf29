"""Regular expressions for the ways in which people type IDs and dates."""

import re
from collections.abc import Iterator
from datetime import date

_NOT_A_MEASUREMENT = r"(?![.,]\d| ?(?:[cm]m|ml|cc|kg|degrees?|french|fr|x)\b| ?[%°])"
_SPINAL_LEVEL = re.compile(r"[CTLS]\d\d?([-/][CTLS]?\d\d?)?", re.IGNORECASE)
_MONTH_PREFIXES = ("ja", "f", "m[aä]", "a[pvb]", "ma", "ju", "ju", "a[uog]", "se", "o[ck]t", "no", "d[eéi]")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_ORDINAL = r"(?:st|nd|rd|th)?"
_DAY = rf"\d\d?{_ORDINAL}"
_YYYY, _MM, _DD = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_CONSECUTIVE_RIBS = "|".join(f"{rib}[-/]{rib + 1}[-/]{rib + 2}" for rib in (8, 9, 10))

ANY_DATE = re.compile(
    rf"(?<!\d)(?!(?:{_CONSECUTIVE_RIBS})\b)"
    r"(?:\d{4}([-/.])\d\d?\1\d\d?|\b\d\d?([-/.])\d\d?\2(?:\d{4}|\d\d)"
    rf"|{_YYYY}{_MM}{_DD}|(?:{_DD}{_MM}|{_MM}{_DD}){_YYYY}"
    rf"|(?<![CTL]){_DAY}(?:\.? |-| of )?{_MONTH},?[ -]?\d{{2,4}}|\b{_MONTH} {_DAY},? \d{{4}})"
    rf"(?!\d){_NOT_A_MEASUREMENT}",
    re.IGNORECASE,
)


def is_distinctive_code(code: str) -> bool:
    """False for a code that could be a measurement, a spinal level or a phrase."""
    characters = re.sub(r"[\W_]", "", code).lstrip("0")
    return len(characters) >= 5 and sum(map(str.isdigit, characters)) >= 3


def build_code_patterns(code: str) -> Iterator[str]:
    """Patterns for the code and for each long number in it, with any separators and leading zeros.

    >>> pattern = "|".join(build_code_patterns("AB-00482913"))
    >>> re.findall(pattern, "AB00482913, MRN482913, 48 29 13, 14829130")
    ['AB00482913', '482913', '48 29 13']
    """
    if len(code) <= 2 or _SPINAL_LEVEL.fullmatch(code):
        return
    for text in {code, *re.findall(r"\d{5,}", "" if re.fullmatch(r"[\d.]+\.\d+", code) else code)}:
        # Not `\b`: an ID may follow its label, as in MRN123456, and some scripts have no spaces.
        before, after = (r"\d" if end.isdigit() else "[a-z]" for end in (text[0], text[-1]))
        characters = re.sub(r"[\W_]", "", text).lstrip("0")
        if is_distinctive_code(text):
            zeros = "(?:0+[-./ ]?)?" if text[0].isdigit() else ""
            yield rf"(?<!{before}){zeros}{r'[\W_]{0,2}'.join(map(re.escape, characters))}(?!{after})"
        elif characters:
            body = f"0*{characters}" if text.isdigit() and len(characters) > 2 else re.escape(text)
            yield rf"(?<!{before})(?<!\d[.,]){body}(?!{after}){_NOT_A_MEASUREMENT}"


def build_date_patterns(value: date) -> Iterator[str]:
    """Patterns for a known date in any order, with or without separators, or with a European month name."""
    year, month, day = f"(?:{value.year // 100})?{value:%y}", f"{value:%m}", f"{value:%d}"
    for parts in ((day, month, year), (month, day, year), (year, month, day)):
        yield rf"(?<!\d){''.join(parts)}(?!\d)"
        unpadded = r"(?:[-/_ ]|\. ?)".join(re.sub("^0", "0?", part) for part in parts)
        yield rf"(?<![\dCTL]){unpadded}(?!\d){_NOT_A_MEASUREMENT}"
    day, month = rf"0?{value.day}{_ORDINAL}", rf"{_MONTH_PREFIXES[value.month - 1]}[^\W\d]*"
    separator = r"(?: of | de |[-.,' ]{0,3})"
    for parts in ((rf"(?<!\d){day}", month, year), (rf"\b{month}", day, year)):
        yield rf"{separator.join(parts)}(?!\d){_NOT_A_MEASUREMENT}"
