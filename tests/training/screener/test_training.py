import json
import shutil

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from PIL import Image

from sdr_app.cli import main
from sdr_core import load_radiograph
from sdr_core.modeling.network import load_network
from sdr_core.modeling.screener import Screener
from sdr_core.training.screener.losses import compute_box_loss, compute_label_loss


def write_manifest(directory, name, film_count):
    """An effusion is a white square low on one side. The mass column is unknown throughout."""
    generator, rows = np.random.default_rng(film_count), ["frontal,split,effusion,mass,boxes"]
    for index in range(film_count):
        pixels, left = generator.integers(0, 120, (56, 56), np.uint8), (0.125, 0.625)[index % 4 // 2]
        if has_effusion := index % 2:
            pixels[35:49, int(56 * left) : int(56 * left) + 14] = 255
        Image.fromarray(pixels).save(directory / f"{name}{index}.png")
        boxes = f'"[[""effusion"", {left}, 0.625, {left + 0.25}, 0.875]]"' if has_effusion else ""
        rows.append(f"{name}{index}.png,{'val' if index % 5 == 0 else 'train'},{has_effusion},,{boxes}")
    (directory / f"{name}.csv").write_text("\n".join(rows))
    return directory / f"{name}.csv"


@pytest.fixture(scope="module")
def run_training(tmp_path_factory, screener_backbone):
    directory = tmp_path_factory.mktemp("screener")
    backbone = f'name = "{screener_backbone}", learning_rate = 3e-3'
    settings = [
        'screener = { findings = ["effusion", "mass"], unreported = [], image_size = 56, folds = 2, batch_size = 16 }',
        f"screener.teacher = {{ {backbone}, epochs = 20, input_size = 70 }}",
        f"screener.student = {{ {backbone}, epochs = 4 }}",
        "screener.finetuning.epochs = 2",
    ]
    manifests = [write_manifest(directory, "first", 80), write_manifest(directory, "second", 60)]

    def run_command(name, *options, error=None):
        arguments = [*manifests, "--recipe=served-gpu", "--out", directory / name]
        arguments += [*(word for text in settings for word in ("--set", text)), *options]
        result = CliRunner().invoke(main, ["train", "screener", *map(str, arguments)], catch_exceptions=False)
        assert (result.exit_code, error in result.output) == (1, True) if error else not result.exit_code, result.output
        return directory / name

    return run_command


def test_the_screener_learns_a_finding_its_side_and_its_region(run_training):
    directory = run_training("uninterrupted")
    screener = Screener.open(directory / "screener.safetensors", directory / "calibration.json")
    (cued,) = screener.screen(load_radiograph(directory.parent / "first15.png")).sample_cue(0, 0).findings
    left, top, right, bottom = cued.regions[0].box
    assert (cued.finding, cued.side) == ("effusion", "left")
    (entry,) = (entry for entry in screener.calibration.findings if entry.finding == "effusion")
    assert entry.region_hits == entry.region_cases > 0
    assert 0.625 < (left + right) / 2 < 0.875
    assert 0.625 < (top + bottom) / 2 < 0.875
    assert screener.screen(load_radiograph(directory.parent / "first0.png")).ruled_out == ("effusion",)
    assert list(json.loads((directory / "curves.json").read_text())["stages"]) == ["teacher-0", "student", "finetuning"]


def test_a_resumed_run_equals_an_uninterrupted_one(run_training):
    uninterrupted = run_training("uninterrupted")
    resumed = shutil.copytree(uninterrupted, uninterrupted.with_name("resumed"))
    for name in ("screener.json", "calibration.json", "work/fold-1.pt", "work/finetuning.pt"):
        (resumed / name).unlink()
    assert (run_training("resumed") / "calibration.json").read_text() == (
        uninterrupted / "calibration.json"
    ).read_text()


def test_training_continues_from_a_start_and_keeps_its_frozen_modules(run_training):
    start = run_training("uninterrupted")
    stage = '{ frozen = ["embeddings"], early_size = 42, epochs = 1, validations = 2 }'
    settings = f"screener = {{ teacher = [], distillation = 0, student = {stage}, finetuning = {stage} }}"
    directory = run_training("continued", f'--set=screener.start="{start}"', "--set", settings)
    before, after = (load_network(path / "screener.safetensors")[0].state_dict() for path in (start, directory))
    changed = {name for name in before if not torch.allclose(before[name], after[name], atol=1e-6)}
    assert "patches.weight" in changed and not any(".embeddings." in name for name in changed)
    assert len(json.loads((directory / "curves.json").read_text())["stages"]["student"]) == 2


def test_a_start_with_other_outputs_and_an_unknown_frozen_module_are_named(run_training):
    run_training("mismatched", '--set=screener.start="served"', error="in that order")
    run_training("misnamed", '--set=screener.teacher.frozen=["layer9"]', error="'layer9'")


def test_an_unknown_label_gives_no_gradient():
    logits = torch.zeros(1, 2, requires_grad=True)
    compute_label_loss(logits, torch.tensor([[1.0, torch.nan]])).backward()
    assert logits.grad.tolist() == [[-0.5, 0]]


def test_a_box_is_mirrored_with_its_film():
    maps, boxes = torch.zeros(1, 1, 4, 4), torch.tensor([[[0, 0, 0, 0.25, 0.25, 1]]])
    maps[0, 0, 0, 3] = 20
    plain, mirrored = (torch.tensor([[[direction, 0, 0], [0, 1.0, 0]]]) for direction in (1, -1))
    assert compute_box_loss(maps, boxes, mirrored) < 0.01 < 10 < compute_box_loss(maps, boxes, plain)
