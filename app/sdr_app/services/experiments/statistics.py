"""Estimates with 95% percentile intervals from a bootstrap over studies. The first axis of every input is the study."""

from dataclasses import dataclass

import numpy as np
lazy import choix
lazy import krippendorff
lazy from scipy import special, stats

RESAMPLE_COUNT = 1000
_PRIOR_WINS = 1e-3
"""Added to each ordered pair of arms, so that the likelihood has a maximum when an arm never wins."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None
    high: float | None
    """Both bounds are `None` if fewer than 2 studies contribute."""


def estimate_ratios(numerators: np.ndarray, denominators: np.ndarray) -> list[Estimate | None]:
    """The ratio of sums for each column of two `[studies, columns]` arrays. `None` where the denominator is 0."""
    totals = _resample_totals(np.stack([numerators, denominators], axis=1))
    ratios = np.divide(totals[:, 0], totals[:, 1], out=np.full(totals[:, 0].shape, np.nan), where=totals[:, 1] > 0)
    return _summarize(ratios, np.count_nonzero(denominators, axis=0))


def estimate_win_rates(wins: np.ndarray) -> list[Estimate | None]:
    """Each arm's wins over its comparisons. `wins[s, a, b]` is the wins of arm `a` over arm `b` in study `s`.

    >>> [rate.value for rate in estimate_win_rates(np.array([[[0, 2], [0, 0]], [[0, 1], [1, 0]]]))]
    [0.75, 0.25]
    """
    return estimate_ratios(wins.sum(axis=2), wins.sum(axis=2) + wins.sum(axis=1))


def estimate_strengths(wins: np.ndarray) -> list[Estimate | None]:
    """Maximum-likelihood Bradley-Terry strengths that sum to 1. Arm `a` beats `b` with probability `a / (a + b)`."""
    study_counts = np.count_nonzero(wins.sum(axis=1) + wins.sum(axis=2), axis=0)
    if not study_counts.any():
        return [None] * wins.shape[1]
    totals = _resample_totals(wins) + _PRIOR_WINS * (1 - np.eye(wins.shape[1]))
    fitted = choix.ilsr_pairwise_dense(totals[0], max_iter=10_000, tol=1e-6)
    refitted = [
        choix.ilsr_pairwise_dense(total, initial_params=fitted, max_iter=10_000, tol=1e-3) for total in totals[1:]
    ]
    return _summarize(special.softmax([fitted, *refitted], axis=1), study_counts)


def compute_alpha(value_counts: np.ndarray) -> float | None:
    """Krippendorff's nominal alpha from `[units, values]` counts of ratings. `None` if the ratings do not vary."""
    if np.count_nonzero(value_counts.sum(axis=0)) < 2:
        return None
    return float(krippendorff.alpha(value_counts=value_counts, level_of_measurement="nominal"))


def _resample_totals(terms: np.ndarray) -> np.ndarray:
    """The sum over the studies, and then the sum over each resample. The seed is fixed, so results are repeatable."""
    total, study_count = terms.sum(axis=0, keepdims=True, dtype=float), len(terms)
    if study_count < 2 or not terms.any():
        return total
    flat = terms.reshape(study_count, -1).astype(float)
    result = stats.bootstrap(
        (np.arange(study_count),),
        lambda indices: np.bincount(indices, minlength=study_count) @ flat,
        n_resamples=RESAMPLE_COUNT,
        vectorized=False,
        method="percentile",
        rng=0,
    )
    return np.concatenate([total, result.bootstrap_distribution.T.reshape(RESAMPLE_COUNT, *terms.shape[1:])])


def _summarize(values: np.ndarray, study_counts: np.ndarray) -> list[Estimate | None]:
    estimates: list[Estimate | None] = []
    for column, study_count in zip(values.T, study_counts, strict=True):
        bounds = np.nanquantile(column[1:], [0.025, 0.975]).tolist() if study_count > 1 else [None, None]
        estimates.append(Estimate(float(column[0]), *bounds) if study_count else None)
    return estimates
