"""Replaying a stored run with other settings. Its pruned drafts are first regenerated in full, in a background job."""

import threading
from collections import abc
from itertools import pairwise

from cachetools import LRUCache

from sdr_app.services.context import AppContext
from sdr_app.services.film_cache import decode_film
from sdr_app.services.jobs import Job
from sdr_core.drafting.events import Event, Selected, Text
from sdr_core.drafting.run import Run

# By run id. The jobs' events are never stored, and every read first checks that the reader may see the run.
_unpruned_jobs: LRUCache[str, Job] = LRUCache(32)
_lock = threading.Lock()


def needs_regeneration(run: Run) -> bool:
    return run.selected is not None and any(draft.pruned for draft in run.drafts)


def ensure_unpruned_job(context: AppContext, reader: str, run_id: str) -> Job:
    """The job that repeats a local model's run without pruning. It is restarted if it failed or timed out."""
    store = context.store
    stored = store.runs.get(run_id, reader)

    def generate_events() -> abc.Generator[Event]:
        drafter = context.models.get(context.models.get_index(stored.started.model.name))
        film = store.studies.get(stored.study_id).get_film(stored.film_id)
        run = Run.of(store.runs.get_events(run_id, reader))
        with context.models.acquire_slot(drafter):
            yield from drafter.draft_unpruned(decode_film(store.studies.read(film)), run)

    with _lock:
        job = _unpruned_jobs.get(run_id)
        if job is None or (job.result and not _is_complete(job)):
            # It has no `study_id`, so that the draft board does not follow it when the study is reopened.
            job = _unpruned_jobs[run_id] = context.jobs.start(Job(reader, generate_events, lambda *_: None))
        return job


def get_unpruned_events(run_id: str, events: list[Event]) -> list[Event] | None:
    """The input of `replay_run` for the stored run with these `events`, or `None` if it is not available."""
    run = Run.of(events)
    if not needs_regeneration(run):
        return events if run.selected else None
    with _lock:
        job = _unpruned_jobs.get(run_id)
    return job.events if job and _is_complete(job) else None


def is_reproduced(run: Run, unpruned: Run) -> bool:
    """False if the seed now gives other text, as it does after the model's weights have changed."""
    return all(full.text.startswith(draft.text) for draft, full in zip(run.drafts, unpruned.drafts, strict=True))


def list_frame_ends(events: abc.Sequence[Event]) -> list[int]:
    """The event count of each animation frame: `Started` alone, and then one frame for each generator step."""
    steps = [(0, -1), *((index, event.step) for index, event in enumerate(events) if isinstance(event, Text))]
    return [*(index for (_, previous), (index, step) in pairwise(steps) if step != previous), len(events)]


def _is_complete(job: Job) -> bool:
    return bool(job.events) and isinstance(job.events[-1], Selected)
