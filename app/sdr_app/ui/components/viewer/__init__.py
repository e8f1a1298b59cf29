"""The film viewer, with regions and priors. Pixels come from `sdr_app.web.films`, and are drawn in the browser."""

from typing import Any

import gradio as gr

from sdr_app.services.context import Reader
from sdr_app.services.evidence import load_evidence
from sdr_app.services.priors import import_prior, list_stored_priors, search_pacs_priors
from sdr_app.services.study_context import describe_spacing
from sdr_app.store.errors import NotFoundError
from sdr_app.store.studies import StoredFilm
from sdr_app.ui.components import create_component, render_template, server_function
from sdr_app.web.access import Access, Caller
from sdr_core.drafting.run import Run
from sdr_core.reports.vocabulary import FINDINGS


def create_viewer() -> gr.HTML:
    return create_component("viewer", [get_regions, list_priors, open_prior])


def describe_film(film: StoredFilm, reader: Reader) -> dict[str, Any]:
    """`view` is one of three fixed labels, since the header's own text may identify the patient."""
    header = film.header
    override = [f"{film.objection} Overridden by {film.overridden_by}."] if film.overridden_by else []
    return {
        "id": film.id,
        "study_id": film.study_id,
        "view": "Frontal" if header.is_frontal else "Lateral" if header.is_lateral else "Film",
        "notices": [] if reader.is_blinded else [*override, *film.notices],
        "spacing": header.pixel_spacing,
        "spacing_note": describe_spacing(header),
        "is_detector_spacing": header.spacing_plane == "detector",
    }


@server_function(Access.UNBLINDED)
def get_regions(caller: Caller, run_id: str) -> list[dict[str, Any]]:
    store, reader = caller.store, caller.reader.name
    stored = store.runs.get(run_id, reader)
    film = store.studies.get(stored.study_id).get_film(stored.film_id)
    regions = load_evidence(caller.context, film, Run.of(store.runs.get_events(run_id, reader))).regions
    return [{"finding": each.finding, "label": FINDINGS[each.finding].label, "box": each.box} for each in regions]


@server_function(Access.UNBLINDED)
def list_priors(caller: Caller, study_id: str, in_pacs: bool = False) -> str:
    """The stored priors or, if `in_pacs`, those that only the PACS has."""
    study, pacs = caller.store.studies.get(study_id), caller.context.pacs
    if in_pacs:
        priors = search_pacs_priors(caller.store, pacs, study) if pacs else []
    else:
        priors = list_stored_priors(caller.store, study, caller.reader.name)
    return render_template("viewer/priors.html", priors=priors, is_concealed=caller.is_concealed)


@server_function(Access.UNBLINDED)
def open_prior(caller: Caller, study_id: str, prior_id: str = "", study_uid: str = "") -> dict[str, Any]:
    """The prior's film and report. Without `prior_id`, `study_uid` is first imported from the PACS."""
    store, reader = caller.store, caller.reader
    study = store.studies.get(study_id)
    prior_id = prior_id or import_prior(store, caller.context.require_pacs(), study, study_uid, reader.name).id
    priors = list_stored_priors(store, study, reader.name)
    prior = next((prior for prior in priors if prior.study and prior.study.id == prior_id), None)
    if prior is None:
        raise NotFoundError("That study is not an earlier one of this patient.")
    label = "Prior" if caller.is_concealed else f"Prior of {prior.date or 'unknown date'}"
    film = describe_film(store.studies.open(prior_id, reader.name).film, reader) | {"view": label, "is_prior": True}
    html = render_template("viewer/prior.html", label=label, review=prior.review)
    return {"film": film, "html": html, "comparison": prior.comparison}
