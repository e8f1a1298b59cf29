"""Warm, interleaved timing, summarized by the median."""

import resource
import sys
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np


def time_interleaved[Input](
    functions: Mapping[str, Callable[[Input], object]], inputs: Sequence[Input], warm_up: Input
) -> dict[str, list[float]]:
    """Return the seconds that each function took on each input. The order of the functions rotates."""
    for function in functions.values():
        function(warm_up)
    names = list(functions)
    seconds: dict[str, list[float]] = {name: [] for name in names}
    for index, item in enumerate(inputs):
        first = index % len(names)
        for name in names[first:] + names[:first]:
            start = time.perf_counter()
            functions[name](item)
            seconds[name].append(time.perf_counter() - start)
    return seconds


def summarize_seconds(seconds: Sequence[float]) -> dict[str, float]:
    """The median and the quartiles."""
    low, median, high = np.percentile(seconds, [25, 50, 75]).round(4).tolist()
    return {"median": median, "q1": low, "q3": high}


def get_peak_gigabytes(who: int = resource.RUSAGE_SELF) -> float:
    """The peak resident set, which includes the memory-mapped weight files while they load."""
    return round(resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, 2)
