"""The rewards of one GRPO step, beside one batched sentence-transformers `encode` of the step's distinct sentences.

Open-i reports stand in as references and completions. `ratio` is for the first steps of a run, when most sentences are
new. `ratio_repeated` is the limit for a long run, when every sentence is cached.
"""

import argparse
import random
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np
from sentence_transformers import SentenceTransformer

from benchmarks.timing import summarize_seconds, time_interleaved
from sdr_core.acceleration import select_device, select_dtype
from sdr_core.corpus.default import read_openi_reports
from sdr_core.scoring.encoder import DIMENSIONS, MODEL
from sdr_core.training.rewards import REWARDS

GROUP_SIZE = 8


class StepEncoder:
    """Stock sentence-transformers. A reward's first `encode` holds all of its sentences, so there is one batch."""

    def __init__(self, model: SentenceTransformer) -> None:
        self._model, self._vectors = model, dict[str, np.ndarray]()

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        if not self._vectors:
            self._vectors.update(zip(texts, self._model.encode(texts, normalize_embeddings=True), strict=True))
        return np.array([self._vectors[text] for text in texts], np.float32).reshape(-1, DIMENSIONS)


def build_baseline_rewards(names: Sequence[str]) -> list[Callable[..., list[float]]]:
    """The same reward functions, with a new `StepEncoder` for each call."""
    model = SentenceTransformer(MODEL, device=str(select_device())).to(select_dtype(select_device()))

    def bind_encoder(reward: Callable[..., list[float]]) -> Callable[..., list[float]]:
        return wraps(reward)(lambda *args, **kwargs: reward(*args, **kwargs, encoder=StepEncoder(model)))

    return [bind_encoder(REWARDS[name]) for name in names]


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks reward", description=__doc__)
    parser.add_argument("--reward", choices=["clinical", "chamfer", "hausdorff"], default="clinical")
    parser.add_argument("--steps", type=int, default=6)
    parser.add_argument("--groups", type=int, default=4, help=f"groups of {GROUP_SIZE} in a step")
    options = parser.parse_args(argv)

    reports = [str(report) for report in read_openi_reports().values() if report.findings and report.impression]
    generator, completion_count = random.Random(0), GROUP_SIZE * options.groups
    warm_up, *steps = (
        (generator.sample(reports, completion_count), sorted(generator.sample(reports, options.groups) * GROUP_SIZE))
        for _ in range(options.steps + 1)
    )
    reward, (baseline_reward,) = REWARDS[options.reward], build_baseline_rewards([options.reward])
    expected, actual = [], []
    seconds = time_interleaved(
        {
            "baseline": lambda step: expected.append(baseline_reward(*step)),
            "ours": lambda step: actual.append(reward(*step)),
        },
        steps,
        warm_up,
    )
    seconds |= time_interleaved({"ours_repeated": lambda step: reward(*step)}, steps, warm_up)
    medians = {name: float(np.median(times)) for name, times in seconds.items()}
    return {
        "ratio": round(medians["baseline"] / medians["ours"], 1),
        "ratio_repeated": round(medians["baseline"] / medians["ours_repeated"], 1),
        **{name: summarize_seconds(times) for name, times in seconds.items()},
        "largest_difference": round(float(np.abs(np.subtract(expected, actual)).max()), 4),
        "completions_per_step": completion_count,
    }
