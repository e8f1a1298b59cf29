"""Searching the PACS. Selecting a row imports its study."""

from datetime import date
from typing import Any

import gradio as gr

from sdr_app.services.pacs import PacsQuery
from sdr_app.ui.identity import format_identity
from sdr_app.ui.shell import EventCaller, Shell, emit
from sdr_app.web.access import Caller
from sdr_core.errors import InputError

_COLUMNS = ["Patient", "ID", "Date", "Accession", "Study", "Action"]


def build_pacs_search(shell: Shell) -> None:
    with gr.Column(elem_id="pacs", elem_classes="popover"):
        with gr.Row():
            fields = [
                gr.Textbox(label=label, placeholder=placeholder, max_lines=1, min_width=110)
                for labels, placeholder in (
                    (("Name", "Patient ID", "Accession"), ""),
                    (("From", "Until"), "YYYY-MM-DD"),
                )
                for label in labels
            ]
        with gr.Row():
            search = gr.Button("Search", variant="primary", size="sm")
            more = gr.Button("More", size="sm", visible=False)
        table = gr.Dataframe(headers=_COLUMNS, type="array", interactive=False, visible=False, buttons=[])
        found = gr.JSON([], visible=False)
    outputs = [table, found, more]

    def append_page(caller: Caller, rows: list[list[str]], *values: str) -> tuple[Any, ...]:
        """Each of `rows` is a row of the table, followed by its study UID."""
        name, patient_id, accession, since, until = (value.strip() for value in values)
        query = PacsQuery(name, patient_id, accession, _parse_date("From", since), _parse_date("Until", until))
        page = caller.context.require_pacs().search(query, len(rows))
        for study in page.hits:
            identity = format_identity(study.header)
            cells = ["hidden" if caller.is_concealed else identity[key] for key in _COLUMNS[:4]]
            rows.append([*cells, " ".join((*study.modalities, study.description)), "Import", study.header.study_uid])
        if not rows:
            gr.Info("No study matches.")
        return gr.Dataframe([row[:-1] for row in rows], visible=bool(rows)), rows, gr.Button(visible=page.more)

    shell.listen(more.click, [found, *fields], outputs)(append_page)
    shell.listen([search.click, *(field.submit for field in fields)], fields, outputs)(
        lambda caller, *values: append_page(caller, [], *values)
    )

    @shell.listen(table.select, [found], [shell.bus])
    def import_study(caller: EventCaller, rows: list[list[str]]) -> Any:
        # The table can be sorted, so the selected row is found by its cells. Equal rows are told apart by index.
        matches = [row for row in rows if row[:-1] == caller.event.row_value]
        return emit("pacs-import", (matches[0] if len(matches) == 1 else rows[caller.event.index[0]])[-1])

    empty = "['', '', '', '', '', { __type__: 'update', value: null, visible: false }, []]"
    shell.session.clear_pacs(None, None, [*fields, table, found], js=f"() => {empty}")


def _parse_date(label: str, text: str) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise InputError(f"{label} must be a date in the form YYYY-MM-DD.") from None
