"""The worklist, a page at a time, and the buttons that import films."""

from dataclasses import replace
from typing import Any, Literal

import gradio as gr
from pydantic import NonNegativeInt

from sdr_app.services.context import AppContext
from sdr_app.store.worklist import Progress, Worklist, WorklistQuery
from sdr_app.ui.components import create_component, render_template, server_function
from sdr_app.ui.components.annotation.queue import get_queue_page
from sdr_app.ui.identity import get_visible_identity
from sdr_app.web.access import Access, Caller

_PAGE_SIZE = 50
_STATUSES = {"": set[Progress](), "open": set(Progress) - {Progress.DONE}, "done": {Progress.DONE}}


def create_worklist(context: AppContext) -> gr.HTML:
    return create_component("worklist", [get_worklist], has_pacs=context.pacs is not None)


@server_function(Access.ANY)
def get_worklist(
    caller: Caller,
    text: str = "",
    status: Literal["", "open", "done"] = "",
    finding: str = "",
    study_id: str | None = None,
    offset: NonNegativeInt | None = None,
    experiment: str = "",
) -> dict[str, Any]:
    """The page at `offset`, or else the page that holds `study_id`, with that study's neighbours."""
    if caller.reader.is_blinded:
        return get_queue_page(caller, experiment, text, status, study_id, offset)
    worklist = caller.store.worklist
    query = WorklistQuery(caller.reader.name, text=text, progress=_STATUSES[status], finding=finding)
    if offset is None:
        offset = worklist.get_index(query, study_id) // _PAGE_SIZE * _PAGE_SIZE if study_id else 0
    page = worklist.get_page(query, offset, _PAGE_SIZE)
    ids = [item.study.id for item in page.items]
    rows = [(item, get_visible_identity(item.study, caller)) for item in page.items]
    count = f"{page.total} {'study' if page.total == 1 else 'studies'}"
    findings, has_screener = worklist.list_findings(query), caller.context.models.get_screener() is not None
    return {
        "html": render_template(
            "worklist/rows.html", rows=rows, open_id=study_id, offset=offset, size=_PAGE_SIZE, page=page
        ),
        "position": f"{offset + ids.index(study_id) + 1} of {page.total}" if study_id in ids else count,
        "previous": study_id and worklist.find_neighbor(query, study_id, backwards=True),
        "next": worklist.find_neighbor(query, study_id) if study_id else next(iter(ids), None),
        "next_to_do": study_id and _find_next_to_do(worklist, query, study_id),
        "offset": offset,
        "findings": render_template("worklist/findings.html", findings=findings, selected=finding) if findings else "",
        "is_screening": has_screener and any(not item.triage and not item.study.film.refused for item in page.items),
    }


def _find_next_to_do(worklist: Worklist, query: WorklistQuery, study_id: str) -> str | None:
    """The first unread study if it is urgent, or else the next one to do. Triage reorders the list, so it wraps."""
    if query.progress == _STATUSES["done"]:
        return worklist.find_neighbor(query, study_id)
    unread = worklist.get_page(replace(query, progress={Progress.NEW, Progress.DRAFTED}), 0, 2).items
    first = next((item for item in unread if item.study.id != study_id), None)
    if first and (first.is_stat or (first.triage and first.triage.is_critical)):
        return first.study.id
    following = worklist.find_neighbor(replace(query, progress=_STATUSES["open"]), study_id)
    return following or (first.study.id if first else None)
