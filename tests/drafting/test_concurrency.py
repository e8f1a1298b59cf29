import itertools
import threading

from sdr_core.drafting.concurrency import MAX_CONCURRENT_RUNS, map_runs


def test_runs_overlap_and_results_keep_the_input_order():
    barrier = threading.Barrier(MAX_CONCURRENT_RUNS, timeout=30)

    def generate_events(item):
        barrier.wait()
        yield item

    items = range(3 * MAX_CONCURRENT_RUNS)
    assert list(map_runs(lambda item, collect: collect(generate_events(item)), items)) == [[item] for item in items]


def test_closing_stops_the_active_runs_and_starts_no_others():
    started, closed = set(), set()

    def generate_events(item):
        started.add(item)
        try:
            yield from itertools.count() if item else ()
        finally:
            closed.add(item)

    results = map_runs(lambda item, collect: collect(generate_events(item)), range(100))
    assert next(results) == []
    results.close()
    assert started == closed
    assert len(started) <= 1 + MAX_CONCURRENT_RUNS
