"""The thresholds that turn the screener's maps into three outcomes for each finding, with its details and region."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from sdr_core.modeling.cue import CuedFinding, FindingPrediction, ObservedFrequency, Region, Screening
from sdr_core.modeling.maps import MapSummary, find_boxes, summarize_maps
from sdr_core.modeling.serialization import read_json, use_stored_keys, write_json
from sdr_core.reports.details import Severity, Side, Zone

MIN_REGION_CASES = 30


@use_stored_keys
@dataclass(frozen=True)
class FindingCalibration:
    """The thresholds of one finding. With `None`, that statement is never made."""

    finding: str
    output: int
    report_above: float | None = None
    hedge_below: float | None = None
    rule_out_below: float | None = None
    logit_scale: float = 0.15
    """The logit distance from a threshold over which drafts disagree."""
    one_side_above: float | None = None
    """On the absolute `MapSummary.side_gap`."""
    both_sides_below: float | None = None
    upper_zone_below: float | None = None
    """On `MapSummary.centre_y`."""
    lower_zone_above: float | None = None
    mild_below: float | None = None
    has_region: bool = False
    positives: int = 0
    """On the calibration films: how many have the finding, how many get it reported, and how many are both."""
    reported: int = 0
    hits: int = 0
    probability_fit: tuple[float, float] | None = None
    """(slope, intercept): the probability of the finding is `sigmoid(slope * logit + intercept)`."""
    score_bins: tuple[tuple[float, int, int], ...] = ()
    """(lowest logit, positive count, film count) on unseen films, ascending. The first bin has no lower bound."""
    region_cases: int = 0
    """The reported positives with a radiologist's box, and those whose region has its centre in such a box."""
    region_hits: int = 0

    def predict(self, score_map: np.ndarray, summary: MapSummary, population: str) -> FindingPrediction:
        """Requires `report_above`."""
        assert self.report_above is not None
        logit, cued = summary.logit, self.describe(summary)
        boxes = find_boxes(score_map, cued.side) if self.has_region else ()
        fit = self.probability_fit
        bins = [*self.score_bins[:1], *(score_bin for score_bin in self.score_bins if score_bin[0] <= logit)]
        return FindingPrediction(
            replace(cued, regions=tuple(Region(self.finding, box) for box in boxes)),
            margin=(logit - self.report_above) / self.logit_scale,
            hedge_margin=np.inf if self.hedge_below is None else (logit - self.hedge_below) / self.logit_scale,
            probability=float(expit(fit[0] * logit + fit[1])) if fit else None,
            frequency=ObservedFrequency(*bins[-1][1:], population) if bins else None,
            is_localized=self.has_region and self.region_cases >= MIN_REGION_CASES,
        )

    def describe(self, summary: MapSummary) -> CuedFinding:
        """The details that a map with this summary supports."""
        side = zone = None
        if _is_above(abs(summary.side_gap), self.one_side_above):
            side = Side.RIGHT if summary.side_gap > 0 else Side.LEFT
        elif _is_below(abs(summary.side_gap), self.both_sides_below):
            side = Side.BILATERAL
        if _is_above(summary.centre_y, self.lower_zone_above):
            zone = Zone.LOWER
        elif _is_below(summary.centre_y, self.upper_zone_below):
            zone = Zone.UPPER
        return CuedFinding(
            self.finding, side, zone, Severity.MILD if _is_below(summary.logit, self.mild_below) else None
        )


@use_stored_keys
@dataclass(frozen=True)
class Calibration:
    findings: tuple[FindingCalibration, ...]
    """In the order of a cue."""
    claims: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each general denial, a logit for each finding that it covers. Below all of them, all are ruled out."""
    population: str = "the calibration films"
    """The name of the unseen films behind `probability_fit` and `score_bins`."""

    def interpret_maps(self, maps: np.ndarray) -> Screening:
        """`maps` is (outputs, height, width), for one film."""
        summaries = summarize_maps(maps)
        predictions = [
            entry.predict(maps[entry.output], summaries[entry.output], self.population)
            for entry in self.findings
            if entry.report_above is not None
        ]
        logits = {entry.finding: summaries[entry.output].logit for entry in self.findings}
        return Screening(tuple(predictions), self.list_ruled_out(logits))

    def list_ruled_out(self, logits: Mapping[str, float]) -> tuple[str, ...]:
        claims = [claim for claim in self.claims.values() if all(logits[name] < limit for name, limit in claim.items())]
        return tuple(
            entry.finding
            for entry in self.findings
            if _is_below(logits[entry.finding], entry.rule_out_below) or any(entry.finding in c for c in claims)
        )


def read_calibration(path: Path) -> Calibration:
    return read_json(Calibration, path)


def write_calibration(calibration: Calibration, path: Path) -> None:
    write_json(calibration, path)


def convert_format_1(entries: Sequence[Mapping[str, Any]]) -> Calibration:
    """A screener of checkpoint format 1 rules nothing out, and its cues are in alphabetical order."""
    return Calibration(
        tuple(
            FindingCalibration(
                entry["finding"],
                entry["output"],
                report_above=entry["threshold"],
                logit_scale=entry["doubt"],
                one_side_above=entry.get("one_side"),
            )
            for entry in sorted(entries, key=lambda entry: entry["finding"])
        )
    )


def _is_above(value: float, threshold: float | None) -> bool:
    return threshold is not None and value >= threshold


def _is_below(value: float, threshold: float | None) -> bool:
    return threshold is not None and value < threshold
