"""Clinical metrics of a selected draft: its denials, sides and regions against the study's labels."""

from collections.abc import Collection

from sdr_core.datasets.labels import list_details, merge_details
from sdr_core.datasets.manifest import ManifestStudy
from sdr_core.evaluation.metrics.bootstrap import RatioTerms
from sdr_core.evaluation.outcomes import Outcome
from sdr_core.reports.claims import ACUTE_FINDINGS, MAJOR_FINDINGS, is_all_clear, list_denied_findings
from sdr_core.reports.details import Side

_USUALLY_SIDED = ("opacity", "consolidation", "effusion")


def measure_draft(outcome: Outcome, study: ManifestStudy) -> RatioTerms:
    """The metrics of a whole draft. Sides and regions are pooled over all findings."""
    assert outcome.report is not None
    texts, is_normal = outcome.report.texts, study.is_normal
    is_abnormal = not study.true_findings.isdisjoint((*ACUTE_FINDINGS, *MAJOR_FINDINGS))
    return {
        **measure_findings(outcome, study, outcome.named),
        "false_denial": measure_findings(outcome, study, MAJOR_FINDINGS)["false_denial"],
        "sided": measure_findings(outcome, study, _USUALLY_SIDED)["sided"],
        "false_all_clear": (is_abnormal and any(map(is_all_clear, texts)), is_abnormal),
        "normal_all_clear": (is_normal and any(map(is_all_clear, texts)), is_normal),
        "normal_pleura_denied": (is_normal and list_denied_findings(texts) >= {"effusion", "pneumothorax"}, is_normal),
        "normal_none_reported": (is_normal and outcome.named.isdisjoint(MAJOR_FINDINGS), is_normal),
    }


def measure_findings(outcome: Outcome, study: ManifestStudy, findings: Collection[str]) -> RatioTerms:
    """The metrics that are defined for each finding, pooled over `findings`."""
    assert outcome.report is not None
    present, named = study.true_findings.intersection(findings), outcome.named.intersection(findings)
    stated, actual = merge_details(list_details((), "", outcome.report.texts)), study.details
    sides = [{stated[name].side, actual[name].side} for name in named if name in actual]
    sides = [pair for pair in sides if None not in pair]
    # A finding's first region is its strongest.
    regions = {region.finding: region.box for region in reversed(outcome.regions) if region.finding in named}
    hits = [
        any(box.contains((left + right) / 2, (top + bottom) / 2) for box in boxes)
        for name, (left, top, right, bottom) in regions.items()
        if (boxes := [box for box in study.boxes if box.finding == name])
    ]
    return {
        "false_denial": (len(present & list_denied_findings(outcome.report.texts)), len(present)),
        "sided": (sum(stated[name].side is not None for name in named), len(named)),
        "side_right": (sum(len(pair) == 1 for pair in sides), len(sides)),
        "side_opposite": (sides.count({Side.LEFT, Side.RIGHT}), len(sides)),
        "region_hit": (sum(hits), len(hits)),
    }
