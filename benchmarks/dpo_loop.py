"""The closed loop with a simulated reader: an experiment on train films, DPO, then new against old on val films.

The reader prefers the draft with the fewest wrong or missed findings and, among those, the fewest words.
It takes about a quarter of an hour on one core, and resumes from `--work-directory`.
"""

import argparse
import csv
import random
import subprocess
import sys
from collections.abc import Sequence, Set
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.films import OPEN_I
from sdr_app.services.experiments.results import compute_experiment_results
from sdr_app.store.annotations import TaskState
from sdr_app.store.answers import Answer
from sdr_app.store.store import Store
from sdr_core.datasets.manifest import ManifestStudy, read_manifest
from sdr_core.evaluation.metrics.bootstrap import Bootstrap
from sdr_core.evaluation.metrics.findings import count_detections
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.report import Report
from sdr_core.reports.vocabulary import F1_FINDINGS

_READER = "simulated"


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks dpo_loop", description=__doc__)
    parser.add_argument("--work-directory", type=Path, required=True)
    parser.add_argument("--manifest", type=Path, default=OPEN_I)
    parser.add_argument("--train-films", type=int, default=32)
    parser.add_argument("--val-films", type=int, default=100)
    parser.add_argument("--val-k", type=int, default=1, help="drafts to select from on each val film")
    parser.add_argument("--start", default="served", help="the checkpoint to start from")
    options = parser.parse_args(argv)
    directory = options.work_directory.resolve()
    directory.mkdir(parents=True, exist_ok=True)
    pairs, tuned, data = directory / "pairs/pairs.jsonl", directory / "tuned", ("--data-dir", directory)
    train, val = (
        random.Random(0).sample(read_manifest(options.manifest.resolve(), split), count)
        for split, count in (("train", options.train_films), ("val", options.val_films))
    )
    with closing(Store(directory)) as store:
        if not (tuned / "checkpoint.json").exists():
            wording = ("--model", options.start, "--k", 4, "--drafts-per-arm", 4, "--keep-paraphrases")
            _run_experiment(store, directory, "wording", train, *wording)
            _run_sdr(
                "export", "--format", "pairs", "--experiment", "wording", "--include-paraphrases", "-o", pairs, *data
            )
            _run_sdr("train", "dpo", pairs, "--start", options.start, "--set", "dpo.learning_rate=1e-4", "--out", tuned)
        name = f"new-against-old-k{options.val_k}"
        _run_experiment(store, directory, name, val, "--model", options.start, "--model", tuned, "--k", options.val_k)
        return {"pairs": len(pairs.read_text().splitlines()), **_compare_checkpoints(store, name, val)}


def _run_sdr(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "sdr_app", *map(str, arguments)], check=True, stdout=sys.stderr)


def _run_experiment(store: Store, directory: Path, name: str, studies: Sequence[ManifestStudy], *flags: object) -> None:
    manifest = directory / f"{name}.csv"
    with manifest.open("w", newline="") as file:
        csv.writer(file).writerows([("study_id", "frontal"), *((study.study_id, study.frontal) for study in studies)])
    if name in [experiment.name for experiment in store.experiments.list_all()]:
        _run_sdr("experiment", "generate", name, "--data-dir", directory)
    else:
        _run_sdr("experiment", "create", name, manifest, *flags, "--data-dir", directory)
    truths = {study.frontal.name: study.true_findings for study in studies}
    for entry in store.annotations.get_queue(store.experiments.get(name), _READER):
        if entry.state is TaskState.NEW and (task := store.annotations.get_task(entry.item_id, _READER)):
            truth = truths[store.studies.get(task.study_id).get_film(task.film_id).name]
            costs = [_compute_reader_cost(option, truth) for option in task.options]
            ranks = tuple(1 if cost == min(costs) else None for cost in costs)
            store.annotations.save(task.item_id, _READER, Answer(ranks), based_on=0)


def _compute_reader_cost(report: Report, truth: Set[str]) -> tuple[int, int]:
    return len((list_named_findings(report.texts) ^ truth) & set(F1_FINDINGS)), _count_words(report)


def _count_words(report: Report) -> int:
    return len(" ".join(report.texts).split())


def _compare_checkpoints(store: Store, experiment_name: str, studies: Sequence[ManifestStudy]) -> dict[str, Any]:
    """The image-blind control gives each study the old checkpoint's draft of the previous study."""
    experiment = store.experiments.get(experiment_name)
    items = store.readings.get_experiment_record(experiment).items.values()
    truths = {study.study_id: study.true_findings for study in studies}
    old, new = ([item.drafts[arm].report for item in items] for arm in (0, 1))
    reports = {"old": old, "new": new, "image_blind": [old[-1], *old[:-1]]}
    terms = {
        name: np.array(
            [
                count_detections(list_named_findings(report.texts), truths[item.source_id or ""])["f1"]
                for item, report in zip(items, arm_reports, strict=True)
            ]
        )
        for name, arm_reports in reports.items()
    }
    bootstrap = Bootstrap(np.ones(len(items), bool))
    estimates = {f"f1_{name}": bootstrap.estimate_ratio(values) for name, values in terms.items()}
    estimates["f1_change"] = bootstrap.estimate_ratio(terms["new"], terms["old"])
    win_rate = compute_experiment_results(store, experiment).arms[1].win_rate
    return {
        "studies": len(items),
        "win_rate_new": win_rate and asdict(win_rate),
        **{name: estimate and asdict(estimate) for name, estimate in estimates.items()},
        **{f"words_{name}": round(fmean(map(_count_words, reports[name])), 1) for name in ("old", "new")},
    }
