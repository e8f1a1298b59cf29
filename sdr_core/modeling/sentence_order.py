"""The order in which a trained writer puts its sentences."""

from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.report import Report


def sort_findings_first(report: Report) -> Report:
    """Move the sentences that name a finding to the front, so that a draft shows its content early.

    >>> sort_findings_first(Report(("No pneumothorax.", "Cardiomegaly."))).findings
    ('Cardiomegaly.', 'No pneumothorax.')
    """
    findings, impression = (
        tuple(sorted(section, key=lambda text: not list_named_findings([text])))
        for section in (report.findings, report.impression)
    )
    return Report(findings, impression)
