"""Speculative decoding: a cheap model proposes the continuation of a sequence."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerFast, ProcessorMixin

from sdr_core.engine.sampler import Sampler
from sdr_core.modeling.chat_template import encode_completion

MAX_TEXTS = 4_000
CONTEXT_LENGTH = 4
MAX_CANDIDATES = 12
MAX_PROPOSAL_LENGTH = 16
SEPARATOR = -1


type Prediction = tuple[NDArray[np.int32], NDArray[np.floating], float]
"""Candidates for the next token, their logits, and the probability that the prediction is usable."""


class BaseProposer(ABC):
    logit_error = 1.0
    """The scale of the error of the predicted logits. It converts a candidate's lead into a probability."""
    min_acceptance = 0.15
    """A proposed token costs one row of the pass, which does not pay off below this probability of acceptance."""
    _sentence_ends: Container[int]

    @abstractmethod
    def predict_next(self, prompt_tokens: Sequence[int], tokens: Sequence[int]) -> Prediction: ...

    def propose(self, prompt_tokens: Sequence[int], tokens: Sequence[int], sampler: Sampler) -> list[int]:
        """Return likely next tokens, up to the end of the sentence, where the caller may abort the sequence.

        They are sampled with the same Gumbel noise as the model's tokens, which raises the acceptance rate.
        """
        history, acceptance = list(tokens), 1.0
        while len(history) < len(tokens) + MAX_PROPOSAL_LENGTH:
            candidates, logits, confidence = self.predict_next(prompt_tokens, history)
            if not confidence:
                break
            if sampler.min_p:
                logits = np.where(logits >= logits.max() - sampler.max_logit_gap, logits, -np.inf)
            scores = sampler.perturb(candidates, logits, len(history)) / self.logit_error
            acceptance *= confidence / np.exp(scores - scores.max()).sum()
            if acceptance < self.min_acceptance:
                break
            history.append(int(candidates[scores.argmax()]))
            if history[-1] in self._sentence_ends:
                break
        return history[len(tokens) :]


class Proposer(BaseProposer):
    """An n-gram model that backs off from `CONTEXT_LENGTH` tokens. N-grams are counted lazily."""

    def __init__(self, texts: Iterable[str], processor: ProcessorMixin) -> None:
        """`texts` are example completions. Only the first `MAX_TEXTS` are read."""
        tokenizer = processor.tokenizer.backend_tokenizer
        prefix = tokenizer.decode(encode_completion(processor, "?", "!")).partition("!")[0]
        completions = [f"{prefix}{text}" for text in islice(texts, MAX_TEXTS)]
        encoded = tokenizer.encode_batch_fast(completions, add_special_tokens=False)
        padding = [SEPARATOR] * CONTEXT_LENGTH
        self._tokens = np.fromiter(chain(padding, *(encoding.ids + padding for encoding in encoded)), np.int32)
        self._positions = np.argsort(self._tokens, kind="stable")
        self._sorted_tokens = self._tokens[self._positions]
        self._sentence_ends = find_sentence_ends(processor.tokenizer, np.unique(self._tokens)[1:].tolist())
        self._get_successors = lru_cache(maxsize=2**15)(self._count_successors)

    def predict_next(self, prompt_tokens: Sequence[int], tokens: Sequence[int]) -> Prediction:
        return self._get_successors((SEPARATOR, *tokens)[-CONTEXT_LENGTH:])

    def _count_successors(self, context: tuple[int, ...]) -> Prediction:
        first, last = self._sorted_tokens.searchsorted(np.array([context[-1], context[-1] + 1], np.int32))
        positions = self._positions[first:last]
        positions = positions[positions < len(self._tokens) - 1]
        positions = positions[self._tokens[positions + 1] != SEPARATOR]
        length = 1
        for token in context[-2::-1]:
            matches = positions[self._tokens[positions - length] == token]
            if len(matches) < 2:
                break
            positions, length = matches, length + 1
        successors, counts = np.unique(self._tokens[positions + 1], return_counts=True)
        top = np.argsort(-counts, kind="stable")[:MAX_CANDIDATES]
        return successors[top], np.log(counts[top]), len(positions) / (len(positions) + 1) * length / (length + 0.3)


def find_sentence_ends(tokenizer: PreTrainedTokenizerFast, tokens: Sequence[int]) -> set[int]:
    texts = tokenizer.backend_tokenizer.decode_batch([[token] for token in tokens])
    return {token for token, text in zip(tokens, texts, strict=True) if set(text) & set(".!?\n")}
