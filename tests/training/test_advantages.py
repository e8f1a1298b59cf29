import subprocess
import sys

import pytest

from sdr_core import InputError, parse_report
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.training.advantages import score_group
from sdr_core.training.curves import read_curves

TEXT = "Findings: Small left pleural effusion.\nImpression: Left pleural effusion."


def test_equal_rewards_have_no_advantage():
    assert score_group([TEXT] * 3, parse_report(TEXT), weights={"format": 0.1}).advantages == [0, 0, 0]


def test_a_single_completion_is_no_group():
    with pytest.raises(InputError, match="at least 2 completions, got 1"):
        score_group([TEXT], parse_report(TEXT))


def test_the_served_curves_reach_the_step_that_each_stage_kept():
    checkpoint = Checkpoint.open()
    validated = {curve.stage: curve.steps for curve in read_curves(checkpoint) if curve.name == "finding_f1"}
    kept = {entry["stage"]: entry["step"] for entry in checkpoint.metadata.training if entry["stage"] != "screener"}
    assert kept.keys() == validated.keys()
    assert all(step in validated[stage] for stage, step in kept.items())


def test_advantages_and_curves_import_no_training_library():
    code = "import sys, sdr_core.training.advantages, sdr_core.training.curves; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"torch", "trl", "matplotlib"}.isdisjoint(loaded)
