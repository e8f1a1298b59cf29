"""The KV cache of all sequences for one image, in which each shared prefix is stored once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from sdr_core.engine.attention import GatheredAttention, MaskedAttention

CACHE_GROWTH_SLOTS = 128
MAX_GATHERED_PROMPT_TOKENS = 512
"""`GatheredAttention` holds an index for each row, head and ancestor, which takes gigabytes for a long prompt."""

type AttentionKernel = MaskedAttention | GatheredAttention


@dataclass
class TokenTree:
    """Each node is a token in one cache slot. A sequence is a path of slots from the root."""

    paths: dict[int, list[int]] = field(default_factory=dict)
    cache: dict[int, Tensor] = field(default_factory=dict)
    """By layer: (slots, key heads and value heads, head size)."""
    is_quantized: bool = False
    """Whether the model rounds its activations to int8."""
    prompt_length: int = 0

    @property
    def uses_gathered_attention(self) -> bool:
        return self.is_quantized and self.prompt_length <= MAX_GATHERED_PROMPT_TOKENS

    def extend(self, extensions: Mapping[int, Sequence[int]]) -> TreeBatch:
        """Append tokens to the sequences in `extensions`, and free the slots of all others."""
        self.paths = {index: self.paths.get(index, []) for index in extensions}
        used = set().union(*self.paths.values())
        free = (slot for slot in count() if slot not in used)
        nodes: dict[tuple[int, int], int] = {}
        for index, tokens in extensions.items():
            path = self.paths[index]
            for token in tokens:
                node = (path[-1] if path else -1, token)
                if node not in nodes:
                    nodes[node] = next(free)
                path.append(nodes[node])
        return TreeBatch(self, [token for _, token in nodes], np.array(list(nodes.values())))

    def truncate(self, index: int, max_length: int) -> int:
        """Keep at most the first `max_length` tokens of a sequence, and return its length."""
        path = self.paths.get(index, [])
        del path[max_length:]
        return len(path)

    def reserve_cache(self, layer: int, slot_count: int, template: Tensor) -> Tensor:
        """Return the cache of `layer`, with at least `slot_count` slots that are shaped like the rows of `template`."""
        cache = self.cache[layer] if layer in self.cache else template[:0]
        if len(cache) < slot_count:
            cache = self.cache[layer] = pad(cache, (0, 0, 0, 0, 0, slot_count - len(cache) + CACHE_GROWTH_SLOTS))
        return cache


class TreeBatch:
    """A tree's new nodes, each a row of the next forward pass."""

    def __init__(self, tree: TokenTree, tokens: list[int], slots: NDArray[np.int64]) -> None:
        self._tree, self.tokens, self._slots = tree, tokens, slots
        width = 1 + max(max(path) for path in tree.paths.values())
        self._rows = np.full(width, -1)
        self._rows[slots] = range(len(slots))
        self._depths = np.full(width, -1)
        self._visible = np.zeros((len(slots), width), bool)
        for path in map(np.array, tree.paths.values()):
            new = path[(self._rows[path] >= 0) & (self._depths[path] < 0)]
            self._depths[path] = np.arange(len(path))
            self._visible[np.ix_(self._rows[new], path)] = self._depths[new, None] >= self._depths[path]
        self.root_token = tokens[0] if self.depths[0] == 0 else None
        """The first token of the prompt, if this batch holds it. It is then row 0."""
        self._kernels: dict[int | None, tuple[Tensor, AttentionKernel]] = {}

    @property
    def depths(self) -> NDArray[np.int64]:
        """Each row's position in its sequence, including the prompt."""
        return self._depths[self._slots]

    def get_last_rows(self, index: int, row_count: int) -> NDArray[np.int64]:
        return self._rows[self._tree.paths[index][-row_count:]]

    def enable_bidirectional_attention(self, depths: NDArray[np.int64]) -> None:
        """Let the nodes at these depths, which all sequences share, attend to each other."""
        self._visible[np.ix_(np.isin(self.depths, depths), np.isin(self._depths, depths))] = True

    def attend(self, layer: int, query: Tensor, key_value: Tensor, scale: float, window: int | None = None) -> Tensor:
        """Store the rows' keys and values, and attend from each row to its ancestors.

        `query` and the result are (rows, heads, head size). `key_value` has the key heads and then the value heads.
        """
        # A change in summation order would change a rounding to bfloat16 or int8, whose error would grow from layer
        # to layer until it changed a sample. float64 absorbs such a change, and `GatheredAttention` has none.
        is_rounded = self._tree.is_quantized or key_value.dtype == torch.bfloat16
        if is_rounded and key_value.is_cpu and not (self._tree.uses_gathered_attention or key_value.requires_grad):
            key_value = key_value.double()
        cache = self._tree.reserve_cache(layer, len(self._depths), key_value)
        if window not in self._kernels:
            self._kernels[window] = self._create_kernel(window, query.shape[1], cache)
        slots, kernel = self._kernels[window]
        return kernel(query, cache.index_copy_(0, slots, key_value), scale)

    def _create_kernel(self, window: int | None, head_count: int, cache: Tensor) -> tuple[Tensor, AttentionKernel]:
        visible = self._visible & (self._depths > self.depths[:, None] - (window or len(self._depths)))
        slots = torch.from_numpy(self._slots).to(cache.device)
        if self._tree.uses_gathered_attention:
            return slots, GatheredAttention(visible, self._depths, head_count, cache)
        return slots, MaskedAttention(visible, head_count, cache)


def compute_attention(
    batches: Sequence[TreeBatch], layer: int, query: Tensor, key_value: Tensor, scale: float, window: int | None = None
) -> Tensor:
    """`TreeBatch.attend` for a pass that holds the concatenated rows of several trees."""
    if len(batches) == 1:
        return batches[0].attend(layer, query, key_value, scale, window)
    sizes = [len(batch.tokens) for batch in batches]
    parts = zip(batches, query.split_with_sizes(sizes), key_value.split_with_sizes(sizes), strict=True)
    return torch.cat([batch.attend(layer, q, kv, scale, window) for batch, q, kv in parts])
