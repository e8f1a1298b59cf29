import copy

import pytest
import torch

from sdr_core.acceleration import optimize_for_inference
from sdr_core.engine.decoder import Decoder, FinishReason, create_sequences
from sdr_core.engine.fusion import fuse_layers
from sdr_core.engine.model_runner import run_forward
from sdr_core.engine.rollout import sample_completions
from sdr_core.errors import InputError
from sdr_core.modeling.chat_template import encode_prompt

PROMPTS = ["Report. Cue: none.", "Report. Cue: effusion, edema.", "Report. Cue: none.", "Describe the image_input."]
MAX_TOKENS = 16


class PartlyCorrectProposer:
    """Proposes two tokens of the expected completion, and then a wrong one."""

    def __init__(self, completions):
        self.completions = completions

    def propose(self, prompt_tokens, tokens, sampler):
        return [*self.completions[sampler.sequence_index][len(tokens) : len(tokens) + 2], 500]


def generate_with_transformers(model, processor, image, prompt):
    inputs = encode_prompt(processor, image, prompt)
    special = set(processor.tokenizer.added_tokens_decoder) - {processor.tokenizer.eos_token_id}
    output = model.generate(**inputs, do_sample=False, max_new_tokens=MAX_TOKENS, suppress_tokens=list(special))
    return output[0, inputs["input_ids"].shape[1] :].tolist()


def start_decoding(model, processor, image, temperature=0.0, proposer=None, aborted=()):
    decoder = Decoder(model, processor.tokenizer, lambda request: run_forward(model, [request])[0], proposer)
    image_input, sequences = create_sequences(model, processor, image, dict(enumerate(PROMPTS)), 7, temperature)
    return sequences, decoder.decode(image_input, sequences, MAX_TOKENS, aborted)


@pytest.mark.parametrize("use_proposer", [False, True])
def test_greedy_sequences_equal_stock_generate_after_others_are_aborted(tiny_model, image, use_proposer):
    model, processor = tiny_model
    expected = [generate_with_transformers(model, processor, image, prompt) for prompt in PROMPTS]
    assert len(set(map(tuple, expected))) == 3
    optimized, aborted = copy.deepcopy(model), set()
    if use_proposer:
        fuse_layers(optimized.get_decoder())
        optimize_for_inference(optimized)
    sequences, steps = start_decoding(
        optimized, processor, image, proposer=PartlyCorrectProposer(expected) if use_proposer else None, aborted=aborted
    )
    for step, token_counts in enumerate(steps):
        assert not aborted & token_counts.keys()
        aborted |= {1: {0}, 3: {3}}.get(step, set())
    stride = 3 if use_proposer else 1
    assert [d.tokens for d in sequences.values()] == [
        expected[0][: 2 * stride],
        *expected[1:3],
        expected[3][: 4 * stride],
    ]
    assert [d.finish_reason for d in sequences.values()] == [None, FinishReason.LENGTH, FinishReason.LENGTH, None]


def test_proposals_change_no_sample(tiny_model, image):
    options = {"seed": 3, "temperature": 0.7, "max_tokens": MAX_TOKENS}
    expected = sample_completions(*tiny_model, image, PROMPTS, **options)
    assert expected[0] != expected[2]
    assert (
        sample_completions(*tiny_model, image, PROMPTS, **options, proposer=PartlyCorrectProposer(expected)) == expected
    )


def test_batched_requests_get_the_same_logits_as_unbatched_ones(tiny_model, image):
    model, processor = tiny_model
    requests = []

    def record_request(request):
        requests.append(request)
        return run_forward(model, [request])[0]

    for variant in (image, image.rotate(90, expand=True)):
        image_input, sequences = create_sequences(model, processor, variant, dict(enumerate(PROMPTS)), 7, 1.0)
        list(Decoder(model, processor.tokenizer, record_request, None).decode(image_input, sequences, 2))
    second_steps = requests[1::2]
    for request, shared in zip(second_steps, run_forward(model, second_steps), strict=True):
        assert shared == pytest.approx(run_forward(model, [request])[0], abs=1e-4)


def test_the_stop_token_is_the_only_special_token_that_is_sampled(tiny_model, image):
    model, processor = copy.deepcopy(tiny_model[0]), tiny_model[1]
    stop_token = processor.tokenizer.eos_token_id
    head = model.get_output_embeddings()
    head.bias = torch.nn.Parameter(torch.zeros(head.out_features))
    head.bias.data[[model.config.image_token_id, processor.tokenizer.pad_token_id]] = 200
    head.bias.data[stop_token] = 100
    sequences, steps = start_decoding(model, processor, image, temperature=1.0)
    assert list(steps) == [dict.fromkeys(sequences, 1)]
    assert all(
        (sequence.tokens, sequence.finish_reason) == ([stop_token], FinishReason.STOP)
        for sequence in sequences.values()
    )


def test_an_unknown_architecture_is_refused(tiny_model, image, monkeypatch):
    monkeypatch.setattr(tiny_model[0].config, "model_type", "mamba")
    with pytest.raises(InputError, match=r"mamba.*vLLM"):
        start_decoding(*tiny_model, image)
