"""The sentences that training targets are made of: radiologists' own, and model-written ones for rare cues."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from sdr_core.modeling.consistency import find_unsupported_claim
from sdr_core.modeling.cue import Cue, CuedFinding
from sdr_core.reports.assertions import Presence, find_contradictions, list_named_findings, read_assertions
from sdr_core.reports.claims import is_all_clear, list_denied_findings
from sdr_core.reports.details import Severity, Side, Zone
from sdr_core.reports.report import Report, Section, Sentence
from sdr_core.reports.vocabulary import FINDINGS
from sdr_core.training.writer.targets import tidy_sentence

PATTERNS = tomllib.loads(files(__package__).joinpath("sentences.toml").read_text(encoding="utf-8"))
MIN_WORDS = 3
"""A shorter sentence about a finding is a bare label."""
PATTERN_WEIGHT = 4
"""All model-written sentences for a cue together count as this many radiologists' sentences."""

_WORDS = frozenset(PATTERNS["words"].split())
_SIDE_WORDS = re.compile(r"\b(left|right)\b", re.IGNORECASE)
_SIZES = {None: "", Severity.MILD: "small", Severity.MODERATE: "moderate", Severity.SEVERE: "large"}
_ZONE_ADJECTIVES = {None: "", Zone.UPPER: "upper zone", Zone.MIDDLE: "mid zone", Zone.LOWER: "basilar"}

type WeightedSentences = dict[str, float]
"""Sentences, each with its weight for sampling."""


class SentenceBank:
    def __init__(self, reports: Iterable[Report]) -> None:
        self.denials: Counter[str] = Counter()
        """Findings sentences that only deny."""
        self.all_clears: Counter[str] = Counter()
        self._descriptions: dict[tuple[Section, str], Counter[str]] = defaultdict(Counter)
        for report in reports:
            for sentence in list_usable_sentences(report):
                self._add_sentence(sentence)
        self._denied = {text: list_denied_findings([text]) for text in self.denials}
        self.find_descriptions = cache(self._find_descriptions)
        self.find_denials = cache(self._find_denials)

    def _add_sentence(self, sentence: Sentence) -> None:
        text = sentence.text
        if names := list_named_findings([text]):
            for name in names:
                self._descriptions[sentence.section, name].update(sorted({text, swap_sides(text)}))
        elif is_all_clear(text):
            self.all_clears[text] += sentence.section is Section.IMPRESSION
        elif sentence.section is Section.FINDINGS:
            self.denials[text] += 1

    def _find_denials(self, finding: str, ruled_out: frozenset[str]) -> WeightedSentences:
        """The sentences that deny `finding`, and nothing beyond `ruled_out`."""
        return {
            text: self.denials[text]
            for text, denied in self._denied.items()
            if finding in denied and denied <= ruled_out
        }

    def _find_descriptions(self, group: tuple[CuedFinding, ...], section: Section) -> WeightedSentences:
        """The sentences that name just `group`, with its hedges and the details of its first finding.

        They may also deny other findings, which the caller checks against the whole cue.
        """

        def select_matching(texts: Iterable[str]) -> list[str]:
            return [text for text in texts if _matches_cue(Sentence(section, text), group)]

        counts = self._descriptions[section, group[0].finding]
        weighted: WeightedSentences = {text: counts[text] for text in select_matching(counts)}
        patterns = PATTERNS["sentences"].get("+".join(cued.finding for cued in group), {}).get(section, ())
        is_located = group[0].side or group[0].zone
        generated = select_matching(fill_pattern(p, group[0]) for p in patterns if is_located or "{at}" not in p)
        if not weighted and not generated and len(group) == 1:
            generated = select_matching(fill_pattern(pattern, group[0]) for pattern in PATTERNS["fallback"][section])
        return weighted | {text: weighted.get(text, 0) + PATTERN_WEIGHT / len(generated) for text in generated}


def list_usable_sentences(report: Report) -> list[Sentence]:
    """The report's sentences that state only what some cue can express. A frontal film shows zones, not lobes."""
    usable = []
    for sentence in report.sentences:
        text = tidy_sentence(re.sub(r"\b(upper|lower) lobe", r"\1 lung", sentence.text))
        assertions = read_assertions(text)
        has_limited_denial = any(not a.named and (a.partial or a.side in (Side.LEFT, Side.RIGHT)) for a in assertions)
        is_plain = re.fullmatch(r"[A-Z][a-z ,-]+\.", text) and _WORDS.issuperset(re.findall("[a-z]+", text.lower()))
        if assertions and is_plain and not has_limited_denial and not find_contradictions([text]):
            usable.append(Sentence(sentence.section, text))
    return usable


def swap_sides(text: str) -> str:
    """For a usable sentence, which has no word for a middle lobe, a lingula or a side of the heart.

    >>> swap_sides("Left effusion and right atelectasis.")
    'Right effusion and left atelectasis.'
    """
    return tidy_sentence(_SIDE_WORDS.sub(lambda word: "right" if word[0].lower() == "left" else "left", text))


def fill_pattern(pattern: str, cued: CuedFinding) -> str:
    """
    >>> fill_pattern("There [is an opacity|are opacities] {at}.", CuedFinding("opacity", Side.BILATERAL, Zone.LOWER))
    'There are opacities at both lung bases.'
    """
    is_bilateral, side = cued.side is Side.BILATERAL, cued.side or ""
    where = f"{side} {_ZONE_ADJECTIVES[cued.zone]}".replace("bilateral basilar", "bibasilar")
    if cued.side and not (is_bilateral or cued.zone or re.search(r"\{where\} (lung|pulmonary)", pattern)):
        where = f"{side} lung"
    if cued.zone is Zone.LOWER:
        at = "at both lung bases" if is_bilateral else f"at the {side} lung base"
    else:
        zone = cued.zone or ""
        at = f"in both {zone} lungs" if is_bilateral else f"in the {side} {zone} lung"
    text = re.sub(r"\[(.*?)\|(.*?)\]", r"\2" if is_bilateral else r"\1", pattern)
    name = FINDINGS[cued.finding].label.lower().partition(" or ")[0]
    slots = {"side": side, "where": where, "at": at, "size": _SIZES[cued.severity], "mild": cued.severity or ""}
    return tidy_sentence(text.format(name=name, **slots))


def _matches_cue(sentence: Sentence, group: Sequence[CuedFinding]) -> bool:
    cue = Cue(tuple(group), tuple(list_denied_findings([sentence.text])))
    if len(sentence.text.split()) < MIN_WORDS or find_unsupported_claim(sentence, cue):
        return False
    named = [a for a in read_assertions(sentence.text) if a.named and a.finding in cue.names]
    if {(a.finding, a.presence is Presence.UNCERTAIN) for a in named} != {(c.finding, c.hedged) for c in group}:
        return False
    details = ("side", "zone", "severity") if sentence.section is Section.FINDINGS else ("side",)
    return all(getattr(group[0], detail) in (None, *(getattr(a, detail) for a in named)) for detail in details)
