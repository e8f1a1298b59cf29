"""Deterministic Gumbel-max sampling.

The token with the highest `logit / temperature + Gumbel noise` is a sample from the softmax. The noise here is a hash
of (seed, sequence index, position, token), so a sequence does not depend on the rest of its batch, and a proposer can
compute the noise before the forward pass.
"""

import math
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

# A token this far below the maximum has under 1e-8 of its probability, and is skipped.
MAX_LOGIT_GAP = 20.0
RESAMPLING_TEMPERATURE = 1.0
"""The minimum temperature when `attempt` > 0. At 0, a retry would repeat the first attempt."""


@dataclass(frozen=True)
class Sampler:
    seed: int
    sequence_index: int
    temperature: float
    min_p: float = 0.0
    """Tokens below this fraction of the top token's probability, at temperature 1, are never sampled."""
    attempt: int = 0
    """How many times the current sentence has been sampled before. Each attempt has its own noise."""

    @property
    def _noise_scale(self) -> float:
        return max(self.temperature, RESAMPLING_TEMPERATURE) if self.attempt else self.temperature

    @property
    def max_logit_gap(self) -> float:
        return min(MAX_LOGIT_GAP * self._noise_scale, -math.log(self.min_p) if self.min_p else math.inf)

    def sample(self, tokens: NDArray[np.int64], logits: NDArray[np.float32], position: int) -> int:
        """The token at `position`, given the logit of each of `tokens`."""
        indices = np.flatnonzero(logits >= logits.max() - self.max_logit_gap)
        return int(tokens[indices[self.perturb(tokens[indices], logits[indices], position).argmax()]])

    def perturb(self, tokens: NDArray[np.integer], logits: NDArray[np.floating], position: int) -> NDArray[np.floating]:
        """The logits of `tokens` with their noise added. The highest is the sample."""
        salt, message = self.attempt.to_bytes(16), f"{self.seed} {self.sequence_index} {position}".encode()
        key = blake2b(message, digest_size=8, salt=salt).digest()
        return logits - self._noise_scale * np.log(-np.log(_generate_uniform(int.from_bytes(key), tokens)))


def _generate_uniform(key: int, indices: NDArray[np.integer]) -> NDArray[np.float64]:
    """Return the SplitMix64 stream `key` at `indices`, in (0, 1). NumPy's generators have no random access."""
    bits = indices.astype(np.uint64) * 0x9E3779B97F4A7C15 + key
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return ((bits >> 12) + 0.5) * 2.0**-52
