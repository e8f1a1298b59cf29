"""The report editor: autosave, live checks, and saving a review."""

from dataclasses import dataclass
from typing import Annotated, Any

import gradio as gr
from pydantic import Field

from sdr_app.exports.text import format_report_text
from sdr_app.services.evidence import Evidence, load_evidence
from sdr_app.services.reviews import check_edit_version, check_write_target
from sdr_app.store.reviews import ReportContext, Review
from sdr_app.ui.components import create_component, server_function
from sdr_app.ui.components.editor.analysis import analyze_text, render_changes, render_checklist
from sdr_app.web.access import Access, Caller
from sdr_core import limits
from sdr_core.drafting.run import Run
from sdr_core.reports.checks import FIELD_PATTERN, find_contradicted_sentences

ReportText = Annotated[str, Field(max_length=limits.REPORT_CHARACTERS)]


@dataclass(frozen=True)
class EditorContent:
    """The editor's state. Autosaved edits store these keys."""

    findings: ReportText
    impression: ReportText
    run: str | None = None
    """`None`, like `draft`, for a note that started from no draft."""
    draft: int | None = None
    base: ReportText = ""
    """The draft's text when the reader started from it."""
    indication: ReportText = ""
    technique: ReportText = ""
    comparison: ReportText = ""

    @property
    def context(self) -> ReportContext:
        return ReportContext(self.indication, self.technique, self.comparison)


def create_editor() -> gr.HTML:
    functions = [autosave_report, save_review, withdraw_review, analyze_report, format_report]
    functions += [find_contradictions, list_macros]
    # Gradio evaluates the template as a JavaScript template literal, which unescapes backslashes.
    return create_component("editor", functions, field_pattern=FIELD_PATTERN.pattern.replace("\\", "\\\\"))


@server_function(Access.UNBLINDED)
def autosave_report(caller: Caller, study_id: str, content: dict[str, Any], edit_version: int) -> int:
    check_write_target(caller.store, study_id, caller.reader.name, content.get("study"), content.get("run"))
    return caller.store.edits.save(study_id, caller.reader.name, content, edit_version)


@server_function(Access.UNBLINDED)
def save_review(
    caller: Caller,
    study_id: str,
    film_id: str,
    content: EditorContent,
    seconds: float,
    based_on: int,
    edit_version: int = 0,
) -> Review:
    store, reader = caller.store, caller.reader.name
    check_write_target(store, study_id, reader, study_id, content.run)
    check_edit_version(store, study_id, reader, edit_version)
    fields: dict[str, Any] = {"findings": content.findings, "impression": content.impression}
    fields |= {"seconds": seconds, "based_on": based_on, "context": content.context}
    if content.run is None or content.draft is None:
        return store.reviews.save_note(study_id, film_id, reader, **fields)
    return store.reviews.save(content.run, reader, draft=content.draft, base_text=content.base, **fields)


@server_function(Access.UNBLINDED)
def withdraw_review(caller: Caller, study_id: str, revision: int) -> None:
    caller.store.reviews.withdraw(study_id, caller.reader.name, revision=revision)


@server_function(Access.UNBLINDED)
def analyze_report(caller: Caller, content: EditorContent, with_evidence: bool = False) -> dict[str, Any]:
    """`with_evidence` adds the screener's frequencies. Pass it after `get_regions`, which caches the screening."""
    texts, checklist = (content.findings, content.impression), ""
    if content.run:
        store, reader = caller.store, caller.reader.name
        stored, run = store.runs.get(content.run, reader), Run.of(store.runs.get_events(content.run, reader))
        film = store.studies.get(stored.study_id).get_film(stored.film_id)
        evidence = load_evidence(caller.context, film, run) if with_evidence else Evidence()
        checklist = render_checklist(run.winner or run.drafts[0], evidence, *texts)
    changes = render_changes(content.base, *texts)
    return analyze_text(*texts, content.comparison) | {"checklist": checklist, "changes": changes}


@server_function(Access.UNBLINDED)
def find_contradictions(caller: Caller, sentence: ReportText, content: EditorContent) -> list[tuple[str, str]]:
    """The section and the text of each sentence of `content` that `sentence` contradicts."""
    spans = find_contradicted_sentences(sentence, content.findings, content.impression)
    return [(span.section, getattr(content, span.section)[span.start : span.end]) for span in spans]


@server_function(Access.UNBLINDED)
def list_macros(caller: Caller) -> list[tuple[str, str]]:
    return [(macro.name, macro.text) for macro in caller.store.macros.list_for_reader(caller.reader.name)]


@server_function(Access.UNBLINDED)
def format_report(caller: Caller, study_id: str, content: EditorContent, is_reviewed: bool) -> str:
    """Plain text for the clipboard."""
    run = caller.store.runs.get(content.run, caller.reader.name) if content.run else None
    study = caller.store.studies.get(study_id)
    return format_report_text(study, run, content.findings, content.impression, content.context, is_reviewed)
