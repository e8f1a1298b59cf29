"""Film to selected draft while another process keeps one core busy, against one thread on the idle machine.

Each side is a new process that drafts the same films with the same seeds. Model loading is not timed.
"""

import json
import os
import subprocess
import sys
from statistics import median
from typing import Any

from benchmarks import films
from benchmarks.timing import summarize_seconds, time_interleaved
from sdr_core.settings import Settings
lazy from sdr_core.drafting.drafter import Drafter


def main(argv: list[str]) -> dict[str, Any]:
    parser = films.create_parser("contention", __doc__, film_count=8)
    parser.add_argument("--worker", action="store_true", help="time the runs in this process (internal)")
    options = parser.parse_args(argv)
    if options.worker:
        drafter, radiographs = Drafter.load(options.model), films.load_films(options.films, options.count + 1)

        def draft_film(index: int) -> None:
            list(drafter.draft(radiographs[index], Settings(seed=index), override=True))

        return time_interleaved({"seconds": draft_film}, range(1, len(radiographs)), warm_up=0)

    def time_worker(**environment: str) -> list[float]:
        command = [sys.executable, "-m", "benchmarks", "contention", "--worker", *argv]
        return json.loads(subprocess.check_output(command, env=os.environ | environment))["seconds"]

    one_thread = time_worker(OMP_NUM_THREADS="1")
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy_process:
        try:
            contended = time_worker(OMP_NUM_THREADS=str(os.process_cpu_count()))
        finally:
            busy_process.kill()
    ratio = median(one_thread) / median(contended)
    return {
        "one_thread_idle": summarize_seconds(one_thread),
        "one_core_busy": summarize_seconds(contended),
        "times_as_long": round(1 / ratio, 2),
        "ratio": round(ratio, 2),
    }
