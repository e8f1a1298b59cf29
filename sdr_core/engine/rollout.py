"""Rollouts: completions sampled from a model during training."""

from collections.abc import Sequence

from PIL.Image import Image
from transformers import PreTrainedModel, ProcessorMixin

from sdr_core.engine.decoder import Decoder, create_sequences
from sdr_core.engine.model_runner import run_forward
from sdr_core.engine.proposer import BaseProposer


def sample_completions(
    model: PreTrainedModel,
    processor: ProcessorMixin,
    image: Image,
    prompts: Sequence[str],
    *,
    seed: int,
    temperature: float,
    max_tokens: int,
    proposer: BaseProposer | None = None,
) -> list[list[int]]:
    """Return the tokens of one completion per prompt, including the stop token."""
    decoder = Decoder(model, processor.tokenizer, lambda request: run_forward(model, [request])[0], proposer)
    image_input, sequences = create_sequences(model, processor, image, dict(enumerate(prompts)), seed, temperature)
    for _ in decoder.decode(image_input, sequences, max_tokens):
        pass
    return [sequence.tokens for sequence in sequences.values()]
