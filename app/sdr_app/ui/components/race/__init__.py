"""The drafts of a run as a race. One response holds the charts, the drafts and the inspector, so they always agree."""

from bisect import bisect_right
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any

import gradio as gr
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from sdr_app.services.drafting import exclude_own_report
from sdr_app.services.replay import (
    ensure_unpruned_job,
    get_unpruned_events,
    is_reproduced,
    list_frame_ends,
    needs_regeneration,
)
from sdr_app.ui.components import create_component, render_template, server_function
from sdr_app.ui.components.drafts import render_inspection
from sdr_app.ui.components.drafts.view import get_unparsed_text, is_sample_study
from sdr_app.ui.components.race.panels import build_panels
from sdr_app.web.access import Access, Caller
from sdr_core.drafting.events import Event, Matched
from sdr_core.drafting.explanation import explain_selection
from sdr_core.drafting.run import Run
from sdr_core.errors import InputError
from sdr_core.reports.assertions import list_named_findings
from sdr_core.selection.pruning import RUNNER_UP_SENTENCES
from sdr_core.settings import Policy, Rule
lazy from sdr_core.drafting.replay import replay_run

MAX_TYPED_CHARACTERS = 500


@dataclass(frozen=True)
class SettingChanges:
    """`None` keeps the stored run's value."""

    policy: Policy | None = None
    rule: Rule | None = None
    margin: float | None = None
    threshold: float | None = None
    k: int | None = None


@dataclass(frozen=True)
class RaceRequest:
    changes: SettingChanges = SettingChanges()
    typed_drafts: tuple[Annotated[str, Field(max_length=MAX_TYPED_CHARACTERS)], ...] = ()
    frame: Annotated[int, Field(ge=0)] | None = None
    """`None` is the last frame."""
    inspected: tuple[int, int] | None = None
    """The indexes of a draft and of its sentence."""
    is_aligned: bool = True
    """Plot each distance relative to the leader's."""


def create_race() -> gr.HTML:
    functions = [get_race, get_live_race, prepare_replay]
    return create_component("race", functions, rules=list(Rule), max_typed_characters=MAX_TYPED_CHARACTERS)


@server_function(Access.UNBLINDED)
async def prepare_replay(caller: Caller, run_id: str) -> bool:
    """Long-poll the regeneration of the pruned drafts. True once `get_race` accepts changes."""
    job = await run_in_threadpool(ensure_unpruned_job, caller.context, caller.reader.name, run_id)
    await job.wait()
    if job.result and job.result.error:
        raise InputError(job.result.error)
    return job.result is not None


@server_function(Access.UNBLINDED)
def get_live_race(caller: Caller, job_id: str, request: RaceRequest) -> dict[str, Any]:
    events = list(caller.context.jobs.get(job_id, caller.reader.name).events)
    return {"html": _render_race(events, Run.of(events), request) if events else ""}


@server_function(Access.UNBLINDED)
def get_race(caller: Caller, run_id: str, request: RaceRequest) -> dict[str, Any]:
    """One frame of a stored run, replayed with `request.changes` and `request.typed_drafts`."""
    record = caller.store.runs.get(run_id, caller.reader.name)
    events = caller.store.runs.get_events(run_id, caller.reader.name)
    stored, unpruned_events = Run.of(events), get_unpruned_events(run_id, events)
    changes = {name: value for name, value in asdict(request.changes).items() if value is not None}
    settings = replace(stored.started.settings, **changes)
    unpruned = Run.of(unpruned_events) if unpruned_events else None
    is_diverged = unpruned is not None and not is_reproduced(stored, unpruned)
    if settings != stored.started.settings or request.typed_drafts:
        if unpruned_events is None:
            raise InputError("The run's pruned drafts are not available in full, so its settings cannot be changed.")
        film = caller.store.studies.get(record.study_id).get_film(record.film_id)
        corpus = exclude_own_report(caller.context.models.get(), film).corpus
        events = list(replay_run(unpruned_events, corpus, settings, request.typed_drafts))
    elif is_diverged:
        unpruned = None

    frame_ends = list_frame_ends(events)
    last_frame = len(frame_ends) - 1
    frame = last_frame if request.frame is None else min(request.frame, last_frame)
    run = Run.of(events[: frame_ends[frame]])
    sentence_frames = {bisect_right(frame_ends, i) for i, event in enumerate(events) if isinstance(event, Matched)}
    sentences = {(i, j): s for i, draft in enumerate(run.drafts) for j, s in enumerate(draft.sentences)}
    inspection = None
    if request.inspected in sentences:
        html = render_inspection(caller, run_id, run, *request.inspected)
        inspection = {"text": sentences[request.inspected].text, "html": html}
    is_sample = is_sample_study(caller, record.study_id)
    return {
        "html": _render_race(events, run, request, unpruned, is_sample=is_sample, is_diverged=is_diverged),
        "inspection": inspection,
        "frame": frame,
        "last_frame": last_frame,
        "next_sentence_frame": min((index for index in sentence_frames if index > frame), default=last_frame),
        "availability": "ready" if unpruned_events else _get_unavailability(stored),
    }


def _get_unavailability(run: Run) -> str:
    if not needs_regeneration(run):
        return "stopped"
    return "pending" if run.started.model.can_continue else "hosted"


def _render_race(
    events: list[Event],
    run: Run,
    request: RaceRequest,
    unpruned: Run | None = None,
    *,
    is_sample: bool = False,
    is_diverged: bool = False,
) -> str:
    """`run` is the state after a prefix of `events`."""
    generated_count = len(run.drafts) - len(request.typed_drafts)
    return render_template(
        "race/board.html",
        run=run,
        panels=build_panels(events, run, request.is_aligned),
        generated_count=generated_count,
        full_tokens=[draft.tokens for draft in unpruned.drafts[:generated_count]] if unpruned else None,
        selection_explanation=explain_selection(run),
        runner_up_sentences=RUNNER_UP_SENTENCES,
        inspected=request.inspected,
        is_sample=is_sample,
        is_diverged=is_diverged,
        get_tail=get_unparsed_text,
        list_findings=list_named_findings,
    )
