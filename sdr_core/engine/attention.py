"""Two kernels for attention from the new nodes of a token tree to their ancestors.

Both take queries of shape (rows, heads, head size) and a cache of shape (slots, 2 * groups, head size), which holds the
keys of each group of heads and then the values.
"""

import warnings

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

_VECTOR_LANES = 16
"""The float32 count of the widest SIMD register. Padding to a multiple keeps each term of a softmax in its lane."""

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta", module=__name__)


class MaskedAttention:
    """Attends to all slots under a mask, in the dtype of the cache. The summation order depends on the slots."""

    def __init__(self, visible: NDArray[np.bool], head_count: int, cache: Tensor) -> None:
        """`visible` is (rows, slots)."""
        self._group_count = cache.shape[1] // 2
        mask = torch.from_numpy(visible).to(cache.device).repeat(head_count // self._group_count, 1)
        self._mask = mask.to(cache.dtype).log()

    def __call__(self, query: Tensor, cache: Tensor, scale: float) -> Tensor:
        row_count, head_count, size = query.shape
        keys, values = cache[None, : self._mask.shape[1]].transpose(1, 2).chunk(2, 1)
        # Grouped-query attention: fold the heads of a group into rows, to avoid copying the keys for each head.
        grouped = query.transpose(0, 1).to(cache.dtype, memory_format=torch.contiguous_format)
        grouped = grouped.reshape(1, self._group_count, -1, size)
        attended = scaled_dot_product_attention(grouped, keys, values, self._mask, scale=scale)
        return attended.to(query.dtype).reshape(head_count, row_count, size).transpose(0, 1)


class GatheredAttention:
    """Reads only each row's ancestors, in order of depth, so a row's result is independent of the other sequences.

    For float32 inference on a CPU. On short sequences it takes half the time of `MaskedAttention` in float64.
    """

    def __init__(self, visible: NDArray[np.bool], depths: NDArray[np.int64], head_count: int, cache: Tensor) -> None:
        """`visible` is (rows, slots), and `depths` has each slot's depth."""
        group_count, (rows, slots) = cache.shape[1] // 2, visible.nonzero()
        ancestors = np.full((len(visible), 1, (depths.max() // _VECTOR_LANES + 1) * _VECTOR_LANES), -1, np.int32)
        ancestors[rows, 0, depths[slots]] = slots
        groups = np.arange(head_count, dtype=np.int32)[:, None] // (head_count // group_count)
        key_indices = torch.from_numpy(ancestors.clip(0) * 2 * group_count + groups).view(-1)
        self._value_indices = key_indices + group_count
        self._offsets = torch.arange(0, len(key_indices) + 1, ancestors.shape[2], dtype=torch.int32)
        self._mask = torch.from_numpy(np.where(ancestors < 0, np.float32(-np.inf), np.float32(0)))
        # The columns are unsorted, and padding repeats one. `sampled_addmm` computes each entry separately.
        shape = len(visible) * head_count, len(cache) * 2 * group_count
        self._products = torch.sparse_csr_tensor(
            self._offsets, key_indices, torch.zeros(len(key_indices)), shape, check_invariants=False
        )
        self._scores = self._products.values().view(len(visible), head_count, -1)

    def __call__(self, query: Tensor, cache: Tensor, scale: float) -> Tensor:
        table, products = cache.view(-1, query.shape[2]), self._products
        self._scores.copy_(self._mask)
        torch.sparse.sampled_addmm(products, query.reshape(-1, query.shape[2]), table.T, alpha=scale, out=products)
        weights = self._scores.softmax(-1).view(-1)
        attended = torch.embedding_bag(
            table, self._value_indices, self._offsets, per_sample_weights=weights, include_last_offset=True
        )
        return attended[0].view(query.shape)
