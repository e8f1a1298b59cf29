"""Operator fusion for SmolVLM's text layers, where dispatch overhead is comparable to the arithmetic."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers.models.llama.modeling_llama import LlamaDecoderLayer

from sdr_core.engine.token_tree import TreeBatch, compute_attention


def fuse_layers(decoder: Any) -> None:
    """Replace the layers of a Llama decoder in place. Afterwards it runs only on token trees."""
    if all(type(layer) is LlamaDecoderLayer for layer in decoder.layers):
        for index, layer in enumerate(decoder.layers):
            decoder.layers[index] = FusedLayer(layer)
        decoder.rotary_emb.register_forward_hook(_prepare_rotary_factors)


def _prepare_rotary_factors(_module: nn.Module, _inputs: Any, output: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    """Reshape the cosines and sines to (rows, 1, 2, half a head), and negate the first half of the sines."""
    cos, sin = (factor[0].unflatten(-1, (1, 2, -1)) for factor in output)
    sin[:, :, 0].neg_()
    return cos, sin


class FusedLayer(nn.Module):
    """A `LlamaDecoderLayer` with one matmul for query, key and value, and one for gate and up."""

    def __init__(self, layer: LlamaDecoderLayer) -> None:
        super().__init__()
        attention, mlp, config = layer.self_attn, layer.mlp, layer.mlp.config
        self.layer_index, self.scale, self.head_size = attention.layer_idx, attention.scaling, attention.head_dim
        self.head_count, self.kv_head_count = config.num_attention_heads, config.num_key_value_heads
        self.attention_norm = _convert_norm(layer.input_layernorm)
        self.mlp_norm = _convert_norm(layer.post_attention_layernorm)
        self.query_key_value = _concatenate_linears(attention.q_proj, attention.k_proj, attention.v_proj)
        self.gate_up = _concatenate_linears(mlp.gate_proj, mlp.up_proj)
        self.out, self.activation, self.down = attention.o_proj, mlp.act_fn, mlp.down_proj
        self.sink_token = -1
        """In a prompt that starts with this token, `sink_key_value` replaces its computed keys and values."""
        self.sink_key_value = nn.Buffer(torch.zeros(2 * self.kv_head_count, self.head_size))

    def forward(
        self, hidden: Tensor, *, position_embeddings: tuple[Tensor, Tensor], batches: Sequence[TreeBatch], **_: Any
    ) -> Tensor:
        row_count, (cos, sin) = hidden.shape[1], position_embeddings
        heads = self.query_key_value(self.attention_norm(hidden)).view(row_count, -1, self.head_size)
        query_key = heads.view(row_count, -1, 2, self.head_size // 2)[:, : -self.kv_head_count]
        cross_terms = query_key.flip(2).mul_(sin)
        query_key.mul_(cos).add_(cross_terms)
        query, key_value = heads.split_with_sizes((self.head_count, 2 * self.kv_head_count), 1)
        if batches[0].root_token == self.sink_token:
            key_value[0] = self.sink_key_value
        attended = compute_attention(batches, self.layer_index, query, key_value, self.scale)
        hidden = self.out(attended.reshape(1, row_count, -1)).add_(hidden)
        gate, up = self.gate_up(self.mlp_norm(hidden)).chunk(2, -1)
        return self.down(self.activation(gate).mul_(up)).add_(hidden)


def _convert_norm(norm: Any) -> nn.RMSNorm:
    converted = nn.RMSNorm(norm.weight.shape, norm.variance_epsilon, device="meta")
    converted.weight = norm.weight
    return converted


def _concatenate_linears(*parts: nn.Linear) -> nn.Linear:
    fused = nn.Linear(parts[0].in_features, sum(part.out_features for part in parts), bias=False, device="meta")
    for name, _ in parts[0].named_parameters():
        setattr(fused, name, nn.Parameter(torch.cat([getattr(part, name) for part in parts])))
    return fused
