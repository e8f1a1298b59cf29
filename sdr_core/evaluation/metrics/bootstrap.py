"""Confidence intervals for ratios of sums, by resampling studies."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

RESAMPLE_COUNT = 2000
CONFIDENCE_LEVEL = 0.95

type RatioTerms = dict[str, tuple[float, float]]
"""For each metric, what one study adds to its numerator and to its denominator."""
type RatioArrays = Mapping[str, np.ndarray]
"""For each metric, the terms of all studies, of shape (studies, 2)."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


class Bootstrap:
    """Resamples the studies that `mask` selects. Every metric uses the same resamples, so differences are paired."""

    def __init__(self, mask: np.ndarray) -> None:
        self._mask, count = mask, int(mask.sum())
        self._weights = np.ones((1 + RESAMPLE_COUNT, count))
        if count:
            self._weights[1:] = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLE_COUNT)

    def estimate_ratio(self, terms: np.ndarray, baseline: np.ndarray | None = None) -> Estimate | None:
        """The ratio of `terms`, minus that of `baseline` if given. `None` if a denominator is 0."""
        ratios = self._compute_ratios(terms) - (0 if baseline is None else self._compute_ratios(baseline))
        if np.isnan(ratios[0]):
            return None
        low, high = np.nanquantile(ratios[1:], [(1 - CONFIDENCE_LEVEL) / 2, (1 + CONFIDENCE_LEVEL) / 2])
        return Estimate(*(round(float(value), 4) for value in (ratios[0], low, high)))

    def estimate_metrics(self, arrays: RatioArrays, baseline: RatioArrays | None = None) -> dict[str, Estimate]:
        """`estimate_ratio` for each metric that has a value, on both sides if there is a `baseline`."""
        names = [name for name in arrays if baseline is None or name in baseline]
        estimates = {name: self.estimate_ratio(arrays[name], baseline[name] if baseline else None) for name in names}
        return {name: estimate for name, estimate in estimates.items() if estimate}

    def _compute_ratios(self, terms: np.ndarray) -> np.ndarray:
        """Index 0 is the original sample, and the rest are the resamples."""
        numerators, denominators = (self._weights @ terms[self._mask]).T
        return np.divide(numerators, denominators, out=np.full(len(numerators), np.nan), where=denominators > 0)
