"""The public API: `/draft`, through Gradio's queue. The film and the run are not stored."""

from collections import abc
from typing import Any

import gradio as gr
from pydantic import TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool

from sdr_app.services.batch import StudyResult
from sdr_app.services.jobs import Job
from sdr_app.store.audit import Action
from sdr_app.ui.components import describe_validation_error
from sdr_app.web.access import Access, Caller
from sdr_core.drafting.events import Event
from sdr_core.drafting.run import Run
from sdr_core.errors import InputError, SdrError
from sdr_core.imaging.gate import objection
from sdr_core.imaging.loading import read_radiograph
from sdr_core.settings import Settings

_DEFAULTS = Settings()
_AUDIT_SUBJECT = "API upload"


def build_api() -> None:
    # `JobQueue` limits the concurrency, for the page and the API together.
    gr.api(draft, api_name="draft", concurrency_limit=None)


async def draft(
    film: gr.FileData,
    k: int = _DEFAULTS.k,
    seed: int | None = None,
    model: str | None = None,
    settings: dict | None = None,
    override: bool = False,
    send_pixels: bool = False,
    request: gr.Request = None,
) -> abc.AsyncIterator[dict]:
    """Draft reports for one chest film. Streams the run so far; the last update is what `sdr draft --json` prints."""
    try:
        caller = Caller(request.request, Access.UNBLINDED)
        if not isinstance(film, dict):
            raise InputError("film must be an uploaded file: pass handle_file(path).")
        data = await run_in_threadpool(caller.context.uploads.pop, caller.reader.name, str(film.get("path")))
        options = {"k": k} | ({} if seed is None else {"seed": seed})
        run_settings = _parse_settings(options, settings)
        flags = override is True, send_pixels is True
        job, notices = await run_in_threadpool(_start_job, caller, data, run_settings, model, *flags)
        source, event_count = str(film.get("orig_name") or "upload"), 0
        try:
            while True:
                await job.wait(event_count)
                result, events = job.result, list(job.events)
                if result and result.error:
                    raise SdrError(result.error)
                if events:
                    event_count = len(events)
                    yield StudyResult(source, Run.of(events), notices=notices).to_json()
                if result:
                    return
        finally:
            job.end()
    except SdrError as error:
        raise gr.Error(str(error), print_exception=False) from None


def _parse_settings(options: dict[str, Any], settings: Any) -> Settings:
    if not isinstance(settings, dict | None):
        raise InputError("settings must be an object.")
    options = (settings or {}) | options
    if unknown := sorted(set(options) - set(vars(_DEFAULTS))):
        raise InputError(f"settings has no key {unknown[0]!r}; the keys are {', '.join(vars(_DEFAULTS))}.")
    try:
        return TypeAdapter(Settings).validate_python(options)
    except ValidationError as error:
        raise InputError(describe_validation_error(error)) from None


def _start_job(
    caller: Caller, data: bytes, settings: Settings, model: str | None, override: bool, send_pixels: bool
) -> tuple[Job, tuple[str, ...]]:
    models, audit, reader = caller.context.models, caller.store.audit, caller.reader.name
    radiograph = read_radiograph(data)
    if (reason := objection(radiograph)) and not override:
        raise InputError(f"{reason} Pass override=True to draft from it anyway.")
    drafter = models.get(models.get_index(model) if model else 0)
    if (destination := drafter.generator.info.destination) and not send_pixels:
        raise InputError(f"This would send the film's pixels to {destination}: pass send_pixels=True to allow it.")

    def generate_events() -> abc.Generator[Event]:
        if reason:
            audit.record(reader, Action.OVERRODE, _AUDIT_SUBJECT)
        audit.record(reader, Action.DRAFTED, _AUDIT_SUBJECT)
        with models.acquire_slot(drafter):
            yield from drafter.draft(radiograph, settings, override=True)

    notices = (*radiograph.notices, *([f"Overridden: {reason}"] if reason else []))
    return caller.context.jobs.start(Job(reader, generate_events, lambda events, error: None)), notices
