"""The cost of pairing two sentences: cosine, or cosine corrected by what they assert.

    clinical = gap + (1 - gap) * (1 - AGREEMENT_DISCOUNT * agreement) * cosine

`gap` is the largest disagreement on any one finding, and `agreement` is the fraction of assertions that both
sentences make. Both are 0 for unrelated sentences with no known finding, which leaves the cosine cost.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

import numpy as np

from sdr_core.reports.assertions import Assertion, Presence, read_assertions, read_topic
from sdr_core.reports.details import Change, Severity, Side, Zone
from sdr_core.reports.vocabulary import FINDINGS
from sdr_core.settings import Cost

AGREEMENT_DISCOUNT = 0.6

# The gaps, in descending order. A paraphrase has a cosine cost of up to about 0.2, so any conflict outweighs wording.
NEGATION_GAP = 0.9
SIDE_GAP = 0.7
CONFLICT_GAP = 0.5
"""Opposite in severity, size, change, age or zone. A match with at least this gap is marked as a conflict."""
DEGREE_GAP = 0.35
"""One step apart: small and moderate, possible and certain, left and both."""
UNMENTIONED_GAP = 0.25
FAMILY_GAP = 0.08
"""Another finding of the same family: a consolidation and an opacity."""
UNSTATED_GAP = 0.02
"""A denial or a detail that only one of the sentences has."""


@dataclass(frozen=True, eq=False)
class _Semantics:
    """A sentence's assertions by finding family. Equal assertions share an instance, so it is hashed by identity."""

    families: dict[str, list[Assertion]]
    is_known: bool
    unmatched_gap: float
    """The gap to a sentence with no family in common."""


@dataclass(frozen=True)
class _ColumnIndex:
    distinct: list[_Semantics]
    ids: np.ndarray
    unmatched_gap: np.ndarray
    by_family: dict[str, list[int]]


def compute_pair_costs(a: Sequence[str], b: Sequence[str], similarity: np.ndarray, cost: Cost) -> np.ndarray:
    """Costs in [0, 1], of shape (len(a), len(b)), from cosine similarities of that shape.

    Indexes of `b` are cached, so pass the long, constant side as `b`.

    >>> similarity = np.array([[1.0, 0.8]])
    >>> compute_pair_costs(["No effusion."], ["No effusion.", "Effusion."], similarity, Cost.CLINICAL).round(2)
    array([[0.  , 0.91]])
    """
    costs = np.clip((1 - similarity) / 2, 0, 1)
    if cost == Cost.CLINICAL and costs.size:
        columns = _index_columns(tuple(b))
        rows = {semantics: _compare_with_columns(semantics, columns) for semantics in set(map(_parse_semantics, a))}
        for row, sentence in zip(costs, a, strict=True):
            gap, agreement = rows[_parse_semantics(sentence)]
            row[:] = gap + (1 - gap) * (1 - AGREEMENT_DISCOUNT * agreement) * row
    costs[np.equal.outer(np.array(a, object), np.array(b, object))] = 0
    return costs


def has_conflict(a: str, b: str) -> bool:
    """Whether two sentences make opposite assertions about a finding."""
    return _compare_semantics(_parse_semantics(a), _parse_semantics(b))[0] >= CONFLICT_GAP


@lru_cache(maxsize=2**16)
def _parse_semantics(sentence: str) -> _Semantics:
    return _build_semantics(frozenset(read_assertions(sentence) or [read_topic(sentence)]))


@lru_cache(maxsize=2**16)
def _build_semantics(assertions: frozenset[Assertion]) -> _Semantics:
    families = defaultdict(list)
    is_known = all(assertion.finding in FINDINGS for assertion in assertions)
    for assertion in assertions:
        families[FINDINGS[assertion.finding].family if is_known else assertion.finding].append(assertion)
    return _Semantics(dict(families), is_known, max(map(_get_unmatched_gap, assertions)) if is_known else 0)


