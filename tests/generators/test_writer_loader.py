import numpy as np
import pytest
import torch

from sdr_core.engine.model_runner import ForwardRequest, ImageInput, run_forward
from sdr_core.engine.output_head import RestrictedHead
from sdr_core.engine.token_tree import TokenTree
from sdr_core.errors import InputError
from sdr_core.generators.writer_loader import load_writer, select_weight_dtype
from sdr_core.imaging.loading import load_radiograph, sample_film
from sdr_core.modeling.chat_template import encode_completion, encode_prompt
from sdr_core.modeling.checkpoint import Checkpoint, CheckpointMetadata


def test_a_restricted_head_keeps_the_logits_of_its_vocabulary_in_ascending_order():
    head, hidden = torch.nn.Linear(8, 5), torch.randn(1, 3, 8)
    restricted = RestrictedHead(head, [4, 1])
    assert restricted.tokens.tolist() == [1, 4]
    torch.testing.assert_close(restricted(hidden), head(hidden)[..., [1, 4]])


def test_only_a_calibrated_writer_is_quantized_and_the_variable_turns_that_off(monkeypatch):
    monkeypatch.setattr("sdr_core.generators.writer_loader.select_loading_dtype", lambda device: torch.float16)
    assert select_weight_dtype(Checkpoint.open()) is torch.int8
    assert select_weight_dtype(Checkpoint(CheckpointMetadata("base", "some/base"))) is torch.float16
    monkeypatch.setenv("SDR_EXACT", "1")
    assert select_weight_dtype(Checkpoint.open()) is torch.float16
    monkeypatch.setenv("SDR_EXACT", "no")
    with pytest.raises(InputError, match="SDR_EXACT must be 0 or 1"):
        select_weight_dtype(Checkpoint.open())


def test_the_served_writer_stays_close_to_the_stock_model_in_float32():
    checkpoint, prompt = Checkpoint.open(), "Ruled out: pneumothorax. Report: mild cardiomegaly, left effusion."
    report = "Findings: The heart is mildly enlarged. There is a left pleural effusion. No pneumothorax."
    stock, processor = checkpoint.load(torch.float32)
    inputs = encode_prompt(processor, checkpoint.prepare_image(load_radiograph(sample_film())), prompt)
    prompt_tokens, completion = inputs["input_ids"][0].tolist(), encode_completion(processor, prompt, report)
    tokens = prompt_tokens + completion[:-1]
    with torch.no_grad():
        expected = stock(torch.tensor([tokens]), pixel_values=inputs["pixel_values"]).logits[0, -len(completion) :]
    batch = TokenTree(is_quantized=select_weight_dtype(checkpoint) is torch.int8).extend({0: tokens})
    request = ForwardRequest(batch, ImageInput.from_inputs(stock, inputs), np.arange(len(tokens))[-len(completion) :])
    actual = torch.from_numpy(run_forward(load_writer(checkpoint)[0], [request])[0])
    total_variation = (actual.softmax(-1) - expected.softmax(-1)).abs().sum(-1) / 2
    assert total_variation.mean() < 0.04
