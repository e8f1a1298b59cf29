"""A small manifest and drafts file in model-written words, and simulated readers."""

import csv

import numpy as np
from PIL import Image

from sdr_app.services.experiments.creation import create_experiment
from sdr_app.services.experiments.sources import read_manifest_studies
from sdr_app.store.answers import Answer
from sdr_app.store.protocols import Protocol
from tests.app.store.samples import BIG_HEART, EFFUSION, NORMAL

ARM_REPORTS = {"zqalpha": EFFUSION, "zqbeta": NORMAL}


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def write_inputs(directory, study_count=4, arm_reports=ARM_REPORTS):
    """Return the paths of a manifest with the ids `zqid1`, `zqid2` and so on, and of its drafts file."""
    rng, ids = np.random.default_rng(0), [f"zqid{number}" for number in range(1, study_count + 1)]
    for name in (f"{study_id}-{view}.png" for study_id in ids for view in ("f", "l")):
        Image.fromarray(rng.integers(0, 255, (64, 64), np.uint8)).save(directory / name)
    studies = [(study_id, f"{study_id}-f.png", f"{study_id}-l.png", *BIG_HEART.texts) for study_id in ids]
    drafts = [(study_id, arm, str(report)) for study_id in ids for arm, report in arm_reports.items()]
    return (
        write_csv(directory / "studies.csv", [("study_id", "frontal", "lateral", "findings", "impression"), *studies]),
        write_csv(directory / "drafts.csv", [("study_id", "model", "text"), *drafts]),
    )


def add_experiment(store, directory, name="trial", study_count=4, arm_reports=ARM_REPORTS, **settings):
    manifest, drafts = write_inputs(directory, study_count, arm_reports)
    return create_experiment(
        store, name, Protocol(**settings), read_manifest_studies(manifest, None), [drafts], "admin"
    )


def list_tasks(store, experiment, reader):
    """The reader's tasks, in the manifest's order."""
    queue = store.annotations.get_queue(experiment, reader)
    tasks = [store.annotations.get_task(entry.item_id, reader) for entry in queue]
    return sorted(tasks, key=lambda task: store.studies.get(task.study_id).number)


def save_answer(store, task, reader, *ranked_reports, **fields):
    """Each of `ranked_reports` is a report, or a set of tied reports."""
    tiers = [tier if isinstance(tier, set) else {tier} for tier in ranked_reports]
    ranks = tuple(next((rank for rank, tier in enumerate(tiers, 1) if option in tier), None) for option in task.options)
    return store.annotations.save(task.item_id, reader, Answer(ranks, **fields), based_on=task.revision)
