"""Throughput of the batch path of `sdr draft` and `sdr eval` (`map_runs`), against the same films one at a time.

It times decoded films to selected drafts with the default settings, and not model loading or file decoding. Both sides
use the same seeds, and start each round with an empty sentence cache.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import batched
from typing import Any

import psutil

from benchmarks import films
from benchmarks.timing import get_peak_gigabytes, time_interleaved
from sdr_core.drafting import concurrency
from sdr_core.drafting.drafter import Drafter
from sdr_core.drafting.run import Run
from sdr_core.scoring.encoder import get_default_encoder
from sdr_core.settings import Settings

FILMS_PER_ROUND = 20


def main(argv: list[str]) -> dict[str, Any]:
    parser = films.create_parser("throughput", __doc__, film_count=40)
    parser.add_argument("--threads", type=int, default=concurrency.MAX_CONCURRENT_RUNS, help="films drafted at once")
    options = parser.parse_args(argv)
    radiographs = films.load_films(options.films, options.count + 1)
    drafter = Drafter.load(options.model)
    texts: dict[tuple[int, int], list[str]] = {}

    def draft_films(thread_count: int, indices: tuple[int, ...]) -> None:
        def draft_film(index: int, collect_events: concurrency.EventCollector) -> None:
            events = drafter.draft(replace(radiographs[index]), Settings(seed=index), override=True)
            texts[thread_count, index] = [draft.text for draft in Run.of(collect_events(events)).drafts]

        get_default_encoder().clear_cache()
        list(concurrency.map_runs(draft_film, indices, thread_count))

    timed = range(1, len(radiographs))
    functions: dict[str, Callable[[tuple[int, ...]], None]] = {
        "serial": partial(draft_films, 1),
        "concurrent": partial(draft_films, options.threads),
    }
    seconds = time_interleaved(functions, list(batched(timed, FILMS_PER_ROUND, strict=False)), warm_up=(0,))
    return {
        "films": options.count,
        "threads": options.threads,
        **{f"{name}_seconds_per_film": round(sum(times) / options.count, 3) for name, times in seconds.items()},
        "films_with_the_same_drafts": sum(texts[1, index] == texts[options.threads, index] for index in timed),
        "resident_gb": round(psutil.Process().memory_info().rss / 1e9, 2),
        "peak_gb": get_peak_gigabytes(),
        "ratio": round(sum(seconds["serial"]) / sum(seconds["concurrent"]), 2),
    }
