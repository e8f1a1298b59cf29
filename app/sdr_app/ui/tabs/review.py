"""Review: edit a draft into a report, save it, and export it."""

from typing import Any

import gradio as gr

from sdr_app.exports.sr import build_structured_report
from sdr_app.services.reviews import load_latest_review
from sdr_app.store.audit import Action
from sdr_app.ui.components.editor import create_editor
from sdr_app.ui.macros import build_macro_form
from sdr_app.ui.shell import Shell, Tab, emit
from sdr_app.web.access import Caller


def build_tab(shell: Shell) -> None:
    create_editor()
    build_macro_form(shell)
    with gr.Column(elem_id="exports", elem_classes=["popover", "menu"]):
        for label, kind in (("Download DICOM SR", "sr"), ("Download FHIR report", "fhir")):
            path = f"`studies/${{sdr.state.study.id}}/reports/{kind}`"
            gr.Button(label, size="sm").click(None, js=f"() => {{ sdr.download({path}) }}")
        send = gr.Button("Send SR to the PACS", size="sm", visible=shell.context.pacs is not None)

    @shell.listen(send.click, outputs=[shell.bus], trigger_mode="once")
    def send_to_pacs(caller: Caller) -> Any:
        study, review, run = load_latest_review(caller.store, str(caller.study_id), caller.reader.name)
        caller.context.require_pacs().send(build_structured_report(study, review, run))
        caller.store.audit.record(caller.reader.name, Action.SENT, study.id)
        return emit("notify", "The PACS has the report, as an unverified SR.")


TAB = Tab("review", "Review", build_tab, panes=("worklist", "viewer", "drafts"))
