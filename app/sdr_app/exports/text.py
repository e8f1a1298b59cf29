"""A report as plain text, to paste into another system."""

from sdr_app.exports.provenance import get_caveats
from sdr_app.store.reviews import ReportContext
from sdr_app.store.runs import StoredRun
from sdr_app.store.studies import StoredStudy


def format_report_text(
    study: StoredStudy, run: StoredRun | None, findings: str, impression: str, context: ReportContext, is_reviewed: bool
) -> str:
    """The sections under their titles, and then the caveats. `is_reviewed` is false for text that is not saved."""
    sections = context.sections | {"Findings": findings.strip(), "Impression": impression.strip()}
    caveats = [*([] if is_reviewed else ["Unreviewed draft from a research model."]), *get_caveats(study, run)]
    return "\n\n".join([*(f"{title.upper()}:\n{text}" for title, text in sections.items()), " ".join(caveats)]).rstrip()
