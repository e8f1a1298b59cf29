"""Every intermediate value of the set distances and the rewards between two reports."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from sdr_core.reports.parser import parse_report
from sdr_core.reports.report import Section
from sdr_core.scoring.distances import compute_set_distances, compute_text_costs
from sdr_core.scoring.encoder import get_float32_encoder
from sdr_core.settings import Cost, Metric, parse_enum
from sdr_core.training.rewards import REWARDS


@dataclass(frozen=True, eq=False)
class SectionComparison:
    rows: list[str]
    columns: list[str]
    costs: np.ndarray
    """`[rows, columns]`."""
    chamfer: float
    hausdorff: float
    row_matches: tuple[int, ...] = ()
    """For each row, the index of its nearest column. Empty if either side is empty, like `column_matches`."""
    column_matches: tuple[int, ...] = ()
    forward: float | None = None
    """The mean cost of `row_matches`. `chamfer` is the mean of `forward` and `backward`."""
    backward: float | None = None


@dataclass(frozen=True)
class ReportComparison:
    sections: dict[Section, SectionComparison]
    chamfer: float
    hausdorff: float
    rewards: dict[str, float]
    """Each reward has its own cost, and uses the 16-bit encoder, as in training."""


def compare_reports(draft: str, reference: str, cost: str = Cost.CLINICAL) -> ReportComparison:
    """`chamfer` and `hausdorff` of the result equal `report_distance(draft, reference, metric, cost)`."""
    reports, cost = (parse_report(draft), parse_report(reference)), parse_enum(Cost, cost)
    sections = {}
    for section in Section:
        rows, columns = (list(dict.fromkeys(report.get_section(section))) for report in reports)
        sections[section] = _compare_section(
            rows, columns, compute_text_costs(rows, columns, cost, get_float32_encoder())
        )
    rewards = {name: REWARDS[name]([draft], [reference])[0] for name in ("exact", "chamfer", "hausdorff", "clinical")}
    chamfer, hausdorff = fmean(s.chamfer for s in sections.values()), fmean(s.hausdorff for s in sections.values())
    return ReportComparison(sections, chamfer, hausdorff, rewards)


def _compare_section(rows: list[str], columns: list[str], costs: np.ndarray) -> SectionComparison:
    chamfer = compute_set_distances(costs, np.array([len(columns)]), Metric.CHAMFER).item()
    hausdorff = compute_set_distances(costs, np.array([len(columns)]), Metric.HAUSDORFF).item()
    if not costs.size:
        return SectionComparison(rows, columns, costs, chamfer, hausdorff)
    row_matches, column_matches = (tuple(costs.argmin(axis).tolist()) for axis in (1, 0))
    forward, backward = (costs.min(axis).mean().item() for axis in (1, 0))
    return SectionComparison(rows, columns, costs, chamfer, hausdorff, row_matches, column_matches, forward, backward)
