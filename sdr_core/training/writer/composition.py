"""A training target for a cue, assembled from the sentence bank. Every sentence passes the consistency check."""

import random
from collections.abc import Iterable, Mapping, Sequence

from sdr_core.modeling.consistency import find_incompleteness, find_violation
from sdr_core.modeling.cue import Cue, CuedFinding
from sdr_core.reports.assertions import read_assertions
from sdr_core.reports.claims import EXPECTED_DENIALS, is_all_clear, list_denied_findings
from sdr_core.reports.report import Report, Section, Sentence
from sdr_core.reports.vocabulary import FINDINGS
from sdr_core.training.writer.sentence_bank import PATTERNS, SentenceBank, list_usable_sentences

PAIR_PROBABILITY = 0.75
MAX_CONCLUSIONS = 3
_SAMPLE_COUNT = 60
_SUBSUMED = {"opacity": ("consolidation", "mass", "edema"), "congestion": ("edema",), "low_volumes": ("atelectasis",)}
"""The Impression omits a key if the cue has any of its values, which are more specific."""


def compose_target(cue: Cue, source: Report, bank: SentenceBank, generator: random.Random) -> Report | None:
    """The target keeps those of `source`'s sentences that fit `cue`. `None` if the bank cannot express the cue."""
    return _Composer(cue, source, bank, generator).compose()


class _Composer:
    def __init__(self, cue: Cue, source: Report, bank: SentenceBank, generator: random.Random) -> None:
        self._cue, self._bank, self._generator = cue, bank, generator
        self._source_sentences = list_usable_sentences(source)
        self._sentences: list[Sentence] = []
        self._has_core_finding = any(FINDINGS[name].core for name in cue.names)

    def compose(self) -> Report | None:
        self._add_descriptions(Section.FINDINGS, self._cue.findings, len(self._cue.findings))
        self._add_denials()
        if not self._sentences:
            self._add_sampled(Section.FINDINGS, dict.fromkeys(PATTERNS["indeterminate"]["findings"], 1))
        concluded = [
            cued
            for cued in self._cue.findings
            if cued.finding not in PATTERNS["incidental"]
            and set(_SUBSUMED.get(cued.finding, ())).isdisjoint(self._cue.names)
        ]
        self._add_descriptions(Section.IMPRESSION, concluded, MAX_CONCLUSIONS)
        if not self._has_core_finding and not any(is_all_clear(sentence.text) for sentence in self._sentences):
            # "Normal chest" also denies the chronic findings.
            all_clears = {t: n for t, n in self._bank.all_clears.items() if not self._cue.findings or "acute" in t}
            if not self._add_sampled(Section.IMPRESSION, all_clears):
                self._add_sampled(Section.IMPRESSION, dict.fromkeys(PATTERNS["indeterminate"]["impression"], 1))
        report = Report.from_sentences(self._sentences)
        return None if find_incompleteness(report) else report

    def _add_descriptions(self, section: Section, findings: Sequence[CuedFinding], max_sentences: int) -> None:
        remaining = list(findings)
        for _ in range(max_sentences):
            if not remaining:
                return
            first, *others = remaining
            pairs = [(first, other) for other in others if _can_share_sentence(first, other)]
            is_paired = first.finding == "consolidation" or self._generator.random() < PAIR_PROBABILITY
            groups = [*(pairs if is_paired else ()), (first,)]
            described = (g for g in groups if self._add_sampled(section, self._bank.find_descriptions(g, section)))
            added = next(described, (first,))
            remaining = [cued for cued in remaining if cued not in added]

    def _add_denials(self) -> None:
        for sentence in self._source_sentences:
            if sentence.section is Section.FINDINGS and sentence.text in self._bank.denials:
                self._add_first_valid(Section.FINDINGS, [sentence.text])
        for finding in EXPECTED_DENIALS:
            missing = set(self._cue.ruled_out) - list_denied_findings(sentence.text for sentence in self._sentences)
            if finding in missing:
                self._add_sampled(Section.FINDINGS, self._bank.find_denials(finding, frozenset(self._cue.ruled_out)))

    def _add_sampled(self, section: Section, weighted: Mapping[str, float]) -> bool:
        """Adds one of the sentences: the source's own if possible, and otherwise a sample."""
        if not any(weighted.values()):
            return False
        from_source = [
            sentence.text
            for sentence in self._source_sentences
            if sentence.section is section and sentence.text in weighted
        ]
        samples = self._generator.choices(list(weighted), list(weighted.values()), k=_SAMPLE_COUNT)
        return self._add_first_valid(section, dict.fromkeys([*from_source, *samples]))

    def _add_first_valid(self, section: Section, texts: Iterable[str]) -> bool:
        earlier = [sentence.text for sentence in self._sentences if sentence.section is section]
        for text in texts:
            is_misplaced_all_clear = is_all_clear(text) and (self._has_core_finding or section is Section.FINDINGS)
            is_redundant = bool(_list_mentioned_findings([text]) & _list_mentioned_findings(earlier))
            sentence = Sentence(section, text)
            if not (is_misplaced_all_clear or is_redundant or find_violation(sentence, self._sentences, self._cue)):
                self._sentences.append(sentence)
                return True
        return False


def _can_share_sentence(first: CuedFinding, second: CuedFinding) -> bool:
    """A shared sentence gives one side, which would also be read as the second finding's."""
    return first.side == second.side or FINDINGS[second.finding].unsided


def _list_mentioned_findings(texts: Iterable[str]) -> set[str]:
    return {a.finding for text in texts for a in read_assertions(text) if not a.implied}
