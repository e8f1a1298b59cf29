"""The cue: the findings that one draft must report and may deny, sampled from the screener's prediction."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from sdr_core.reports.claims import GENERAL_DENIALS
from sdr_core.reports.details import Severity, Side, Zone

ZONED_FINDINGS = ("consolidation", "opacity", "atelectasis", "mass", "nodule")
SIDED_FINDINGS = (*ZONED_FINDINGS, "pneumothorax", "effusion", "elevated_diaphragm")
GRADED_FINDINGS = ("cardiomegaly", "effusion")
"""The findings that a cue may give a zone, a side and a severity. The writer learns no others."""

_DENIED_BY_NAME = ("cardiomegaly", "consolidation", "edema", "effusion", "pneumothorax", "fracture")
_RELATED_DENIALS = {
    **{finding: {"opacity"} for finding in GENERAL_DENIALS["lung disease"]},
    "opacity": {"consolidation", "pneumonia"},
    "consolidation": {"opacity", "pneumonia"},
    "pneumonia": {"opacity", "consolidation"},
    "edema": {"opacity", "congestion"},
    "mass": {"opacity", "nodule"},
    "nodule": {"opacity", "mass"},
    "blunting": {"effusion"},
}
"""For a reported finding, the others whose denial would read as a contradiction."""


@dataclass(frozen=True)
class Region:
    finding: str
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, in fractions of the displayed film."""


@dataclass(frozen=True)
class CuedFinding:
    finding: str
    side: Side | None = None
    zone: Zone | None = None
    severity: Severity | None = None
    hedged: bool = False
    regions: tuple[Region, ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        words = ("possible" if self.hedged else None, self.severity, self.side, self.zone, self.finding)
        return " ".join(filter(None, words))


@dataclass(frozen=True)
class Cue:
    findings: tuple[CuedFinding, ...] = ()
    ruled_out: tuple[str, ...] = ()

    @classmethod
    def build(cls, findings: Iterable[CuedFinding], ruled_out: Collection[str]) -> Cue:
        """A cue that rules out nothing which conflicts with `findings`."""
        findings = _merge_airspace_details(findings)
        excluded = {name for cued in findings for name in (cued.finding, *_RELATED_DENIALS.get(cued.finding, ()))}
        return cls(findings, tuple(name for name in ruled_out if name not in excluded))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(cued.finding for cued in self.findings)

    @property
    def denials(self) -> tuple[str, ...]:
        """A short form of `ruled_out`. A small writer follows it better than it compares long lists.

        >>> Cue(ruled_out=("effusion", "atelectasis")).denials
        ('effusion',)
        """
        general = [name for name, covered in GENERAL_DENIALS.items() if covered.issubset(self.ruled_out)]
        return (*(name for name in _DENIED_BY_NAME if name in self.ruled_out), *general)

    def restrict_to_denials(self) -> Cue:
        """The cue as a writer that is shown only `denials` knows it."""
        known = {finding for name in self.denials for finding in GENERAL_DENIALS.get(name, [name])}
        return replace(self, ruled_out=tuple(name for name in self.ruled_out if name in known))


@dataclass(frozen=True)
class ObservedFrequency:
    """Of `film_count` unseen films with a similar score, `positive_count` had the finding."""

    positive_count: int
    film_count: int
    population: str


@dataclass(frozen=True)
class FindingPrediction:
    cued: CuedFinding
    """The finding as a cue holds it, before hedging."""
    margin: float
    """`(logit - threshold) / logit_scale`. A cue includes the finding with probability `sigmoid(margin)`."""
    hedge_margin: float = np.inf
    """The same for the threshold of certainty. A cue hedges with probability `sigmoid(-hedge_margin)`."""
    probability: float | None = None
    """Calibrated on the population of `frequency`. Both are `None` if the calibration has no such fit."""
    frequency: ObservedFrequency | None = None
    is_localized: bool = False
    """Whether the regions of this finding were measured against enough radiologists' boxes to be displayed."""


@dataclass(frozen=True)
class Screening:
    """The screener's result for one film."""

    predictions: tuple[FindingPrediction, ...] = ()
    ruled_out: tuple[str, ...] = ()

    @property
    def reported(self) -> frozenset[str]:
        return frozenset(prediction.cued.finding for prediction in self.predictions if prediction.margin > 0)

    def sample_cue(self, seed: int, draft_index: int) -> Cue:
        """Cues differ only in findings whose logit is near a threshold. `ruled_out` is not sampled."""
        generator = np.random.default_rng([seed, draft_index])
        report_noise, hedge_noise = generator.logistic(size=(2, len(self.predictions)))
        findings = [
            replace(prediction.cued, hedged=bool(prediction.hedge_margin < hedge_noise[index]))
            for index, prediction in enumerate(self.predictions)
            if prediction.margin > report_noise[index] and prediction.cued.finding not in self.ruled_out
        ]
        return Cue.build(findings, self.ruled_out)


def _merge_airspace_details(findings: Iterable[CuedFinding]) -> tuple[CuedFinding, ...]:
    """A consolidation is an opacity, so the two share one location, and the opacity is at least as certain."""
    by_name = {cued.finding: cued for cued in findings}
    if (consolidation := by_name.get("consolidation")) and (opacity := by_name.get("opacity")):
        located = consolidation if consolidation.side else opacity
        by_name["consolidation"] = replace(consolidation, side=located.side, zone=located.zone)
        by_name["opacity"] = replace(
            opacity, side=located.side, zone=located.zone, hedged=opacity.hedged and consolidation.hedged
        )
    return tuple(by_name.values())


def format_list(items: Iterable[object]) -> str:
    """
    >>> format_list([CuedFinding("effusion", Side.LEFT, hedged=True), CuedFinding("cardiomegaly")]), format_list([])
    ('possible left effusion, cardiomegaly', 'none')
    """
    return ", ".join(map(str, items)) or "none"
