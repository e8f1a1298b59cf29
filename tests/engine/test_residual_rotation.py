import copy

import numpy as np
import pytest
import torch

from sdr_core.engine.decoder import create_sequences
from sdr_core.engine.fusion import fuse_layers
from sdr_core.engine.model_runner import ForwardRequest, run_forward
from sdr_core.engine.residual_rotation import quantize_decoder
from sdr_core.engine.token_tree import TokenTree
from sdr_core.quantization import Int8Linear


def compute_logits(model, processor, image, prompts, is_quantized):
    """The logits at the last five tokens of the last prompt."""
    image_input, sequences = create_sequences(model, processor, image, dict(enumerate(prompts)), 0, 0.0)
    batch = TokenTree(is_quantized=is_quantized).extend({i: s.prompt_tokens for i, s in sequences.items()})
    return run_forward(model, [ForwardRequest(batch, image_input, batch.get_last_rows(len(prompts) - 1, 5))])[0]


@pytest.fixture
def float_and_int8_models(tiny_model):
    model = copy.deepcopy(tiny_model[0]).requires_grad_(False)
    torch.manual_seed(0)
    for name, weight in model.get_decoder().named_parameters():
        if "norm" in name:
            weight.uniform_(0.5, 2)
    quantized = copy.deepcopy(model)
    fuse_layers(quantized.get_decoder())
    quantize_decoder(quantized.get_decoder(), tiny_model[1].tokenizer.bos_token_id)
    return model, quantized


def test_only_a_llama_decoder_is_quantized_and_its_logits_stay_close(float_and_int8_models, tiny_model, image):
    model, quantized = float_and_int8_models
    is_llama = model.get_decoder().config.model_type == "llama"
    assert any(isinstance(module, Int8Linear) for module in quantized.modules()) == is_llama
    expected = compute_logits(model, tiny_model[1], image, ["Report."], False)
    actual = compute_logits(quantized, tiny_model[1], image, ["Report."], True)
    assert np.linalg.norm(actual - expected) < (0.1 if is_llama else 1e-4) * np.linalg.norm(expected)


@pytest.mark.parametrize("tiny_model", ["smolvlm"], indirect=True)
def test_int8_logits_have_the_same_bits_with_other_sequences_in_the_tree(float_and_int8_models, tiny_model, image):
    prompts = ["Describe the film. " * 6, "Report: effusion.", "Report: none."]
    alone, shared = (
        compute_logits(float_and_int8_models[1], tiny_model[1], image, part, True) for part in (prompts[-1:], prompts)
    )
    assert np.array_equal(alone, shared)


@pytest.mark.parametrize("tiny_model", ["smolvlm"], indirect=True)
def test_the_first_token_of_a_prompt_has_its_float32_keys_and_values(float_and_int8_models, tiny_model, image):
    trees = []
    for model, is_quantized in zip(float_and_int8_models, (False, True), strict=True):
        image_input, sequences = create_sequences(model, tiny_model[1], image, {0: "Report."}, 0, 0.0)
        trees.append(TokenTree(is_quantized=is_quantized))
        run_forward(
            model, [ForwardRequest(trees[-1].extend({0: sequences[0].prompt_tokens}), image_input, np.array([0]))]
        )
    expected, actual = (torch.stack(list(tree.cache.values())) for tree in trees)
    torch.testing.assert_close(actual[:, 0], expected[:, 0], atol=1e-4, rtol=1e-4)
    assert not torch.allclose(actual[:, 1], expected[:, 1], atol=1e-4, rtol=1e-4)
