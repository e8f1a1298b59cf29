from pathlib import Path

import numpy as np
import pytest

from sdr_core.datasets.labels import Box
from sdr_core.datasets.manifest import ManifestStudy, Split
from sdr_core.modeling.calibration import Calibration, FindingCalibration, read_calibration, write_calibration
from sdr_core.modeling.maps import summarize_maps
from sdr_core.training.screener.reliability import add_reliability


def test_reliability_is_measured_on_val_films_with_a_known_label(tmp_path):
    """The log-odds are `2 * logit - 1`. Each map peaks at the top left, where every second film has its box."""
    generator, rows = np.random.default_rng(0), np.arange(3000)
    maps = np.zeros((len(rows), 1, 4, 4)) + generator.normal(size=(len(rows), 1, 1, 1))
    maps[:, 0, 0, 0] += 3
    logits = np.array([summary.logit for summary in summarize_maps(maps[:, 0])])
    labels = (generator.logistic(size=len(rows)) < 2 * logits - 1).astype(float)
    is_train, is_counted = rows < 500, rows >= 600
    labels[is_train], labels[~is_train & ~is_counted] = 1 - labels[is_train], np.nan
    boxes = Box("mass", 0, 0, 0.4, 0.4), Box("mass", 0.6, 0.6, 1, 1)
    studies = [
        ManifestStudy("", Split.TRAIN if is_train[r] else Split.VAL, Path(), boxes=(boxes[r % 2],)) for r in rows
    ]
    entries = FindingCalibration("mass", 0, report_above=1.5, has_region=True), FindingCalibration("nodule", 0)

    calibration = add_reliability(Calibration(entries), studies, labels[:, None], maps, "our val films")

    (mass, nodule), is_hit = calibration.findings, is_counted & (logits >= 1.5) & (labels == 1)
    edges, positive_counts, film_counts = zip(*mass.score_bins, strict=True)
    assert mass.probability_fit == pytest.approx((2, -1), abs=0.25)
    assert (len(edges), edges[3], sum(film_counts), sum(positive_counts[3:])) == (6, 1.5, 2400, is_hit.sum())
    assert (mass.region_cases, mass.region_hits) == (is_hit.sum(), is_hit[::2].sum())
    assert nodule == entries[1]
    write_calibration(calibration, tmp_path / "calibration.json")
    assert read_calibration(tmp_path / "calibration.json") == calibration
