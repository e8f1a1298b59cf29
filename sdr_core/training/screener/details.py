"""Fits the thresholds past which a reported finding gets a side, a zone or a severity."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sdr_core.modeling.calibration import FindingCalibration
from sdr_core.modeling.cue import GRADED_FINDINGS, SIDED_FINDINGS, ZONED_FINDINGS
from sdr_core.modeling.maps import MapSummary
from sdr_core.reports.details import Details, Severity, Side, Zone
from sdr_core.reports.vocabulary import FINDINGS
from sdr_core.training.recipe import ScreenerRecipe

MIN_CASES = 30
"""No threshold for a denial, a zone or a severity rests on fewer cases."""
MIN_SIDE_CASES = 10
DETAIL_PRECISION = 0.8
BILATERAL_PRECISION = 0.6
ONE_SIDE_PRECISION = 0.55
"""Naming one side of a bilateral finding is incomplete, though not the opposite side."""
MIN_SIDE_GAP = 0.5


def calibrate_details(
    entry: FindingCalibration, cases: Sequence[tuple[MapSummary, Details]], recipe: ScreenerRecipe
) -> FindingCalibration:
    """`cases` are the films on which the finding was rightly reported, with what their manifest states of it."""
    finding = FINDINGS[entry.finding]
    logits = np.array([summary.logit for summary, details in cases if details.severity])
    is_mild = np.array([details.severity is Severity.MILD for _, details in cases if details.severity], bool)
    mild_below = find_lowest_threshold(-logits, [(is_mild, DETAIL_PRECISION)], MIN_CASES)
    # Most graded cases are mild, so precision alone would call the highest scores mild too.
    mild_below = mild_below and round(min(-mild_below, float(np.median(logits[is_mild]))), 3)
    entry = replace(entry, mild_below=mild_below if entry.finding in GRADED_FINDINGS else None, has_region=finding.core)
    if entry.finding not in SIDED_FINDINGS:
        return entry

    gaps = np.array([summary.side_gap for summary, details in cases if details.side])
    sides = np.array([str(details.side) for _, details in cases if details.side], str)
    is_same = sides == np.where(gaps > 0, Side.RIGHT, Side.LEFT)
    is_bilateral = sides == Side.BILATERAL
    opposite_rate = (1 - recipe.side_precision) / (2 if entry.finding == "pneumothorax" else 1)
    conditions = [(is_same | is_bilateral, 1 - opposite_rate), (is_same, ONE_SIDE_PRECISION)]
    one_side = find_lowest_threshold(np.abs(gaps), conditions, MIN_SIDE_CASES)
    both_sides = find_lowest_threshold(-np.abs(gaps), [(is_bilateral, BILATERAL_PRECISION)], MIN_SIDE_CASES)
    if both_sides is not None:
        # Past the gap that gets the most cases right, one side is the likelier answer.
        order = np.argsort(np.abs(gaps))
        best_index = (is_bilateral[order].cumsum() - is_same[order].cumsum()).argmax()
        both_sides = min(-both_sides, round(float(np.abs(gaps)[order][best_index]), 3))

    cases = cases if entry.finding in ZONED_FINDINGS else ()
    heights = np.array([summary.centre_y for summary, details in cases if details.zone])
    zones = np.array([str(details.zone) for _, details in cases if details.zone], str)
    lower = find_lowest_threshold(heights, [(zones == Zone.LOWER, DETAIL_PRECISION)], MIN_CASES)
    upper = find_lowest_threshold(-heights, [(zones == Zone.UPPER, DETAIL_PRECISION)], MIN_CASES)
    return replace(
        entry,
        one_side_above=one_side and max(one_side, both_sides or 0, MIN_SIDE_GAP),
        both_sides_below=both_sides,
        # Most findings are basal, so precision alone would put the upper ones there too.
        lower_zone_above=lower and round(max(lower, float(np.quantile(heights[zones == Zone.LOWER], 0.2))), 3),
        upper_zone_below=upper and -upper,
        has_region=finding.core or one_side is not None,
    )


def find_lowest_threshold(
    scores: np.ndarray, conditions: Sequence[tuple[np.ndarray, float]], min_count: int
) -> float | None:
    """The lowest score from which upwards there are `min_count` cases, and each `(is_right, precision)` holds.

    >>> find_lowest_threshold(np.arange(20.0), [(np.arange(20) >= 8, 0.8)], min_count=10)
    5.0
    """
    order, counts = np.argsort(-scores), np.arange(1, len(scores) + 1)
    is_valid = counts >= min_count
    for is_right, precision in conditions:
        is_valid &= is_right[order].cumsum() >= precision * counts
    return round(float(scores[order[is_valid][-1]]), 3) if is_valid.any() else None
