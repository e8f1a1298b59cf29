from pathlib import Path

import numpy as np
import pytest

from sdr_core.datasets.labels import Box
from sdr_core.datasets.manifest import ManifestStudy, Split
from sdr_core.modeling.maps import MapSummary
from sdr_core.training.recipe import read_recipe
from sdr_core.training.screener.calibration import Calibrator

FINDINGS = ["effusion", "mass", "nodule", "fracture"]
FILM_COUNT = 2000


def calibrate_films(side_signal=5.0, ap_shift=0.0, first_miss_scale=1):
    """Effusion and mass are visible, nodule is noise, and fracture has ten cases. Every effusion is on one side."""
    generator = np.random.default_rng(0)
    labels = (generator.random((FILM_COUNT, 4)) < 0.1).astype(float)
    labels[:, 3] = np.arange(FILM_COUNT) < 10
    is_right, is_ap = generator.random((2, FILM_COUNT)) < 0.5
    logits = generator.normal(size=labels.shape) + labels * [4, 2, 0, 8] - 4 + ap_shift * is_ap[:, None]
    gaps = generator.normal(size=FILM_COUNT) + side_signal * (2 * is_right - 1)
    studies = [
        ManifestStudy(
            str(row),
            Split.VAL,
            Path(),
            view="AP" if is_ap[row] else "PA",
            boxes=(Box("effusion", x, 0.6, x + 0.3, 0.9),),
        )
        for row, x in enumerate(np.where(is_right, 0.1, 0.6))
    ]
    summaries = [[MapSummary(logit, gap, 0.5) for logit in row] for row, gap in zip(logits, gaps, strict=True)]
    settings = f"screener = {{ findings = {FINDINGS}, unreported = [], first_miss_scale = {first_miss_scale} }}"
    recipe = read_recipe("served", [settings]).screener
    calibration = Calibrator(studies, np.arange(FILM_COUNT) % 2, labels, summaries, recipe).calibrate()
    return {entry.finding: entry for entry in calibration.findings}, logits, labels == 1, is_ap


def test_a_finding_that_the_network_cannot_see_is_never_reported():
    entries, *_ = calibrate_films()
    assert entries["nodule"].report_above is None
    assert entries["effusion"].hits > 0.8 * entries["effusion"].positives


def test_a_finding_with_too_few_cases_is_never_ruled_out():
    assert calibrate_films()[0]["fracture"].rule_out_below is None


def test_few_positives_of_either_view_are_ruled_out():
    entries, logits, is_positive, is_ap = calibrate_films(ap_shift=-1.5)
    is_ruled_out = logits[:, 0] < entries["effusion"].rule_out_below
    assert 0.03 < is_ruled_out[is_positive[:, 0] & is_ap].mean() <= 0.07
    assert is_ruled_out[~is_positive[:, 0]].mean() > 0.6


def test_the_first_manifests_miss_rate_is_scaled():
    entries, logits, is_positive, _ = calibrate_films(first_miss_scale=0.2)
    assert np.mean(logits[::2, 0][is_positive[::2, 0]] < entries["effusion"].rule_out_below) <= 0.2 * 0.055


def test_a_critical_finding_is_reported_on_few_films_without_it():
    entries, logits, is_positive, _ = calibrate_films()
    assert np.mean(logits[~is_positive[:, 1], 1] >= entries["mass"].report_above) == pytest.approx(0.055, abs=0.015)


def test_a_side_is_stated_only_where_it_is_rarely_the_opposite_one():
    summary = MapSummary(logit=2, side_gap=5, centre_y=0.5)
    assert calibrate_films(side_signal=5)[0]["effusion"].describe(summary).side == "right"
    assert calibrate_films(side_signal=0)[0]["effusion"].describe(summary).side is None
