"""One GRPO optimizer step on a group of 8, with the served checkpoint and the served recipe's rewards.

The baseline is stock TRL, whose rewards call sentence-transformers' `encode` once a step. Both sides train on the same
studies in the same precision. Each side's first step is a warm-up.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

from transformers import PrinterCallback, ProgressCallback, TrainerCallback
from trl import GRPOTrainer

from benchmarks.films import OPEN_I
from benchmarks.reward import build_baseline_rewards
from benchmarks.timing import summarize_seconds
from sdr_core.datasets.manifest import read_manifest
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.training.recipe import read_recipe
from sdr_core.training.rewards import average_over_references
from sdr_core.training.writer import grpo
from sdr_core.training.writer.adapter import load_trainable_writer


class StepTimer(TrainerCallback):
    def __init__(self) -> None:
        self.seconds: list[float] = []

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        self._start = time.perf_counter()

    def on_step_end(self, _args: Any, _state: Any, control: Any, **__: Any) -> None:
        self.seconds.append(time.perf_counter() - self._start)
        control.should_save = False


def time_steps(trainer: GRPOTrainer) -> tuple[list[float], float]:
    """The seconds and the mean completion length of the steps after the first."""
    trainer.add_callback(timer := StepTimer())
    for callback in (PrinterCallback, ProgressCallback):
        trainer.remove_callback(callback)
    trainer.train()
    lengths = [entry[key] for entry in trainer.state.log_history if (key := "completions/mean_length") in entry][1:]
    return timer.seconds[1:], round(sum(lengths) / len(lengths), 1)


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks grpo", description=__doc__)
    parser.add_argument("--films", type=Path, default=OPEN_I, help="a manifest (default: Open-i in ../shared)")
    parser.add_argument("--steps", type=int, default=3, help="timed steps on each side")
    options = parser.parse_args(argv)

    start, step_count = Checkpoint.open(), options.steps + 1
    recipe = read_recipe("served", [f"grpo = {{ batch_size = 8, accumulation = 1, steps = {step_count} }}"])
    studies = [s for s in read_manifest(options.films, "train") if s.report.findings and s.report.impression]
    timed_studies = studies[:: len(studies) // step_count][:step_count]
    dataset = grpo.build_dataset(start, timed_studies, recipe.reportable, recipe.seed)
    with tempfile.TemporaryDirectory() as directory:
        proposal_reports = [study.report for study in studies if study not in timed_studies]
        ours, our_length = time_steps(grpo.build_trainer(start, dataset, proposal_reports, recipe, Path(directory)))
        model, processor = load_trainable_writer(start)
        config = grpo.build_config(recipe.grpo, recipe.seed, start.max_tokens, Path(directory))
        config.generation_kwargs = {"suppress_tokens": [processor.image_token_id]}
        rewards = list(map(average_over_references, build_baseline_rewards(list(recipe.grpo.rewards))))
        baseline, baseline_length = time_steps(GRPOTrainer(model, rewards, config, dataset, processing_class=processor))
    return {
        "ratio": round(sum(baseline) / sum(ours), 2),
        "baseline": summarize_seconds(baseline),
        "ours": summarize_seconds(ours),
        "tokens_per_completion": {"baseline": baseline_length, "ours": our_length},
    }
