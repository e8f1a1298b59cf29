"""The draft cards. The browser long-polls a job, and patches the rendered board into the page."""

from typing import Any

import gradio as gr
from starlette.concurrency import run_in_threadpool

from sdr_app.services.agreement import group_by_stance
from sdr_app.services.drafting import DraftRequest, exclude_own_report, start_drafting, start_finishing
from sdr_app.services.jobs import Job, JobResult
from sdr_app.store.errors import NotFoundError
from sdr_app.ui.components import create_component, render_template, server_function
from sdr_app.ui.components.drafts.view import build_run_view, build_study_run_view
from sdr_app.web.access import Access, Caller
from sdr_core.drafting.events import Selected
from sdr_core.drafting.run import Run
from sdr_core.reports.report import Sentence

_NEAREST_COUNT = 5
# The browser often shares its cores with the model, so updates after the first text are batched.
_UPDATE_INTERVAL_SECONDS = 0.1


def create_drafts() -> gr.HTML:
    return create_component("drafts", [start_run, finish_draft, poll_job, stop_job, get_run, inspect_sentence])


@server_function(Access.UNBLINDED)
def start_run(caller: Caller, study_id: str, request: DraftRequest) -> dict[str, Any]:
    return _build_job_view(caller, start_drafting(caller.context, caller.reader.name, study_id, request))


@server_function(Access.UNBLINDED)
def finish_draft(caller: Caller, run_id: str, draft_index: int) -> dict[str, Any]:
    return _build_job_view(caller, start_finishing(caller.context, caller.reader.name, run_id, draft_index))


@server_function(Access.UNBLINDED)
async def poll_job(caller: Caller, job_id: str, event_count: int = 0) -> dict[str, Any]:
    """Wait until the job has more than `event_count` events, or has ended."""
    job = caller.context.jobs.get(job_id, caller.reader.name)
    if event_count > 1:
        await job.wait(timeout=_UPDATE_INTERVAL_SECONDS)
    await job.wait(event_count)
    return await run_in_threadpool(_build_job_view, caller, job)


@server_function(Access.UNBLINDED)
def stop_job(caller: Caller, job_id: str, save: bool) -> None:
    caller.context.jobs.get(job_id, caller.reader.name).end(save=save)


@server_function(Access.UNBLINDED)
def get_run(caller: Caller, run_id: str) -> dict[str, Any]:
    stored = caller.store.runs.get(run_id, caller.reader.name)
    run = Run.of(caller.store.runs.get_events(run_id, caller.reader.name))
    return build_study_run_view(caller, stored.study_id, stored.film_id, run, JobResult(run_id, stored.error))


@server_function(Access.UNBLINDED)
def inspect_sentence(caller: Caller, run_id: str, draft_index: int, sentence_index: int) -> str:
    run = Run.of(caller.store.runs.get_events(run_id, caller.reader.name))
    return render_inspection(caller, run_id, run, draft_index, sentence_index)


def render_inspection(caller: Caller, run_id: str, run: Run, draft_index: int, sentence_index: int) -> str:
    """The other drafts' stance on a sentence, and its nearest corpus sentences in their reports."""
    try:
        sentence = run.drafts[draft_index].sentences[sentence_index]
    except IndexError:
        raise NotFoundError(f"The run has no sentence {sentence_index} in draft {draft_index}.") from None
    stored = caller.store.runs.get(run_id, caller.reader.name)
    film = caller.store.studies.get(stored.study_id).get_film(stored.film_id)
    corpus = exclude_own_report(caller.context.models.get(), film).corpus
    matches = corpus.find_nearest(Sentence(sentence.section, sentence.text), _NEAREST_COUNT, run.started.settings.cost)
    nearest = [(match, corpus.get_report(match.report_id)) for match in matches]
    groups = group_by_stance(run, draft_index, sentence.text)
    return render_template("drafts/inspector.html", text=sentence.text, groups=groups, nearest=nearest)


def _build_job_view(caller: Caller, job: Job) -> dict[str, Any]:
    result, new_events = job.get_snapshot()
    # The store keeps only a complete continuation.
    is_discarded = result and job.run_id and not (new_events and isinstance(new_events[-1], Selected))
    events = [*job.stored_events, *([] if is_discarded else new_events)]
    run = Run.of(events) if events else None
    if result:
        return build_study_run_view(caller, job.study_id, job.film_id, run, result)
    view = build_run_view(run, None, is_loading=not caller.context.models.drafters)
    return view | {"id": job.run_id, "job_id": job.id, "film_id": job.film_id, "event_count": len(new_events)}
