"""Blinded annotation. A reader gets the text of each option, and no arm, score or draft index.

On this tab the page navigates by item id, which it passes as `study_id`. In the default experiment the two are equal.
"""

from typing import Any

import gradio as gr
from starlette.concurrency import run_in_threadpool

from sdr_app.services.drafting import DraftRequest, start_drafting
from sdr_app.services.experiments.differences import classify_differences
from sdr_app.services.jobs import Job, JobResult
from sdr_app.store.annotations import AnnotationTask
from sdr_app.store.answers import Answer, ErrorKind
from sdr_app.ui.components import create_component, render_template, server_function
from sdr_app.ui.components.drafts.view import format_not_assessed
from sdr_app.web.access import Access, Caller, ForbiddenError

_POLL_TIMEOUT_SECONDS = 4


def create_annotation() -> gr.HTML:
    return create_component("annotation", [get_task, autosave_answer, save_answer])


@server_function(Access.ANY)
async def get_task(caller: Caller, study_id: str, request: DraftRequest) -> dict[str, Any] | None:
    """`None` if the drafts are still being written; call again. Streaming them would reveal their order."""
    if request.override and caller.reader.is_locked:
        raise ForbiddenError("On this server, only an admin may override the image check.")
    task = await run_in_threadpool(_get_task_or_job, caller, study_id, request)
    if isinstance(task, Job):
        await task.wait(timeout=_POLL_TIMEOUT_SECONDS)
        if task.result is None:
            return None
        error = task.result if task.result.error else JobResult(error="Drafting was stopped before it was complete.")
        task = await run_in_threadpool(caller.store.annotations.get_task, study_id, caller.reader.name)
        if task is None:
            return {"html": render_template("drafts/refusal.html", result=error)}
    return await run_in_threadpool(_build_task_view, task)


@server_function(Access.ANY)
def autosave_answer(caller: Caller, study_id: str, content: dict[str, Any], edit_version: int) -> int:
    return caller.store.annotations.save_edit(study_id, caller.reader.name, content, edit_version)


@server_function(Access.ANY)
def save_answer(
    caller: Caller, study_id: str, answer: Answer, based_on: int, edit_version: int = 0
) -> dict[str, Any] | None:
    annotations, reader = caller.store.annotations, caller.reader.name
    annotations.save(study_id, reader, answer, based_on=based_on, edit_version=edit_version)
    return _describe_saved_answer(annotations.get_task(study_id, reader))


def _get_task_or_job(caller: Caller, item_id: str, request: DraftRequest) -> AnnotationTask | Job:
    """The job writes the blinded drafts of a study of the default experiment."""
    # Jobs are listed first, so that a job that ends in between is not started again.
    jobs = [job for job in caller.context.jobs.list_active(item_id) if job.is_blinded]
    if task := caller.store.annotations.get_task(item_id, caller.reader.name):
        return task
    return jobs[0] if jobs else start_drafting(caller.context, caller.reader.name, item_id, request, is_blinded=True)


def _build_task_view(task: AnnotationTask) -> dict[str, Any]:
    values = {"differences": classify_differences(task.options), "note": format_not_assessed(task.not_assessed)}
    return {
        "id": task.item_id,
        "film_id": task.film_id,
        "html": render_template("annotation/options.html", task=task, kinds=list(ErrorKind), **values),
        "saved": _describe_saved_answer(task),
        "edit": task.edit,
    }


def _describe_saved_answer(task: AnnotationTask | None) -> dict[str, Any] | None:
    if task is None or task.saved is None:
        return None
    return {"revision": task.revision, "answer": task.saved, "revealed": task.selected_options}
