"""A proposer that runs a small GRU distilled from the writer. Unlike n-grams, it is conditioned on the prompt.

It runs in NumPy on the caller's thread: a step is too small for torch's dispatch overhead or for a thread pool.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file
from scipy.special import expit

from sdr_core.engine.proposer import MAX_CANDIDATES, BaseProposer, Prediction
from sdr_core.errors import InputError

MAX_PROMPT_TOKENS = 64
"""Only the end of a longer prompt is read."""
UNKNOWN_TOKEN = -1
"""Index 0 of the GRU's vocabulary. It stands for any other token, and for the start of a completion."""

type State = NDArray[np.float32]


class GruProposer(BaseProposer):
    logit_error, min_acceptance = 0.4, 0.15

    def __init__(self, tensors: Mapping[str, np.ndarray]) -> None:
        """`tensors` has the parameters of `ProposerNetwork`, and `tokens`, `sentence_ends` and `output_vocabulary`."""
        self.output_vocabulary: list[int] = tensors["output_vocabulary"].tolist()
        """The tokens of the writer's training targets."""
        self._tokens, self._sentence_ends = tensors["tokens"], set(tensors["sentence_ends"].tolist())
        self._indices = {token: index for index, token in enumerate(self._tokens.tolist())}
        self._weights = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
        self._get_context = lru_cache(maxsize=2**8)(self._encode_prompt)
        self._get_state = lru_cache(maxsize=2**12)(self._compute_state)

    @classmethod
    def open(cls, path: Path) -> GruProposer:
        try:
            return cls(load_file(path))
        except OSError, SafetensorError, KeyError:
            raise InputError(f"The file {path} is missing or damaged.") from None

    def predict_next(self, prompt_tokens: Sequence[int], tokens: Sequence[int]) -> Prediction:
        prompt, history = tuple(prompt_tokens[-MAX_PROMPT_TOKENS:]), tuple(tokens)
        # Filling the cache from the start bounds the recursion depth of `_compute_state`.
        for length in range(0, len(history), 64):
            self._get_state(prompt, history[:length])
        logits = self._apply_linear("head.weight", "head.bias", self._get_state(prompt, history))
        logits[0] = -np.inf
        top = np.argsort(logits)[-MAX_CANDIDATES:]
        return self._tokens[top], logits[top], 0.98

    def _encode_prompt(self, prompt: tuple[int, ...]) -> State:
        state = np.zeros(self._weights["encoder.weight_hh_l0"].shape[1], np.float32)
        for token in prompt:
            state = self._step_gru("encoder", self._embed_token(token), state)
        return state

    def _compute_state(self, prompt: tuple[int, ...], tokens: tuple[int, ...]) -> State:
        previous = self._get_state(prompt, tokens[:-1]) if tokens else np.zeros_like(self._weights["head.weight"][0])
        inputs = np.concatenate([self._embed_token(tokens[-1] if tokens else UNKNOWN_TOKEN), self._get_context(prompt)])
        return self._step_gru("decoder", inputs, previous)

    def _embed_token(self, token: int) -> State:
        return self._weights["embedding.weight"][self._indices.get(token, 0)]

    def _step_gru(self, name: str, inputs: State, state: State) -> State:
        """One step of `torch.nn.GRU`."""
        from_inputs = self._apply_linear(f"{name}.weight_ih_l0", f"{name}.bias_ih_l0", inputs).reshape(3, -1)
        from_state = self._apply_linear(f"{name}.weight_hh_l0", f"{name}.bias_hh_l0", state).reshape(3, -1)
        reset, update = expit(from_inputs[:2] + from_state[:2])
        return (1 - update) * np.tanh(from_inputs[2] + reset * from_state[2]) + update * state

    def _apply_linear(self, weight_name: str, bias_name: str, vector: State) -> State:
        # Unlike `@`, `vecdot` starts no BLAS threads, which would compete with the writer's.
        return np.vecdot(self._weights[weight_name], vector) + self._weights[bias_name]
