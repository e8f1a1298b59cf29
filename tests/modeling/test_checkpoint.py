import json
import shutil
from pathlib import Path

import pytest
import torch

import sdr_models
from sdr_core import InputError
from sdr_core.imaging.loading import load_radiograph, sample_film
from sdr_core.modeling.checkpoint import Checkpoint, Detection
from sdr_core.modeling.weights import load_base

FORMAT_1 = Path(__file__).parent / "checkpoint_format_1"


def test_a_checkpoint_of_format_1_opens_whole():
    checkpoint = Checkpoint.open(FORMAT_1)
    assert checkpoint.precision == {"cardiomegaly": 0.5}
    assert checkpoint.checked_findings == ("cardiomegaly",)
    assert checkpoint.template.read_text() == "Report: $cue."
    screening = checkpoint.screener.screen(load_radiograph(sample_film()))
    assert [(p.cued.finding, p.margin) for p in screening.predictions] == [("cardiomegaly", pytest.approx(4, abs=0.1))]
    assert not screening.ruled_out
    assert not checkpoint.is_calibrated

    merged, _ = checkpoint.load(torch.float32)
    base = load_base(checkpoint.metadata.base, torch.float32)
    weights = [model.model.text_model.layers[0].self_attn.k_proj.weight for model in (merged, base)]
    assert torch.allclose(weights[0] - weights[1], torch.tensor(0.125), atol=1e-4)


@pytest.mark.parametrize("directory", [FORMAT_1, sdr_models.SERVED])
def test_metadata_is_written_with_the_keys_that_were_read(directory, tmp_path):
    Checkpoint.open(directory).metadata.write(tmp_path)
    written, expected = (json.loads((path / "checkpoint.json").read_text()) for path in (tmp_path, directory))
    assert written == expected


def test_a_newer_or_damaged_checkpoint_is_refused(tmp_path):
    metadata = json.loads((FORMAT_1 / "checkpoint.json").read_text())
    (tmp_path / "checkpoint.json").write_text(json.dumps({**metadata, "format": 3}))
    with pytest.raises(InputError, match="newer release"):
        Checkpoint.open(tmp_path)
    (tmp_path / "checkpoint.json").write_text("{")
    with pytest.raises(InputError, match="damaged"):
        Checkpoint.open(tmp_path)


def test_a_partially_saved_checkpoint_is_refused(tmp_path):
    shutil.copytree(FORMAT_1, tmp_path / "partial", ignore=shutil.ignore_patterns("checkpoint.json"))
    with pytest.raises(InputError, match="not a model"):
        Checkpoint.open(tmp_path / "partial")


def test_a_denial_is_checked_only_with_enough_sensitivity_on_enough_cases():
    assert Detection(positives=30, named=40, hits=21).is_reliable
    assert not Detection(positives=30, named=40, hits=20).is_reliable
    assert not Detection(positives=29, named=29, hits=29).is_reliable


def test_the_served_checkpoint_is_under_50_megabytes():
    assert 1e6 < sum(path.stat().st_size for path in sdr_models.SERVED.rglob("*")) < 50e6
