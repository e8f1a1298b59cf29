"""The cost matrix of two reports, and the distances and rewards that follow from it."""

from sdr_app.services.method import shuffle_sentences
from sdr_app.ui.components import render_template
from sdr_core.errors import InputError
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.parser import parse_report
from sdr_core.settings import Cost
lazy from sdr_core.training import rewards
lazy from sdr_core.training.comparison import compare_reports

MAX_SENTENCES = 40
"""In each report. A larger matrix cannot be read."""


def render_comparison(draft: str, reference: str, cost: Cost, unshuffled: str | None = None) -> str:
    """`unshuffled` is `draft` as it was before a shuffle, whose results are shown beside those of `draft`."""
    reports = parse_report(draft), parse_report(reference)
    if (count := max(len(report.texts) for report in reports)) > MAX_SENTENCES:
        raise InputError(f"Each report must have at most {MAX_SENTENCES} sentences, got {count}.")
    by_cost = {name: compare_reports(draft, reference, name) for name in Cost}
    pairs = [(reference, reference), (shuffle_sentences(reference), reference)]
    if unshuffled is not None:
        pairs = [(unshuffled, reference), (draft, reference)]
    return render_template(
        "matrix/content.html",
        cost=cost,
        by_cost=by_cost,
        findings=[sorted(list_named_findings(report.texts)) for report in reports],
        findings_distance=rewards.compute_findings_distance(*reports),
        findings_weight=rewards.FINDINGS_WEIGHT,
        is_shuffled=unshuffled is not None,
        order_comparisons=[compare_reports(*pair, cost) for pair in pairs],
    )
