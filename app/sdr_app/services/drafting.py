"""Jobs that draft from a stored study, or finish a pruned draft."""

import hashlib
from collections import abc
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import TYPE_CHECKING

from sdr_app.services.context import AppContext
from sdr_app.services.film_cache import decode_film
from sdr_app.services.jobs import ConfirmationRequiredError, Job
from sdr_app.services.results import compute_rule_picks
from sdr_app.store.errors import StaleEditError
from sdr_app.store.studies import StoredFilm
from sdr_core.drafting.events import Event, Selected
from sdr_core.drafting.run import Run
from sdr_core.errors import InputError
from sdr_core.imaging.gate import objection
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.settings import Policy, Settings

if TYPE_CHECKING:
    from sdr_core.drafting.drafter import Drafter


@dataclass(frozen=True)
class DraftRequest:
    model: int = 0
    settings: Settings = field(default_factory=Settings)
    override: bool = False
    """Draft even if the gate refuses the film."""
    consent: str | None = None
    """The consent token of the image that the reader agreed to send."""
    film_id: str | None = None
    """The film that the page shows as the model's input."""


def encode_outgoing_image(radiograph: Radiograph, destination: str) -> tuple[bytes, str]:
    """The PNG that `destination` would receive, and a consent token that is valid only for that pair."""
    from sdr_core.generators.endpoint import encode_request_image

    png = encode_request_image(radiograph)
    return png, hashlib.sha256(destination.encode() + png).hexdigest()


def exclude_own_report(drafter: Drafter, film: StoredFilm) -> Drafter:
    """`drafter` with a corpus that never matches the report of the film's own study."""
    return replace(drafter, corpus=drafter.corpus.exclude_study(PurePath(film.name).name, film.header.accession))


def start_drafting(
    context: AppContext,
    reader: str,
    study_id: str,
    request: DraftRequest,
    *,
    is_blinded: bool = False,
    is_prefetch: bool = False,
) -> Job:
    studies = context.store.studies
    film = studies.get(study_id).film
    if request.film_id not in (None, film.id):
        raise StaleEditError("A better frontal film has joined this study; open the study again to draft from it.")
    if film.refused and request.override:
        film = studies.override(film.id, reader).film
    # All readers annotate the same blinded run, so it ignores the settings of the reader who starts it.
    model, settings = (0, Settings(policy=Policy.OFF)) if is_blinded else (request.model, request.settings)

    def generate_events() -> abc.Generator[Event]:
        if film.refused:
            raise ConfirmationRequiredError(str(film.objection), "override")
        drafter = exclude_own_report(context.models.get(model), film)
        destination = drafter.generator.info.destination
        with context.models.acquire_slot(drafter):
            radiograph = decode_film(studies.read(film))
            # The film may have been imported by a release whose gate passed it.
            if film.overridden_by is None and (reason := objection(radiograph)):
                studies.record_objection(film.id, reason)
                raise ConfirmationRequiredError(reason, "override")
            if destination and request.consent != encode_outgoing_image(radiograph, destination)[1]:
                message = f"This model runs at {destination}. Nothing is sent until you have checked it."
                raise ConfirmationRequiredError(message, "consent")
            yield from drafter.draft(radiograph, settings, override=True)

    def save_events(events: list[Event], error: str | None) -> str:
        needs_picks = is_blinded and isinstance(events[-1], Selected)
        picks = compute_rule_picks(events, context.models.get().corpus) if needs_picks else None
        return context.store.runs.save(film.id, events, reader, error=error, blinded=is_blinded, picks=picks).id

    return context.jobs.start(Job(reader, generate_events, save_events, study_id, film.id, is_blinded, is_prefetch))


def start_finishing(context: AppContext, reader: str, run_id: str, draft_index: int) -> Job:
    """Continue a pruned draft. Only local models can, so no consent is needed."""
    store = context.store
    run, stored_events = store.runs.get(run_id, reader), store.runs.get_events(run_id, reader)
    if any(job.stored_events for job in context.jobs.list_active(run.study_id)):
        raise InputError("Another draft of this study is being finished; try again in a moment.")
    film = store.studies.get(run.study_id).get_film(run.film_id)

    def generate_events() -> abc.Generator[Event]:
        drafter = exclude_own_report(context.models.get(context.models.get_index(run.started.model.name)), film)
        with context.models.acquire_slot(drafter):
            yield from drafter.finish(decode_film(store.studies.read(film)), Run.of(stored_events), draft_index)

    def save_events(events: list[Event], error: str | None) -> str:
        # A partial continuation would leave a draft that is neither pruned nor complete, and cannot be finished.
        if isinstance(events[-1], Selected):
            store.runs.extend(run_id, events, reader)
        return run_id

    job = Job(reader, generate_events, save_events, run.study_id, film.id, stored_events=stored_events, run_id=run_id)
    return context.jobs.start(job)
