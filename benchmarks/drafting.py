"""Latency from a decoded film to the selected draft at K = 8, against stock `generate` in the same process.

Every configuration drafts the same films with the same seeds. Model loading is not timed. SDR's sentence cache starts
empty for the pruned runs and again for the unpruned ones. The baseline uses the hardware's floating-point type, and
SDR the weights that it serves: the output names both. `SDR_EXACT=1` times SDR without int8.
"""

import time
from dataclasses import replace
from statistics import median
from typing import Any

from benchmarks import films
from benchmarks.baseline import BaselineDrafter
from benchmarks.timing import get_peak_gigabytes, summarize_seconds, time_interleaved
from sdr_core.acceleration import select_device, select_dtype
from sdr_core.drafting.drafter import Drafter
from sdr_core.drafting.events import Text
from sdr_core.generators.writer_loader import select_weight_dtype
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.scoring.encoder import get_default_encoder
from sdr_core.settings import Policy, Settings
lazy from benchmarks.peer import compare_with_peer


def main(argv: list[str]) -> dict[str, Any]:
    parser = films.create_parser("drafting", __doc__, film_count=8)
    parser.add_argument("--peer", action="store_true", help="time decoding against llama.cpp: see benchmarks/peer.py")
    options = parser.parse_args(argv)
    radiographs = films.load_films(options.films, options.count + 1)
    checkpoint, drafter = Checkpoint.open(options.model), Drafter.load(options.model)
    if options.peer:
        return compare_with_peer(checkpoint, drafter, radiographs)
    first_text: dict[tuple[Policy, int], float] = {}

    def run_drafter(index: int, policy: Policy) -> None:
        start = time.perf_counter()
        # A copy, because the gate caches its result for each object.
        for event in drafter.draft(replace(radiographs[index]), Settings(seed=index, policy=policy), override=True):
            if isinstance(event, Text) and event.text:
                first_text.setdefault((policy, index), time.perf_counter() - start)

    run_drafter(0, Policy.OFF)
    peak_gigabytes, indices = get_peak_gigabytes(), range(1, len(radiographs))
    baseline = BaselineDrafter(checkpoint, drafter.corpus)
    get_default_encoder().clear_cache()
    functions = {
        "baseline": lambda index: baseline.draft(radiographs[index], Settings(seed=index)),
        "chosen_draft": lambda index: run_drafter(index, Policy.CLINICAL),
    }
    seconds = time_interleaved(functions, indices, warm_up=0)
    get_default_encoder().clear_cache()
    seconds |= time_interleaved({"pruning_off": lambda index: run_drafter(index, Policy.OFF)}, indices, warm_up=0)
    return {
        "device": select_device().type,
        "baseline_weights": str(select_dtype(select_device())),
        "sdr_weights": str(select_weight_dtype(checkpoint)),
        "films": options.count,
        **{name: summarize_seconds(times) for name, times in seconds.items()},
        "first_text": summarize_seconds([first_text[Policy.CLINICAL, index] for index in indices]),
        "peak_gb_before_baseline": peak_gigabytes,
        "ratio_pruning_off": round(median(seconds["baseline"]) / median(seconds["pruning_off"]), 2),
        "ratio": round(median(seconds["baseline"]) / median(seconds["chosen_draft"]), 2),
    }
