"""Fits the screener's thresholds to films that the network did not train on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from sdr_core.datasets.manifest import ManifestStudy
from sdr_core.modeling.calibration import Calibration, FindingCalibration
from sdr_core.modeling.maps import MapSummary
from sdr_core.reports.claims import ACUTE_FINDINGS, GENERAL_DENIALS, MAJOR_FINDINGS, sort_by_urgency
from sdr_core.reports.vocabulary import F1_FINDINGS, FINDINGS
from sdr_core.training.recipe import ScreenerRecipe
from sdr_core.training.screener.details import MIN_CASES, calibrate_details
from sdr_core.training.screener.reliability import fit_logistic

MIN_SENSITIVITY = 0.1
"""A finding is never reported if its threshold would find fewer of its cases."""


class Calibrator:
    def __init__(
        self,
        studies: Sequence[ManifestStudy],
        sources: np.ndarray,
        labels: np.ndarray,
        summaries: Sequence[Sequence[MapSummary]],
        recipe: ScreenerRecipe,
    ) -> None:
        """`labels` and `summaries` are [study][output]. A label that is neither 0 nor 1 is unknown."""
        self._studies, self._sources, self._summaries, self._recipe = studies, sources, summaries, recipe
        logits = np.array([[summary.logit for summary in row] for row in summaries])
        self._logits = dict(zip(recipe.findings, logits.T, strict=False))
        self._positive = dict(zip(recipe.findings, labels.T == 1, strict=False))
        self._negative = dict(zip(recipe.findings, labels.T == 0, strict=False))
        views = np.array([study.view for study in studies])
        self._groups = [sources >= 0, *(sources == source for source in np.unique(sources))]
        self._groups += [views == view for view in ("PA", "AP")]
        self._miss_scales = [recipe.first_miss_scale if index == 1 else 1 for index in range(len(self._groups))]

    def calibrate(self) -> Calibration:
        probability = self._choose_report_probability()
        entries = [self._calibrate_finding(name, probability) for name in sort_by_urgency(self._recipe.findings)]
        limits = {entry.finding: entry.rule_out_below for entry in entries if entry.rule_out_below is not None}
        claims = {name: self._calibrate_claim(covered, limits) for name, covered in GENERAL_DENIALS.items()}
        return Calibration(tuple(entries), {name: claim for name, claim in claims.items() if claim})

    def _calibrate_finding(self, finding: str, probability: float) -> FindingCalibration:
        recipe, logits, positive = self._recipe, self._logits[finding], self._positive[finding]
        is_core = FINDINGS[finding].core
        entry = FindingCalibration(finding, recipe.findings.index(finding), logit_scale=recipe.logit_scale)
        if is_core or finding in ACUTE_FINDINGS:
            entry = replace(entry, rule_out_below=self._find_miss_threshold(finding, recipe.miss_rate))
        if finding in recipe.unreported:
            return entry
        if FINDINGS[finding].critical:
            threshold = self._find_false_report_threshold(finding)
        elif finding in F1_FINDINGS:
            threshold = self._find_probability_threshold(finding, probability, is_pooled=False)
        else:
            precision = recipe.core_precision if is_core else recipe.other_precision
            threshold = self._find_probability_threshold(finding, precision)
        if threshold is None or np.mean(logits[positive] >= threshold) < MIN_SENSITIVITY:
            return entry
        if finding in MAJOR_FINDINGS and not FINDINGS[finding].critical:
            threshold = min(threshold, round(float(np.quantile(logits[positive], 1 - recipe.sensitivity)), 3))
        is_reported = (logits >= threshold) & (positive | self._negative[finding])
        entry = replace(
            entry,
            report_above=threshold,
            hedge_below=self._find_probability_threshold(finding, recipe.hedge_probability) if is_core else None,
            rule_out_below=entry.rule_out_below and min(entry.rule_out_below, threshold),
            positives=int(positive.sum()),
            reported=int(is_reported.sum()),
            hits=int((is_reported & positive).sum()),
        )
        rows = np.flatnonzero(is_reported & positive).tolist()
        cases = [(self._summaries[row][entry.output], self._studies[row].details.get(finding)) for row in rows]
        return calibrate_details(entry, [(summary, details) for summary, details in cases if details], recipe)

    def _find_probability_threshold(self, finding: str, probability: float, is_pooled: bool = True) -> float | None:
        """The logit at which a logistic fit gives `probability`: over all manifests, or the first if it has enough."""
        is_known = self._positive[finding] | self._negative[finding]
        if not is_pooled and (self._positive[finding] & (self._sources == 0)).sum() >= MIN_CASES:
            is_known = is_known & (self._sources == 0)
        fit = fit_logistic(self._logits[finding][is_known], self._positive[finding][is_known])
        return fit and round((logit(probability) - fit[1]) / fit[0], 3)

    def _choose_report_probability(self) -> float:
        """One probability for all of `F1_FINDINGS`: the best F1 on the first manifest at the recipe's specificity."""
        names, is_first = [name for name in F1_FINDINGS if name in self._logits], self._sources == 0
        if not names:
            return self._recipe.core_precision
        logits = np.array([self._logits[name][is_first] for name in names])
        truth = np.array([self._positive[name][is_first] for name in names])

        def score_probability(probability: float) -> tuple[float, float]:
            thresholds = [self._find_probability_threshold(name, probability, is_pooled=False) for name in names]
            margins = logits - np.array([np.inf if t is None else t for t in thresholds])[:, None]
            named, is_clear = expit(margins / self._recipe.logit_scale), ~truth.any(0)
            specificity = (margins[:, is_clear] < 0).all(0).mean() if is_clear.any() else 1
            f1 = 2 * named[truth].sum() / (named.sum() + truth.sum() + 1e-9)
            return min(specificity, self._recipe.specificity), f1

        return float(max(np.linspace(0.1, 0.6, 26), key=score_probability))

    def _find_false_report_threshold(self, finding: str) -> float | None:
        """The lowest logit that keeps every manifest's films without the finding within `false_report_rate`."""
        if self._positive[finding].sum() < MIN_CASES:
            return None
        negatives = [self._negative[finding] & (self._sources == source) for source in np.unique(self._sources)]
        quantile = 1 - self._recipe.false_report_rate
        thresholds = [np.quantile(self._logits[finding][rows], quantile) for rows in negatives if rows.any()]
        return round(float(max(thresholds)), 3)

    def _find_miss_threshold(self, finding: str, miss_rate: float) -> float | None:
        """The highest logit below which at most `miss_rate` of the positives fall, in every group with enough."""
        logits, groups = self._logits[finding], self._list_groups(self._positive[finding])
        thresholds = [np.quantile(logits[rows], scale * miss_rate, method="lower") for rows, scale in groups]
        return float(np.floor(1000 * min(thresholds)) / 1000) if thresholds else None

    def _calibrate_claim(self, covered: frozenset[str], rule_out_limits: dict[str, float]) -> dict[str, float]:
        """The loosest limits under which the claim keeps `claim_miss_rate`, as a whole and for each finding."""
        if not covered.issubset(rule_out_limits):
            return {}
        recipe, names = self._recipe, sorted(covered)
        has_any = np.any([self._positive[name] for name in names], axis=0)
        for miss_rate in np.arange(0.5, recipe.miss_rate, -0.01):
            limits = {name: self._find_miss_threshold(name, miss_rate) or 0 for name in names}
            is_granted = np.all([self._logits[name] < limits[name] for name in names], axis=0)
            rates = [is_granted[rows].mean() / scale for rows, scale in self._list_groups(has_any)]
            for name in names:
                is_denied = is_granted | (self._logits[name] < rule_out_limits[name])
                rates += [is_denied[rows].mean() / scale for rows, scale in self._list_groups(self._positive[name])]
            if max(rates) <= recipe.claim_miss_rate:
                return limits
        return {}

    def _list_groups(self, is_positive: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
        """The positives of all films, each manifest and each view that has `MIN_CASES`, with its miss rate's scale."""
        groups = zip(self._groups, self._miss_scales, strict=True)
        return ((rows, scale) for group, scale in groups if (rows := group & is_positive).sum() >= MIN_CASES)
