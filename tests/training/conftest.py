import csv

import numpy as np
import pytest
from PIL import Image

from sdr_core.training.recipe import read_recipe
from tests.tiny_models import TINY_MODELS

REPORTS = [
    ("Heart size is normal. Lungs are clear. No pneumothorax.", "No acute disease."),
    ("Heart size is normal. Small left pleural effusion. No pneumothorax.", "Left pleural effusion."),
    ("The heart is enlarged. Lungs are clear. No pneumothorax.", "Cardiomegaly."),
]
RECIPE = """
name = "tiny"
base = "{base}"
max_tokens = 12
prompt = "Report."
sft = {{ learning_rate = 1e-2, batch_size = 4, epochs = 0.5, rank = 2 }}
dpo = {{ learning_rate = 1e-2, batch_size = 1 }}

[grpo]
rewards = {{ format = 0.1, clinical = 1 }}
learning_rate = 1e-2
group = 4
batch_size = 4
steps = 1
val_studies = 2
"""


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    directory = tmp_path_factory.mktemp("studies")
    generator = np.random.default_rng(0)
    with (directory / "studies.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["study_id", "split", "frontal", "findings", "impression"])
        for index in range(15):
            Image.fromarray(generator.integers(0, 255, (64, 64), np.uint8)).save(directory / f"{index}.png")
            writer.writerow([f"s{index}", "train" if index < 12 else "val", f"{index}.png", *REPORTS[index % 3]])
    return directory / "studies.csv"


@pytest.fixture(scope="session")
def recipe_file(tmp_path_factory):
    """`recipe_file(architecture)` is a recipe for a tiny model of that architecture."""
    directory = tmp_path_factory.mktemp("recipes")

    def write_recipe(architecture="smolvlm"):
        path = directory / f"{architecture}.toml"
        if not path.exists():
            path.write_text(RECIPE.format(base=TINY_MODELS[architecture](directory / architecture)))
        return path

    return write_recipe


@pytest.fixture(scope="session")
def screener_backbone(tmp_path_factory):
    import torch
    from transformers import Dinov2Config, Dinov2Model

    directory = tmp_path_factory.mktemp("backbone")
    torch.manual_seed(0)
    Dinov2Model(
        Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=28)
    ).save_pretrained(directory)
    return directory


@pytest.fixture(scope="session")
def sft_start(recipe_file, manifest, screener_backbone, tmp_path_factory):
    """A tiny checkpoint with a screener."""
    from sdr_core.modeling.checkpoint import Checkpoint
    from sdr_core.training.writer.sft import train_sft

    directory = tmp_path_factory.mktemp("sft")
    backbone = f'{{ name = "{screener_backbone}", learning_rate = 1e-3, epochs = 1 }}'
    overrides = [
        'prompt = "Report: $cue."',
        'screener = { findings = ["cardiomegaly", "effusion", "mass"], image_size = 28, folds = 2 }',
        f"screener.student = {backbone}",
        f"screener.teacher = {backbone}",
        "sft = { epochs = 0.4, recombined = 4, save_every = 1, val_studies = 2 }",
    ]
    train_sft(read_recipe(recipe_file(), overrides), [manifest], directory / "out")
    return Checkpoint.open(directory / "out")
