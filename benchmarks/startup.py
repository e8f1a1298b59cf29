"""A new `sdr draft` process on the sample film, from start to exit, against one that only imports the model classes.

The files are in the page cache, and the models and the corpus are already downloaded and built. `ratio` is baseline
time over ours, and `times_as_long` its inverse. `interrupt_seconds` is from Ctrl-C to exit, in a batch of 60 films.
"""

import argparse
import resource
import signal
import subprocess
import sys
import time
from functools import partial
from statistics import median
from typing import Any

from benchmarks.films import list_film_paths
from benchmarks.timing import get_peak_gigabytes, summarize_seconds, time_interleaved
from sdr_core.imaging.loading import sample_film

BASELINE = "from transformers import Idefics3ForConditionalGeneration, Idefics3Processor, MPNetModel"


def run_python(arguments: list[str], _repeat_index: int) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def time_interrupt() -> float | None:
    """`None` if the batch finished before the signal arrived."""
    command = [sys.executable, "-m", "sdr_app", "draft", "--json", *map(str, list_film_paths(None, 60))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        process.stdout.readline()
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
        remaining_lines = process.stdout.readlines()
    return round(time.perf_counter() - start, 2) if process.returncode and len(remaining_lines) < 59 else None


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks startup", description=__doc__)
    parser.add_argument("--repeats", type=int, default=2)
    functions = {
        "baseline": partial(run_python, ["-c", BASELINE]),
        "cold_draft": partial(run_python, ["-m", "sdr_app", "draft", str(sample_film()), "--seed", "1"]),
    }
    seconds = time_interleaved(functions, range(parser.parse_args(argv).repeats), warm_up=0)
    ratio = median(seconds["baseline"]) / median(seconds["cold_draft"])
    return {
        **{name: summarize_seconds(times) for name, times in seconds.items()},
        "peak_gb": get_peak_gigabytes(resource.RUSAGE_CHILDREN),
        "interrupt_seconds": time_interrupt(),
        "times_as_long": round(1 / ratio, 2),
        "ratio": round(ratio, 2),
    }
