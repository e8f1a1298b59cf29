"""Cues for training: what a study is known to have, in the form in which a calibrated screener would give it.

They do not depend on the screener's weights, so a writer works with any screener of the same recipe.
"""

import random
from collections.abc import Collection, Mapping

from sdr_core.datasets.manifest import ManifestStudy
from sdr_core.modeling.cue import GRADED_FINDINGS, SIDED_FINDINGS, ZONED_FINDINGS, Cue, CuedFinding
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.claims import sort_by_urgency
from sdr_core.reports.details import Details, Severity, Side, Zone
from sdr_core.reports.vocabulary import FINDINGS

DETAIL_PROBABILITY = 0.8
HEDGE_PROBABILITY = 0.35
RULE_OUT_RATES = {
    "cardiomegaly": (0.8, 0.55), "effusion": (0.88, 0.5), "pneumothorax": (0.8, 0.5), "edema": (0.9, 0.45),
    "congestion": (0.88, 0.4), "consolidation": (0.8, 0.25), "pneumonia": (0.75, 0.25), "opacity": (0.7, 0.2),
    "atelectasis": (0.72, 0.25), "mass": (0.75, 0.35), "nodule": (0.6, 0.25), "fracture": (0.4, 0.2),
}  # fmt: skip
"""About how often serving rules out a finding that a film lacks: without, and with, another core finding."""
SHARED_SAMPLE_PROBABILITY = 0.88
"""How often a finding uses the film's shared uniform sample, which correlates rule-outs as they are in serving."""


def sample_cue(findings: Collection[str], details: Mapping[str, Details], generator: random.Random) -> Cue:
    """Reports `findings` with some of their `details`, and rules out some of the others."""
    cued = [_sample_finding(name, details.get(name, Details()), generator) for name in sort_by_urgency(findings)]
    is_abnormal, shared_sample = any(FINDINGS[name].core for name in findings), generator.random()
    samples = {
        name: shared_sample if generator.random() < SHARED_SAMPLE_PROBABILITY else generator.random()
        for name in RULE_OUT_RATES
    }
    ruled_out = [name for name, rates in RULE_OUT_RATES.items() if samples[name] < rates[is_abnormal]]
    return Cue.build(cued, ruled_out).restrict_to_denials()


def sample_reference_cue(study: ManifestStudy, reportable: frozenset[str], generator: random.Random) -> Cue:
    """A cue of what the study's own report names. It rules out none of that, reportable or not."""
    named = list_named_findings(study.report.texts)
    cue = sample_cue(named & reportable, study.details, generator)
    return Cue.build(cue.findings, [name for name in cue.ruled_out if name not in named]).restrict_to_denials()


def sample_details(findings: Collection[str], generator: random.Random) -> dict[str, Details]:
    """Details for findings whose manifest states none. On one film, most are on the same side."""
    sides = [Side.LEFT, Side.RIGHT, Side.LEFT, Side.RIGHT, Side.BILATERAL]
    side, zone = generator.choice(sides), generator.choice([Zone.LOWER, Zone.LOWER, Zone.LOWER, Zone.UPPER, None])
    return {
        finding: Details(
            side=side if generator.random() < 0.7 else generator.choice(sides),
            zone=zone,
            severity=generator.choice([Severity.MILD, None, None]),
        )
        for finding in sorted(findings)
    }


def _sample_finding(finding: str, details: Details, generator: random.Random) -> CuedFinding:
    def sample_detail[Detail](value: Detail | None, is_supported: bool) -> Detail | None:
        return value if is_supported and generator.random() < DETAIL_PROBABILITY else None

    return CuedFinding(
        finding,
        sample_detail(details.side, finding in SIDED_FINDINGS),
        sample_detail(details.zone, finding in ZONED_FINDINGS and details.zone is not Zone.MIDDLE),
        sample_detail(details.severity, finding in GRADED_FINDINGS and details.severity is Severity.MILD),
        hedged=FINDINGS[finding].core and generator.random() < HEDGE_PROBABILITY,
    )
