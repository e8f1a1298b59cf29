"""The decode loop: propose tokens, run one forward pass, sample."""

from collections.abc import Callable, Container, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image
from transformers import PreTrainedModel, PreTrainedTokenizerBase, ProcessorMixin

from sdr_core.engine.model_runner import ForwardRequest, ImageInput, check_architecture
from sdr_core.engine.output_head import list_output_tokens
from sdr_core.engine.proposer import BaseProposer
from sdr_core.engine.sampler import Sampler
from sdr_core.engine.token_tree import TokenTree
from sdr_core.modeling.chat_template import encode_prompt
from sdr_core.quantization import Int8Linear


class FinishReason(Enum):
    STOP = auto()
    LENGTH = auto()


@dataclass
class DecodeSequence:
    prompt_tokens: Sequence[int]
    sampler: Sampler
    tokens: list[int] = field(default_factory=list)
    finish_reason: FinishReason | None = None


def create_sequences(
    model: PreTrainedModel,
    processor: ProcessorMixin,
    image: Image,
    prompts: Mapping[int, str],
    seed: int,
    temperature: float,
    min_p: float = 0.0,
) -> tuple[ImageInput, dict[int, DecodeSequence]]:
    """Return the encoded image, and an empty sequence for each prompt index."""
    inputs = {prompt: encode_prompt(processor, image, prompt) for prompt in dict.fromkeys(prompts.values())}
    return ImageInput.from_inputs(model, next(iter(inputs.values()))), {
        index: DecodeSequence(inputs[prompt]["input_ids"][0].tolist(), Sampler(seed, index, temperature, min_p))
        for index, prompt in prompts.items()
    }


class Decoder:
    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        compute_logits: Callable[[ForwardRequest], NDArray[np.float32]],
        proposer: BaseProposer | None,
    ) -> None:
        check_architecture(model)
        self._compute_logits, self._proposer = compute_logits, proposer
        self._is_quantized = any(isinstance(module, Int8Linear) for module in model.modules())
        self._stop_tokens = {tokenizer.eos_token_id, *np.ravel(model.generation_config.eos_token_id).tolist()}
        self._output_tokens = tokens = list_output_tokens(model)
        special = {token for token, added in tokenizer.added_tokens_decoder.items() if added.special}
        is_suppressed = np.isin(tokens, [*special, model.config.image_token_id]) | (tokens >= len(tokenizer))
        self._suppressed_columns = np.flatnonzero(is_suppressed & ~np.isin(tokens, list(self._stop_tokens)))

    def decode(
        self, image: ImageInput, sequences: Mapping[int, DecodeSequence], max_tokens: int, aborted: Container[int] = ()
    ) -> Generator[dict[int, int]]:
        """Extend each sequence until it finishes or its index is in `aborted`. Yield each pass's new token counts.

        Between passes, the caller may truncate a sequence's `tokens`, and set or reset its `finish_reason`.
        """
        prompt_length = max((len(sequence.prompt_tokens) for sequence in sequences.values()), default=0)
        tree = TokenTree(is_quantized=self._is_quantized, prompt_length=prompt_length)
        while sequences := {i: s for i, s in sequences.items() if not s.finish_reason and i not in aborted}:
            proposals, extensions = {}, {}
            for index, sequence in sequences.items():
                proposals[index] = self._propose_tokens(sequence, max_tokens)
                tokens = [*sequence.prompt_tokens, *sequence.tokens]
                extensions[index] = tokens[tree.truncate(index, len(tokens) - 1) :] + proposals[index]
            batch = tree.extend(extensions)
            rows = {index: batch.get_last_rows(index, 1 + len(proposal)) for index, proposal in proposals.items()}
            logit_rows = np.unique(np.hstack(list(rows.values())))
            logits = self._compute_logits(ForwardRequest(batch, image, logit_rows))
            logits[:, self._suppressed_columns] = -np.inf
            token_counts = {}
            for index, sequence in sequences.items():
                own_logits = [logits[row] for row in logit_rows.searchsorted(rows[index])]
                token_counts[index] = self._sample_tokens(sequence, own_logits, proposals[index], max_tokens)
            yield token_counts

    def _propose_tokens(self, sequence: DecodeSequence, max_tokens: int) -> list[int]:
        max_length = max(max_tokens - len(sequence.tokens) - 1, 0)
        if self._proposer is None:
            return []
        return self._proposer.propose(sequence.prompt_tokens, sequence.tokens, sequence.sampler)[:max_length]

    def _sample_tokens(
        self, sequence: DecodeSequence, logits: Sequence[NDArray[np.float32]], proposal: list[int], max_tokens: int
    ) -> int:
        """Append samples until one differs from `proposal`, which invalidates later rows. Return the count."""
        initial_length = len(sequence.tokens)
        for row, proposed in zip(logits, [*proposal, None], strict=True):
            token = sequence.sampler.sample(self._output_tokens, row, len(sequence.tokens))
            sequence.tokens.append(token)
            if token in self._stop_tokens:
                sequence.finish_reason = FinishReason.STOP
            elif len(sequence.tokens) >= max_tokens:
                sequence.finish_reason = FinishReason.LENGTH
            if sequence.finish_reason or token != proposed:
                break
        return len(sequence.tokens) - initial_length
