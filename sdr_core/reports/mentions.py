"""Mentions of findings in a phrase: a term ("cardiomegaly"), or an anatomical site with a sign ("enlarged heart")."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sdr_core.reports.scope import Modifier, Phrase
from sdr_core.reports.vocabulary import FINDING_TERMS, FINDINGS, WORDING, WORDS, compile_term_groups, compile_terms

MAX_SIGN_DISTANCE = 100
"""In characters between a site and its sign."""
MAX_LIST_DISTANCE = 5
"""In phrases between a site and a sign that applies to the whole list."""

SITES = compile_term_groups({name: site["terms"] for name, site in WORDING["sites"].items()})
_IMPLIED_DENIALS = [(compile_terms(entry["terms"]), entry["denies"]) for entry in WORDING["implied_denials"]]
_SIGNS = {
    site: compile_term_groups(
        {name: finding.signs for name, finding in FINDINGS.items() if finding.site == site}
        | {"normal": WORDING["words"]["normal"]}
    )
    for site in WORDING["sites"]
}


type _ModifiedSign = tuple[re.Match[str], set[Modifier]]


@dataclass(frozen=True)
class Mention:
    finding: str
    modifiers: set[Modifier]
    sign: str = ""
    """For a site, the word that makes it a finding: "enlarged" in "enlarged heart"."""
    implied: bool = False


def read_mentions(clause: list[Phrase], index: int) -> Iterator[Mention]:
    """The mentions in one phrase of a clause."""
    phrase = clause[index]
    for term in FINDING_TERMS.finditer(phrase.text):
        yield Mention(str(term.lastgroup), phrase.get_modifiers_at(term.start()))
    for terms, denied in _IMPLIED_DENIALS:
        modifiers = phrase.get_modifiers_at(match.end() - 1) if (match := terms.search(phrase.text)) else set()
        if Modifier.DENIAL in modifiers:
            yield from (Mention(finding, modifiers, implied=True) for finding in denied)
    for name, site in {str(site.lastgroup): site for site in SITES.finditer(phrase.text)}.items():
        if sign := _find_sign_in_phrase(site):
            modifiers = phrase.get_modifiers_at(sign.start())
        elif shared := _find_later_sign(site, clause, index) or _find_earlier_sign(site, clause, index):
            sign, modifiers = shared
        else:
            continue
        if sign.lastgroup != "normal":
            yield Mention(str(sign.lastgroup), modifiers, sign[0])
        elif Modifier.DENIAL not in modifiers:
            denied = WORDING["sites"][name]["denies"]
            yield from (Mention(finding, modifiers | {Modifier.DENIAL}, implied=len(denied) > 1) for finding in denied)


def _find_sign_in_phrase(site: re.Match[str]) -> re.Match[str] | None:
    start, end = max(0, site.start() - MAX_SIGN_DISTANCE), site.end() + MAX_SIGN_DISTANCE
    signs = [s for s in _SIGNS[str(site.lastgroup)].finditer(site.string, start, end) if _is_sign_of_site(s, site)]
    return min(signs, key=lambda sign: (sign.lastgroup == "normal", abs(sign.start() - site.start())), default=None)


def _is_sign_of_site(sign: re.Match[str], site: re.Match[str]) -> bool:
    """In "A large effusion obscures the heart", "large" belongs to the effusion."""
    between = site.string[min(sign.end(), site.end()) : max(sign.start(), site.start())]
    precedes_finding = sign.start() > site.start() and FINDING_TERMS.match(site.string, sign.end() + 1)
    return not FINDING_TERMS.search(between) and not precedes_finding


def _find_later_sign(site: re.Match[str], clause: list[Phrase], index: int) -> _ModifiedSign | None:
    """A sign in a later phrase, as in "The heart and mediastinum are normal", with its modifiers."""
    if FINDING_TERMS.search(site.string, 0, site.start()) and site.lastgroup != "tube":
        return None
    for later in clause[index + 1 : index + 1 + MAX_LIST_DISTANCE]:
        sign = _SIGNS[str(site.lastgroup)].search(later.text)
        other = SITES.search(later.text) or FINDING_TERMS.search(later.text)
        if sign and other and other.lastgroup != site.lastgroup:
            shared = sign.lastgroup == "normal" or WORDS["plural"].search(later.text)
            sign = sign if shared and other.start() < sign.start() and not clause[index].has_verb else None
        if sign:
            return sign, later.get_modifiers_at(sign.start())
        if later.has_verb:
            break
    return None


def _find_earlier_sign(site: re.Match[str], clause: list[Phrase], index: int) -> _ModifiedSign | None:
    """A sign in an earlier phrase, as in "Normal heart size and mediastinal contours", with its modifiers."""
    if clause[index].has_verb or FINDING_TERMS.search(site.string):
        return None
    for earlier in reversed(clause[max(0, index - MAX_LIST_DISTANCE) : index]):
        sign = _SIGNS[str(site.lastgroup)].match(earlier.text)
        if sign and sign.lastgroup == "normal":
            return sign, earlier.get_modifiers_at(0)
        if sign or earlier.has_verb:
            break
    return None
