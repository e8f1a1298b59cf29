"""What the editor shows beside the text: alerts, marks, the checklist, and the changes from the draft."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

from sdr_app.services.evidence import Evidence
from sdr_app.ui.components import render_template
from sdr_core.drafting.run import Draft
from sdr_core.reports.assertions import list_named_findings, read_assertions
from sdr_core.reports.checklist import build_checklist
from sdr_core.reports.checks import Alert, check_report
from sdr_core.reports.report import Report, Section
from sdr_core.reports.spans import locate_sentences


def analyze_text(findings: str, impression: str, comparison: str) -> dict[str, Any]:
    texts = {Section.FINDINGS: findings, Section.IMPRESSION: impression}
    alerts = check_report(findings, impression, comparison) if (findings + impression).strip() else []
    segments = {section: list(_split_marked_text(section, text, alerts)) for section, text in texts.items()}
    return {
        "alerts": render_template("editor/alerts.html", alerts=alerts),
        "serious_alerts": [alert.message for alert in alerts if alert.is_serious],
        "marks": {section: render_template("editor/marks.html", segments=segments[section]) for section in Section},
        "named_findings": sorted({name for section in Section for _, _, names in segments[section] for name in names}),
    }


def render_changes(base: str, findings: str, impression: str) -> str:
    before, after = base.split(), str(Report((findings,), (impression,))).split()
    opcodes = SequenceMatcher(None, before, after).get_opcodes() if before and before != after else []
    return render_template("editor/changes.html", opcodes=opcodes, before=before, after=after)


def render_checklist(draft: Draft, evidence: Evidence, findings: str, impression: str) -> str:
    assertions = [assertion for text in reversed(draft.report.texts) for assertion in read_assertions(text)]
    reported = {assertion.finding: assertion.side for assertion in assertions if assertion.named}
    items = build_checklist(reported, draft.ruled_out, f"{findings}\n\n{impression}")
    return render_template("editor/checklist.html", items=items, frequencies=evidence.frequencies)


def _split_marked_text(section: Section, text: str, alerts: Sequence[Alert]) -> Iterator[tuple[str, str, list[str]]]:
    """Consecutive segments of `text`, each with its alert level and the findings that its sentence names."""
    sentences = [(each.span, sorted(list_named_findings([each.text]))) for each in locate_sentences(section, text)]
    marks = [(span, alert.is_serious) for alert in alerts for span in alert.spans if span.section is section]
    spans = [*(span for span, _ in sentences), *(span for span, _ in marks)]
    for start, end in pairwise(sorted({0, len(text), *(edge for span in spans for edge in (span.start, span.end))})):
        levels = [is_serious for span, is_serious in marks if span.start <= start < span.end]
        names = next((names for span, names in sentences if span.start <= start < span.end), [])
        yield text[start:end], "serious" if any(levels) else "warning" if levels else "", names
