"""The top bar and the patient banner, with the session, the selected tab and the open study behind them."""

from collections.abc import Sequence
from typing import Any

import gradio as gr

from sdr_app.services.context import Reader
from sdr_app.services.drafting import DraftRequest, start_drafting
from sdr_app.services.film_cache import decode_film
from sdr_app.services.priors import find_prior_studies
from sdr_app.services.study_context import get_study_context
from sdr_app.ui.components import create_component, render_template, server_function
from sdr_app.ui.components.drafts.view import list_run_summaries
from sdr_app.ui.components.viewer import describe_film
from sdr_app.ui.identity import get_visible_identity
from sdr_app.ui.settings import DEFAULT_SETTINGS
from sdr_app.ui.shell import Tab
from sdr_app.web.access import BLINDED_TAB, Access, Caller


def create_session(tabs: Sequence[Tab]) -> gr.HTML:
    @server_function(Access.ANY)
    def get_session(caller: Caller) -> dict[str, Any]:
        visible_tabs = [tab for tab in tabs if is_tab_visible(tab, caller.reader)]
        return {
            "reader": caller.reader,
            "has_accounts": caller.has_accounts,
            "tabs": {tab.id: {"panes": tab.panes, "is_blinded": tab.id == BLINDED_TAB} for tab in visible_tabs},
            "keys": {element_id: key for tab in tabs for element_id, key in tab.keys.items()},
            "default_settings": DEFAULT_SETTINGS,
        }

    functions = [get_session, get_models, get_study, delete_study, add_reading_time, prefetch_drafts]
    events = ["restrict_tabs", "open_settings", "open_macros", "clear_pacs", *(f"update_{tab.id}" for tab in tabs)]
    return create_component("session", functions, events=events)


def is_tab_visible(tab: Tab, reader: Reader) -> bool:
    return tab.access is Access.ANY or (reader.is_admin if tab.access is Access.ADMIN else not reader.is_locked)


@server_function(Access.ANY)
def get_models(caller: Caller, retry: bool = False) -> dict[str, Any]:
    models = caller.context.models
    if retry:
        models.load()
    status = models.loading_status
    is_hidden = caller.reader.is_locked
    return {"loading": status, "names": ["" if is_hidden else d.generator.info.name for d in models.drafters]}


@server_function(Access.ANY)
def get_study(caller: Caller, study_id: str) -> dict[str, Any]:
    store, reader = caller.store, caller.reader
    # The blinded tab passes the id of an experiment's item.
    location = store.annotations.locate_item(study_id)
    study = store.studies.open(location.study_id if location else study_id, reader.name)
    # All readers annotate the same drafts, even if a better film has joined the study since.
    annotated_id = location.film_id if location and reader.is_blinded else None
    model_input = study.get_film(annotated_id) if annotated_id else study.film
    clinical = None if reader.is_blinded else get_study_context(store, study)
    identity = get_visible_identity(study, caller)
    view = {
        "id": study.id,
        "banner": render_template("session/banner.html", identity=identity, reader=reader, clinical=clinical),
        "films": [describe_film(film, reader) for film in sorted(study.films, key=lambda film: film != model_input)],
        "film_id": model_input.id,
        "is_refused": model_input.refused,
    }
    if clinical is None:
        return view
    # Jobs are listed before runs, so that a job that ends in between is in both lists, not in neither.
    jobs = caller.context.jobs.list_active(study.id)
    reviews = store.reviews.list_revisions(study.id, reader.name)
    return view | {
        "job_ids": [job.id for job in jobs if job.reader == reader.name and not job.is_blinded],
        "runs": list_run_summaries(caller, study.id),
        "review": reviews[-1] if reviews else None,
        "report_context": clinical.report_context,
        "prior_count": len(find_prior_studies(store, study)),
        "edit": store.edits.get(study.id, reader.name),
    }


@server_function(Access.ADMIN)
def delete_study(caller: Caller, study_id: str) -> None:
    for job in caller.context.jobs.list_active(study_id):
        job.end(save=False)
    caller.store.studies.delete(study_id, caller.reader.name)
    decode_film.cache_clear()


@server_function(Access.ANY)
def add_reading_time(caller: Caller, study_id: str, seconds: float, is_blinded: bool) -> None:
    (caller.store.annotations if is_blinded else caller.store.edits).add_reading_time(
        study_id, caller.reader.name, seconds
    )


@server_function(Access.ANY)
def prefetch_drafts(caller: Caller, study_id: str, request: DraftRequest) -> None:
    """Draft a study in the background, unless it has drafts. A prefetch never overrides the gate or sends pixels."""
    store, name, is_blinded = caller.store, caller.reader.name, caller.reader.is_blinded
    if any(job.is_blinded == is_blinded for job in caller.context.jobs.list_active(study_id)):
        return
    if not (store.annotations.get_task if is_blinded else store.runs.list_for_study)(study_id, name):
        unconfirmed = DraftRequest(request.model, request.settings)
        start_drafting(caller.context, name, study_id, unconfirmed, is_blinded=is_blinded, is_prefetch=True)
