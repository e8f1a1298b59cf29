import pytest
import torch
from PIL import Image

from sdr_core.engine.model_runner import ImageInput
from sdr_core.modeling.chat_template import encode_prompt
from sdr_core.modeling.checkpoint import Checkpoint, CheckpointMetadata
from sdr_core.training.recipe import read_recipe
from sdr_core.training.writer import adapter, rollout_model
from sdr_core.training.writer.likelihood import compute_log_probs
from tests.tiny_models import TINY_MODELS


@pytest.mark.parametrize("architecture", TINY_MODELS)
@torch.no_grad()
def test_the_rollout_model_follows_each_update_of_the_adapter(architecture, recipe_file, monkeypatch):
    monkeypatch.setattr(adapter, "select_dtype", lambda _: torch.float32)
    if rollout_model.select_loading_dtype(torch.device("cpu")) is torch.bfloat16:
        monkeypatch.setattr(rollout_model, "select_loading_dtype", lambda _: torch.float32)
    start = Checkpoint(CheckpointMetadata("tiny", read_recipe(recipe_file(architecture)).base))
    model, processor = adapter.load_trainable_writer(start, rank=2)
    base, generator = model.get_base_model(), torch.Generator().manual_seed(0)
    for weight in base.parameters():
        # Published weights have 16 bits.
        weight.copy_(weight.bfloat16())
    inputs = encode_prompt(processor, Image.radial_gradient("L").resize((64, 64)).convert("RGB"), "Report.")
    sequences = [(inputs["input_ids"][0].tolist(), [500, 600, 700])]
    rollouts = rollout_model.RolloutModel(model)

    def score_tokens(scored):
        return compute_log_probs(scored, scored, ImageInput.from_inputs(base, inputs), sequences, 1.0)[0]

    for _ in range(2):
        previous = score_tokens(base)
        for weight in (weight for weight in model.parameters() if weight.requires_grad):
            weight.normal_(std=0.3, generator=generator)
        expected = score_tokens(base)
        assert (expected - previous).abs().max() > 0.05
        torch.testing.assert_close(score_tokens(rollouts.synchronize()), expected, atol=1e-3, rtol=0)
