"""`sdr train screener`: trains and calibrates a screener, and writes its files."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from filelock import FileLock
from matplotlib.figure import Figure

import sdr_models
from sdr_core.acceleration import select_device
from sdr_core.datasets.labels import ABNORMAL
from sdr_core.datasets.manifest import Split
from sdr_core.errors import InputError
from sdr_core.files import create_file_atomically
from sdr_core.modeling.calibration import write_calibration
from sdr_core.modeling.checkpoint import CALIBRATION_FILE, SCREENER_FILE
from sdr_core.modeling.maps import summarize_maps
from sdr_core.modeling.network import Network, load_network, save_network
from sdr_core.training.recipe import Recipe, ScreenerRecipe
from sdr_core.training.runs import describe_stage, prepare_output_directory
from sdr_core.training.screener.calibration import Calibrator
from sdr_core.training.screener.dataset import FilmDataset, decode_films
from sdr_core.training.screener.reliability import add_reliability
from sdr_core.training.screener.stages import StageRunner
from sdr_core.training.studies import Manifests, read_manifests

HISTORY_FILE = "screener.json"


def train_screener(recipe: Recipe, manifest_paths: Sequence[Path], output_directory: Path) -> None:
    """Trains into `output_directory`, or resumes the run that is there.

    Of several processes, one trains. The others wait on a file lock, since a process group's barrier would time out.
    """
    if recipe.screener is None:
        raise InputError(f"The recipe {recipe.name} has no [screener].")
    start = _load_start(recipe.screener) if recipe.screener.start else None
    manifests = read_manifests(manifest_paths)
    _check_splits(manifests, recipe.screener)
    history = [describe_stage("screener", recipe, manifest_paths)]
    output_directory.mkdir(parents=True, exist_ok=True)
    with FileLock(output_directory / ".lock"):
        work_directory = prepare_output_directory(output_directory, history)
        if not (output_directory / HISTORY_FILE).exists():
            _fit_screener(manifests, recipe.screener, recipe.seed, start, work_directory, output_directory)
            with create_file_atomically(output_directory / HISTORY_FILE) as path:
                path.write_text(json.dumps(history, indent=1))


def plot_curves(curves: Mapping[str, Sequence[Mapping[str, Any]]], path: Path) -> None:
    """One panel a stage: for each manifest, the mean AUC on val over the outputs that it labels."""
    figure = Figure(figsize=(3 * len(curves) + 1, 3), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for axes, (stage, points) in zip(panels, curves.items(), strict=True):
        for source in range(len(points[0]["auc"])):
            # An output that is not trained yet has a constant score, and an AUC of exactly 0.5.
            means = [fmean([auc for auc in p["auc"][source] if auc not in (None, 0.5)] or [0.5]) for p in points]
            axes.plot([p["films_seen"] / 1000 for p in points], means, marker=".", label=f"manifest {source + 1}")
        axes.set(title=stage, xlabel="thousands of films seen")
    panels[0].set_ylabel("mean AUC on val")
    panels[0].legend()
    figure.savefig(path)


def _load_start(recipe: ScreenerRecipe) -> Network:
    directory = sdr_models.SERVED if recipe.start == "served" else Path(recipe.start)
    network, metadata = load_network(directory / SCREENER_FILE)
    if metadata.get("outputs") != [*recipe.findings, ABNORMAL]:
        raise InputError(
            f"The outputs of screener.start ({recipe.start}) must be screener.findings, in that order. "
            'To train from the backbone instead, set screener.start="".'
        )
    return network


def _check_splits(manifests: Manifests, recipe: ScreenerRecipe) -> None:
    if not any(study.split is Split.VAL for study in manifests[0]):
        raise InputError("The first manifest needs val studies, on which the screener's thresholds are chosen.")
    if len({s.patient_id or s.study_id for s in manifests[0] if s.split is Split.TRAIN}) < recipe.folds:
        raise InputError(f"The first manifest needs at least {recipe.folds} training patients, one for each fold.")


def _fit_screener(
    manifests: Manifests,
    recipe: ScreenerRecipe,
    seed: int,
    start: Network | None,
    work_directory: Path,
    output_directory: Path,
) -> None:
    studies = [study for manifest in manifests for study in manifest]
    outputs, pixels_path = [*recipe.findings, ABNORMAL], work_directory / "pixels.npy"
    pixels = decode_films(studies, recipe.image_size, pixels_path)
    dataset = FilmDataset.build(manifests, outputs, pixels, select_device())
    trained = StageRunner(studies, dataset, recipe, seed, work_directory, start).train()

    rows = trained.held_out_rows
    sources, labels = (np.asarray(tensor.cpu())[rows] for tensor in (dataset.sources, dataset.labels))
    summaries = [summarize_maps(maps) for maps in trained.held_out_maps]
    held_out = [studies[row] for row in rows]
    calibration = Calibrator(held_out, sources, labels, summaries, recipe).calibrate()
    calibration = add_reliability(calibration, held_out, labels, trained.held_out_maps, recipe.population)
    write_calibration(calibration, output_directory / CALIBRATION_FILE)
    save_network(trained.network, {"size": recipe.image_size, "outputs": outputs}, output_directory / SCREENER_FILE)
    (output_directory / "curves.json").write_text(json.dumps({"outputs": outputs, "stages": trained.curves}))
    plot_curves(trained.curves, output_directory / "curves.png")
    pixels_path.unlink()
