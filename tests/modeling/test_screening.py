"""From score maps to cues."""

from dataclasses import replace

import numpy as np
import pytest

from sdr_core import InputError
from sdr_core.drafting.prompts import format_prompt
from sdr_core.modeling.calibration import Calibration, FindingCalibration, read_calibration, write_calibration
from sdr_core.modeling.cue import Cue, CuedFinding, ObservedFrequency
from sdr_core.reports.claims import ACUTE_FINDINGS
from sdr_core.reports.details import Side, Zone

CALIBRATION = Calibration(
    (
        FindingCalibration(
            "effusion", 0, 0, 2, -3, one_side_above=2, both_sides_below=1, lower_zone_above=0.6, has_region=True
        ),
        FindingCalibration("mass", 1, rule_out_below=-5),
        FindingCalibration("nodule", 2, rule_out_below=-5),
    ),
    {"lung disease": {"mass": -4, "nodule": -4}},
)


def screen_logits(*logits):
    return CALIBRATION.interpret_maps(np.tile(np.array(logits, float)[:, None, None], (1, 8, 8)))


@pytest.mark.parametrize(
    ("logit", "reported", "ruled_out"), [(4, {"effusion"}, ()), (-2, set(), ()), (-4, set(), ("effusion",))]
)
def test_a_finding_is_reported_open_or_ruled_out(logit, reported, ruled_out):
    screening = screen_logits(logit, 0, 0)
    assert (screening.reported, screening.ruled_out) == (reported, ruled_out)
    assert {screening.sample_cue(0, draft).names for draft in range(8)} == {tuple(reported)}


def test_a_general_denial_rules_out_all_that_it_covers_or_nothing_more():
    assert screen_logits(0, -4.5, -4.5).ruled_out == ("mass", "nodule")
    assert screen_logits(0, -4.5, -3).ruled_out == ()
    assert screen_logits(0, -6, -3).ruled_out == ("mass",)


def test_drafts_differ_near_the_threshold_and_hedge_below_certainty():
    def list_cues(logit):
        return {format_prompt("$cue", screen_logits(logit, 0, 0).sample_cue(1, draft)) for draft in range(16)}

    assert list_cues(0) == {"none", "possible bilateral effusion"}
    assert list_cues(4) == {"bilateral effusion"}


@pytest.mark.parametrize(("columns", "side"), [([1], Side.RIGHT), ([6], Side.LEFT), ([1, 6], Side.BILATERAL)])
def test_the_side_is_the_patients_and_each_side_has_its_region(columns, side):
    maps = np.full((3, 8, 8), -4.0)
    maps[0, 6, columns] = 9
    (cued,) = CALIBRATION.interpret_maps(maps).sample_cue(0, 0).findings
    assert (cued.side, cued.zone) == (side, Zone.LOWER)
    centres = [((left + right) / 2, (top + bottom) / 2) for left, top, right, bottom in (r.box for r in cued.regions)]
    assert centres == [pytest.approx(((column + 0.5) / 8, 6.5 / 8), abs=0.01) for column in columns]


def test_a_reported_finding_withdraws_the_denials_that_would_contradict_it():
    ruled_out = (*ACUTE_FINDINGS, "nodule")
    assert format_prompt("$denials", Cue.build([], ruled_out)).endswith("acute disease, lung disease")
    cue = Cue.build([CuedFinding("opacity")], ruled_out)
    assert format_prompt("$denials", cue) == "edema, effusion, pneumothorax"
    assert (
        format_prompt("$cue; $ruled_out", cue)
        == "opacity; pneumothorax, mass, edema, effusion, atelectasis, congestion, nodule"
    )


@pytest.mark.parametrize(
    ("logit", "probability", "counts"), [(-9, 0.0, (1, 100)), (0.5, 0.5, (20, 40)), (3, 0.993, (27, 30))]
)
def test_a_prediction_has_the_probability_and_frequency_of_its_score(logit, probability, counts, tmp_path):
    bins = ((-6, 1, 100), (0, 20, 40), (2, 27, 30))
    entry = replace(CALIBRATION.findings[0], probability_fit=(2, -1), score_bins=bins, region_cases=30)
    write_calibration(Calibration((entry,), population="hospital A"), tmp_path / "calibration.json")
    maps = np.full((1, 8, 8), float(logit))
    (prediction,) = read_calibration(tmp_path / "calibration.json").interpret_maps(maps).predictions
    assert prediction.probability == pytest.approx(probability, abs=1e-3)
    assert (prediction.frequency, prediction.is_localized) == (ObservedFrequency(*counts, "hospital A"), True)


def test_a_calibration_without_a_fit_gives_no_probability_frequency_or_localization():
    (prediction,) = screen_logits(4, 0, 0).predictions
    assert (prediction.probability, prediction.frequency, prediction.is_localized) == (None, None, False)


def test_a_calibration_round_trips_and_a_damaged_file_is_refused(tmp_path):
    path = tmp_path / "calibration.json"
    write_calibration(CALIBRATION, path)
    assert read_calibration(path) == CALIBRATION
    path.write_text("{}")
    with pytest.raises(InputError, match="missing or damaged"):
        read_calibration(path)
