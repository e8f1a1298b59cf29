import pytest

from sdr_core import report_distance
from sdr_core.reports.report import Section
from sdr_core.settings import Cost
from sdr_core.training.comparison import compare_reports

DRAFT = "Findings: No pneumothorax. The heart is enlarged. No pneumothorax.\nImpression: Cardiomegaly."
REFERENCE = "Findings: Cardiomegaly. Small left effusion. There is no pneumothorax.\nImpression: Left effusion."


@pytest.mark.parametrize("cost", Cost)
@pytest.mark.parametrize("draft", [DRAFT, "Findings: Clear lungs.", ""])
def test_the_distances_equal_report_distance(draft, cost):
    comparison = compare_reports(draft, REFERENCE, cost)
    assert comparison.chamfer == pytest.approx(report_distance(draft, REFERENCE, "chamfer", cost), abs=1e-6)
    assert comparison.hausdorff == pytest.approx(report_distance(draft, REFERENCE, "hausdorff", cost), abs=1e-6)


def test_the_nearest_matches_give_the_distance_and_the_reward():
    comparison = compare_reports(DRAFT, REFERENCE, Cost.COSINE)
    findings = comparison.sections[Section.FINDINGS]
    assert (findings.costs.shape, findings.row_matches, findings.column_matches[::2]) == ((2, 3), (2, 0), (1, 0))
    assert findings.chamfer == pytest.approx((findings.forward + findings.backward) / 2)
    assert comparison.rewards["chamfer"] == pytest.approx(1 - comparison.chamfer, abs=2e-3)


def test_shuffling_changes_only_the_exact_match_reward():
    shuffled = "Findings: There is no pneumothorax. Cardiomegaly. Small left effusion.\nImpression: Left effusion."
    assert compare_reports(shuffled, REFERENCE).rewards == {"exact": 0, "chamfer": 1, "hausdorff": 1, "clinical": 1}
