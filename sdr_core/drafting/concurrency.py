"""Runs many drafting jobs at once, so that they share a local model's forward passes or hide an endpoint's latency."""

import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing

from sdr_core.drafting.events import Event

MAX_CONCURRENT_RUNS = 4

type EventCollector = Callable[[Generator[Event]], list[Event]]


def map_runs[Item, Result](
    function: Callable[[Item, EventCollector], Result], items: Iterable[Item], thread_count: int = MAX_CONCURRENT_RUNS
) -> Generator[Result]:
    """Yield `function(item, collect_events)` for each item, in order.

    `function` must consume its run through `collect_events`. When this generator is closed or interrupted, as by
    Ctrl-C, every active run then stops at its next event.
    """
    cancelled = threading.Event()

    def collect_events(events: Generator[Event]) -> list[Event]:
        collected = []
        with closing(events):
            for event in events:
                if cancelled.is_set():
                    raise CancelledError
                collected.append(event)
        return collected

    pool = ThreadPoolExecutor(thread_count)
    try:
        yield from pool.map(lambda item: function(item, collect_events), items, buffersize=4 * thread_count)
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
