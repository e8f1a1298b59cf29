"""A reader experiment at size: creation from a manifest, opening the next study, and results.

The films are synthetic and the answers random. `ratio` is the smallest of the three limits over its measured time.
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from PIL import Image

from sdr_app.services.experiments.differences import classify_differences
from sdr_app.services.experiments.measures import MEASURE_LABELS
from sdr_app.services.experiments.report import render_report
from sdr_app.services.experiments.results import compute_experiment_results
from sdr_app.store.annotations import TaskState
from sdr_app.store.answers import Answer, ErrorKind, ErrorMark
from sdr_app.store.database import Database
from sdr_app.store.items import Experiment
from sdr_app.store.schema.experiments import answers, assignments
from sdr_app.store.serialization import serialize_answer
from sdr_app.store.store import Store
from sdr_core.imaging.loading import read_radiograph

_LIMIT_SECONDS = {"create": 60, "next_study": 0.3, "results": 2}
_ARMS = ("a", "b", "c")
_NORMAL_SENTENCES = ("The heart is normal in size.", "No pneumothorax.", "The bones are intact.", "No effusion.")


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks experiment", description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--readers", type=int, default=10, help="each answers every study")
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        manifest, drafts = write_inputs(directory, options.studies)
        start = time.perf_counter()
        command = ["experiment", "create", "benchmark", manifest, "--drafts", drafts, "--data-dir", directory / "data"]
        subprocess.run([sys.executable, "-m", "sdr_app", *map(str, command)], check=True, stdout=sys.stderr)
        seconds = {"create": time.perf_counter() - start}
        with closing(Store(directory / "data")) as store:
            experiment = store.experiments.get("benchmark")
            insert_answers(store, experiment, directory / "data/sdr.sqlite", options.readers)
            results_seconds = [_time_results(store, experiment) for _ in range(4)]
            seconds["results"] = median(results_seconds[1:])
            seconds["next_study"] = median(_time_next_study(store, experiment) for _ in range(min(options.studies, 20)))
    return {
        "studies": options.studies,
        "answers": options.studies * options.readers,
        **{f"{name}_seconds": round(value, 3) for name, value in seconds.items()},
        "first_results_seconds": round(results_seconds[0], 3),
        "ratio": round(min(limit / seconds[name] for name, limit in _LIMIT_SECONDS.items()), 2),
    }


def write_inputs(directory: Path, study_count: int) -> tuple[Path, Path]:
    """Each study has a frontal and a lateral JPEG of 256 x 256 pixels, a reference, and a draft of each arm."""
    pixel_rng, rng = np.random.default_rng(0), random.Random(0)
    studies: list[tuple[object, ...]] = [("study_id", "frontal", "lateral", "findings", "impression")]
    drafts: list[tuple[object, ...]] = [("study_id", "model", "text")]
    for index in range(study_count):
        names = f"{index}-frontal.jpg", f"{index}-lateral.jpg"
        for name in names:
            Image.fromarray(pixel_rng.integers(0, 255, (16, 16), np.uint8)).resize((256, 256)).save(directory / name)
        studies.append((index, *names, " ".join(_NORMAL_SENTENCES), "No acute disease."))
        for arm, size in zip(_ARMS, rng.sample(range(3, 60), len(_ARMS)), strict=True):
            nodule = f"There is a {size} mm nodule in the {rng.choice(['left', 'right'])} lung."
            drafts.append(
                (index, arm, f"Findings: {nodule} {' '.join(rng.sample(_NORMAL_SENTENCES, 3))}\nImpression: Nodule.")
            )
    for name, rows in (("studies.csv", studies), ("drafts.csv", drafts)):
        with (directory / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return directory / "studies.csv", directory / "drafts.csv"


def insert_answers(store: Store, experiment: Experiment, path: Path, reader_count: int) -> None:
    """In one transaction, with random automatic measures. Saving each answer would take minutes."""
    rng, indices = random.Random(0), range(len(_ARMS))
    item_ids = [entry.item_id for entry in store.annotations.get_queue(experiment, "")]
    keys = [{"item_id": item_id, "reader": f"reader-{n}"} for item_id in item_ids for n in range(reader_count)]

    def create_answer() -> dict[str, Any]:
        mark = ErrorMark(rng.choice(indices), 0, ErrorKind.FALSE_FINDING, significant=rng.random() < 0.5)
        ranks = tuple(index + 1 for index in rng.sample(indices, len(indices)))
        return serialize_answer(Answer(ranks, error_marks=(mark,), seconds=rng.uniform(5, 60)))

    with closing(Database(path)) as database, database.begin_write() as connection:
        connection.execute(assignments.insert(), [key | {"options": [[index] for index in indices]} for key in keys])
        connection.execute(answers.insert(), [key | {"revision": 1, "answer": create_answer()} for key in keys])
    store.experiments.save_measures(
        {item_id: [{key: rng.random() for key in MEASURE_LABELS} for _ in _ARMS] for item_id in item_ids}
    )


def _time_results(store: Store, experiment: Experiment) -> float:
    """From the database to the rendered tables and plots."""
    start = time.perf_counter()
    render_report(compute_experiment_results(store, experiment))
    return time.perf_counter() - start


def _time_next_study(store: Store, experiment: Experiment) -> float:
    """The server's work to open a study: the queue, the options with their differences, and the decoded films."""
    start = time.perf_counter()
    entry = next(entry for entry in store.annotations.get_queue(experiment, "timed") if entry.state is TaskState.NEW)
    task = store.annotations.get_task(entry.item_id, "timed")
    assert task
    classify_differences(task.options)
    for film in store.studies.open(task.study_id, "timed").films:
        read_radiograph(store.studies.read(film))
    seconds = time.perf_counter() - start
    store.annotations.save(task.item_id, "timed", Answer((1, None, None)), based_on=0)
    return seconds