@lru_cache(maxsize=64)
def _index_columns(sentences: tuple[str, ...]) -> _ColumnIndex:
    distinct: dict[_Semantics, int] = {}
    ids = np.array([distinct.setdefault(_parse_semantics(sentence), len(distinct)) for sentence in sentences])
    by_family = defaultdict(list)
    for semantics, index in distinct.items():
        for family in semantics.families:
            by_family[family].append(index)
    return _ColumnIndex(list(distinct), ids, np.array([s.unmatched_gap for s in distinct]), dict(by_family))


def _compare_with_columns(semantics: _Semantics, columns: _ColumnIndex) -> np.ndarray:
    """Gap and agreement with each sentence, of shape (2, sentences). Only those with a common family are compared."""
    row = np.stack([np.maximum(columns.unmatched_gap, semantics.unmatched_gap), np.zeros(len(columns.distinct))])
    if related := list({index for family in semantics.families for index in columns.by_family.get(family, ())}):
        row[:, related] = np.transpose([_compare_semantics(semantics, columns.distinct[index]) for index in related])
    return row[:, columns.ids]


@lru_cache(maxsize=2**18)
def _compare_semantics(a: _Semantics, b: _Semantics) -> tuple[float, float]:
    """Gap and agreement."""
    if a.families.keys().isdisjoint(b.families):
        return max(a.unmatched_gap, b.unmatched_gap), 0
    gaps, agreed_count = [], 0
    for source, target in ((a, b), (b, a)):
        for family, assertions in source.families.items():
            for assertion in assertions:
                gap = _find_minimum_gap(assertion, target.families.get(family, []))
                gaps.append(_get_unmatched_gap(assertion) if gap is None else gap)
                agreed_count += gap is not None and gap <= FAMILY_GAP
    if not a.is_known:
        return (max(gaps) if max(gaps) >= DEGREE_GAP else 0), 0
    return max(gaps), agreed_count / len(gaps)


def _find_minimum_gap(assertion: Assertion, family: list[Assertion]) -> float | None:
    same = [other for other in family if other.finding == assertion.finding]
    return min((_compute_gap(assertion, other) for other in same or family), default=None)


def _get_unmatched_gap(assertion: Assertion) -> float:
    return UNMENTIONED_GAP if assertion.named else UNSTATED_GAP


def _compute_gap(a: Assertion, b: Assertion) -> float:
    opposite_sides = {a.side, b.side} == {Side.LEFT, Side.RIGHT}
    if a.named != b.named:
        if a.denies(b) or b.denies(a):
            return NEGATION_GAP
        # "No large effusion" allows a small one, but is no match for it.
        return CONFLICT_GAP if a.finding == b.finding and not (a.implied or b.implied or opposite_sides) else DEGREE_GAP
    family_gap = 0 if a.finding == b.finding else FAMILY_GAP
    if not a.named:
        return max(min(family_gap, UNSTATED_GAP), DEGREE_GAP if opposite_sides else 0)
    hedge_gap = DEGREE_GAP if (a.presence is Presence.UNCERTAIN) != (b.presence is Presence.UNCERTAIN) else 0
    details = ("side", "zone", "severity", "size_mm", "change", "age")
    return max(family_gap, hedge_gap, *(_compute_detail_gap(getattr(a, name), getattr(b, name)) for name in details))


def _compute_detail_gap(a: StrEnum | float | None, b: StrEnum | float | None) -> float:
    if a == b:
        return 0
    if a is None or b is None:
        return UNSTATED_GAP
    if isinstance(a, float) and isinstance(b, float):
        return CONFLICT_GAP * min(1, 2 * abs(a - b) / max(a, b))
    if {a, b} == {Side.LEFT, Side.RIGHT}:
        return SIDE_GAP
    if {a, b} == {Change.NEW, Change.WORSE}:
        return FAMILY_GAP
    return DEGREE_GAP if {a, b} & {Side.BILATERAL, Severity.MODERATE, Zone.MIDDLE} else CONFLICT_GAP
