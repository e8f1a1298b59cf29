"""Runs in progress. Each has its own thread, so it outlives the request that started it."""

import asyncio
import logging
import secrets
import threading
import time
from collections import abc
from contextlib import closing
from dataclasses import dataclass, field
from typing import Literal

from sdr_app.store.errors import NotFoundError
from sdr_core import limits
from sdr_core.drafting.events import Event, Selected
from sdr_core.errors import InputError, ResourceError, SdrError

log = logging.getLogger(__name__)

IDLE_TIMEOUT_SECONDS = 8.0
"""A job that no client has polled for this long is cancelled. It covers a page reload."""
_POLL_INTERVAL_SECONDS = 0.02
_PREEMPTION_INTERVAL_SECONDS = 0.1
_SHUTDOWN_TIMEOUT_SECONDS = 2


class ConfirmationRequiredError(InputError):
    """The request succeeds if it is repeated with the gate overridden, or with consent to send the pixels."""

    def __init__(self, message: str, kind: Literal["override", "consent"]) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class JobResult:
    run_id: str | None = None
    error: str | None = None
    confirmation: str | None = None
    """`ConfirmationRequiredError.kind`, if that was the error."""


@dataclass(eq=False)
class Job:
    reader: str
    generate_events: abc.Callable[[], abc.Generator[Event]]
    save_events: abc.Callable[[list[Event], str | None], str | None]
    """Stores the events and the error message, and returns the run's id."""
    study_id: str = ""
    film_id: str = ""
    is_blinded: bool = False
    is_prefetch: bool = False
    """True until a client polls the job. Any interactive job preempts a prefetch job."""
    stored_events: abc.Sequence[Event] = ()
    run_id: str | None = None
    """The stored run that this job extends. `stored_events` are its events."""
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    events: list[Event] = field(default_factory=list)
    result: JobResult | None = None
    _polled_at: float = field(default_factory=time.monotonic)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def is_idle(self) -> bool:
        return time.monotonic() - self._polled_at > IDLE_TIMEOUT_SECONDS

    async def wait(self, event_count: float = float("inf"), timeout: float = 1) -> None:
        """Keep the job alive until it ends, has more than `event_count` events, or `timeout` seconds pass."""
        deadline = time.monotonic() + timeout
        if self.is_prefetch:
            with self._lock:
                self.is_prefetch = False
        while True:
            self._polled_at = time.monotonic()
            if self.result or len(self.events) > event_count or self._polled_at >= deadline:
                return
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)

    def add_event(self, event: Event) -> None:
        """Ignored once the job has ended, so that clients see only the events that were stored.

        `Selected` ends the job, so that no client shows a chosen draft whose run has no id yet.
        """
        with self._lock:
            if not self.result:
                self.events.append(event)
            if isinstance(event, Selected):
                self.end()

    def get_snapshot(self) -> tuple[JobResult | None, list[Event]]:
        with self._lock:
            return self.result, list(self.events)

    def reset_if_prefetch(self) -> bool:
        with self._lock:
            if self.is_prefetch:
                self.events.clear()
            return self.is_prefetch

    def end(self, error: SdrError | None = None, *, save: bool = True) -> None:
        """Idempotent. The job's thread releases the model at its next event."""
        with self._lock:
            if self.result:
                return
            run_id, message = self.run_id, str(error) if error else None
            try:
                if save and self.events:
                    run_id = self.save_events(self.events, message)
            except SdrError as save_error:
                message = f"The run was not stored. {save_error}"
            finally:
                kind = error.kind if isinstance(error, ConfirmationRequiredError) else None
                self.result = JobResult(run_id, message, kind)


class JobQueue:
    def __init__(self) -> None:
        self._threads: dict[Job, threading.Thread] = {}
        self._lock = threading.RLock()

    def start(self, job: Job) -> Job:
        for other in self.list_active():
            if job.is_prefetch and other.is_prefetch and other.reader == job.reader:
                other.end(save=False)
        with self._lock:
            # An ended job is kept until it is idle, for a client that has yet to poll it.
            self._threads = {j: thread for j, thread in self._threads.items() if thread.is_alive() or not j.is_idle}
            if sum(not other.is_prefetch for other in self.list_active()) >= limits.QUEUE_DEPTH:
                raise ResourceError(f"The limit of {limits.QUEUE_DEPTH} runs at once is reached; try again shortly.")
            self._threads[job] = threading.Thread(target=self._run_job, args=(job,), daemon=True)
            self._threads[job].start()
        return job

    def list_active(self, study_id: str | None = None) -> list[Job]:
        with self._lock:
            return [job for job in self._threads if not job.result and study_id in (None, job.study_id)]

    def has_interactive_job(self) -> bool:
        return any(not job.is_prefetch for job in self.list_active())

    def get(self, job_id: str, reader: str) -> Job:
        with self._lock:
            for job in self._threads:
                if job.id == job_id and job.reader == reader and not job.is_blinded:
                    return job
        raise NotFoundError("That run has ended; open the study again.")

    def close(self) -> None:
        """End all jobs, saving the events of interactive ones, and join their threads."""
        for job in self.list_active():
            job.end(save=not job.is_prefetch)
        deadline = time.monotonic() + _SHUTDOWN_TIMEOUT_SECONDS
        for thread in list(self._threads.values()):
            thread.join(max(0, deadline - time.monotonic()))

    def _run_job(self, job: Job) -> None:
        try:
            while not job.result:
                if self._is_preempted(job):
                    time.sleep(_PREEMPTION_INTERVAL_SECONDS)
                else:
                    self._consume_events(job)
        except SdrError as error:
            job.end(error, save=not job.is_prefetch)
        except Exception:
            log.exception("A run failed.")
            job.end(SdrError("Drafting failed; see the server's log."), save=not job.is_prefetch)

    def _consume_events(self, job: Job) -> None:
        with closing(job.generate_events()) as events:
            for event in events:
                if job.is_idle and not job.is_prefetch:
                    job.end(save=False)
                # A preempted job restarts: pausing it would block the runs that share its forward passes.
                if job.result or (self._is_preempted(job) and job.reset_if_prefetch()):
                    return
                job.add_event(event)
        job.end()

    def _is_preempted(self, job: Job) -> bool:
        return job.is_prefetch and self.has_interactive_job()
