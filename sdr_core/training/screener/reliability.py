"""What the page shows beside a reported finding: its probability, observed frequency and region accuracy on val."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from sdr_core.datasets.manifest import ManifestStudy, Split
from sdr_core.modeling.calibration import Calibration, FindingCalibration
from sdr_core.modeling.maps import find_boxes, summarize_maps
from sdr_core.training.screener.details import MIN_CASES

MAX_BINS_PER_SIDE = 3


def add_reliability(
    calibration: Calibration, studies: Sequence[ManifestStudy], labels: np.ndarray, maps: np.ndarray, population: str
) -> Calibration:
    """`labels` is (studies, outputs), and `maps` (studies, outputs, height, width).

    Uses only val studies with a known label: the final network trains on the first manifest's train split.
    """
    is_val, entries = np.array([study.split is Split.VAL for study in studies]), []
    for entry in calibration.findings:
        rows = np.flatnonzero(is_val & np.isin(labels[:, entry.output], (0, 1))).tolist()
        is_positive = labels[rows, entry.output] == 1
        entries.append(_measure_finding(entry, [studies[row] for row in rows], is_positive, maps[rows, entry.output]))
    return replace(calibration, findings=tuple(entries), population=population)


def fit_logistic(logits: np.ndarray, is_positive: np.ndarray) -> tuple[float, float] | None:
    """The log-odds' (slope, intercept). `None` without both classes, or if the slope is not positive."""
    if is_positive.all() or not is_positive.any():
        return None
    fit = LogisticRegression(alpha=0.01).fit(logits[:, None], is_positive)
    return (fit.coef_.item(), fit.intercept_.item()) if fit.coef_.item() > 0 else None


def _measure_finding(
    entry: FindingCalibration, studies: Sequence[ManifestStudy], is_positive: np.ndarray, maps: np.ndarray
) -> FindingCalibration:
    if entry.report_above is None or not studies:
        return entry
    summaries = summarize_maps(maps)
    logits = np.array([summary.logit for summary in summaries])
    is_reported, hits = logits >= entry.report_above, []
    for row in np.flatnonzero(is_reported & is_positive & entry.has_region).tolist():
        if boxes := [box for box in studies[row].boxes if box.finding == entry.finding]:
            left, top, right, bottom = find_boxes(maps[row], entry.describe(summaries[row]).side)[0]
            hits.append(any(box.contains((left + right) / 2, (top + bottom) / 2) for box in boxes))
    # The threshold is always an edge, so that a reported film is compared only with other reported films.
    edges = [min(logits.min(), entry.report_above) - 1, *_find_quantile_edges(logits[~is_reported])]
    edges += [entry.report_above, *_find_quantile_edges(logits[is_reported])]
    bin_indices = np.digitize(logits, edges) - 1
    fit = fit_logistic(logits, is_positive)
    return replace(
        entry,
        probability_fit=fit and (round(fit[0], 4), round(fit[1], 4)),
        score_bins=tuple(
            (round(float(edge), 3), int(is_positive[in_bin].sum()), int(in_bin.sum()))
            for index, edge in enumerate(edges)
            if (in_bin := bin_indices == index).any()
        ),
        region_cases=len(hits),
        region_hits=sum(hits),
    )


def _find_quantile_edges(logits: np.ndarray) -> list[float]:
    """The inner edges of up to `MAX_BINS_PER_SIDE` bins of equal size, each with about `MIN_CASES` films or more."""
    bin_count = min(MAX_BINS_PER_SIDE, len(logits) // MIN_CASES)
    return [round(float(np.quantile(logits, index / bin_count)), 3) for index in range(1, bin_count)]
