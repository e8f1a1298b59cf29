"""int8 for a fused Llama decoder, whose residual stream is rotated into a random orthogonal basis, as in QuaRot.

The rotation and the gains of the RMS norms are folded into the weights. A normalized row is then nearly Gaussian with
a known variance, so it needs no rotation and no scale at run time.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from sdr_core.acceleration import map_on_cores
from sdr_core.engine.fusion import FusedLayer
from sdr_core.engine.token_tree import TokenTree
from sdr_core.quantization import Int8Linear, RowScaledInt8Linear

INPUT_LIMIT_SIGMAS = 4.2
"""Normalized activations are clipped at this many standard deviations."""


def quantize_decoder(decoder: Any, sink_token: int | None) -> None:
    """Quantize the layers of `decoder` in place. Does nothing unless all of them are `FusedLayer`s.

    `sink_token` is the token that prompts start with.
    """
    if not all(isinstance(layer, FusedLayer) for layer in decoder.layers):
        return
    if sink_token is not None:
        _precompute_sink(decoder, sink_token)
    width = decoder.config.hidden_size
    noise = torch.randn(width, width, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    rotation = torch.linalg.qr(noise).Q.contiguous()
    map_on_cores(lambda layer: _quantize_layer(layer, rotation.float()), decoder.layers)
    # In float64, the row count's effect on the summation order does not reach float32.
    decoder.layers[0].register_forward_pre_hook(lambda _, inputs: (inputs[0].double() @ rotation).float())
    decoder.norm.register_forward_pre_hook(lambda _, inputs: (inputs[0].double() @ rotation.T).float())


def _precompute_sink(decoder: Any, token: int) -> None:
    """Store the float32 keys and values of the first token, which every later token attends to.

    A few of its channels are large enough to leave no int8 levels for the rest. That would be half of the total error.
    """
    tree, hidden = TokenTree(), decoder.embed_tokens(torch.tensor([[token]])).float()
    batch, rotary_factors = tree.extend({0: [token]}), decoder.rotary_emb(hidden, torch.tensor([[0]]))
    for layer in decoder.layers:
        if not layer.down.weight.is_meta:
            hidden = copy.deepcopy(layer).float()(hidden, position_embeddings=rotary_factors, batches=[batch])
            layer.sink_key_value.copy_(tree.cache[layer.layer_index][0])
        layer.sink_token = token


def _quantize_layer(layer: Any, rotation: Tensor) -> None:
    width = len(rotation)
    for norm_name, name in (("attention_norm", "query_key_value"), ("mlp_norm", "gate_up")):
        norm, linear = getattr(layer, norm_name), getattr(layer, name)
        weight = linear.weight.float() @ (norm.weight.float()[:, None] * width**0.5 * rotation).to(linear.weight.device)
        setattr(layer, name, Int8Linear(weight, linear.bias, INPUT_LIMIT_SIGMAS / width**0.5))
        setattr(layer, norm_name, _UnitNorm(norm.eps * width))
    for name in ("out", "down"):
        linear = getattr(layer, name)
        bias = None if linear.bias is None else linear.bias.float() @ rotation
        setattr(layer, name, RowScaledInt8Linear(rotation.T.to(linear.weight.device) @ linear.weight.float(), bias))


class _UnitNorm(nn.Module):
    """Divides each row by `sqrt(norm^2 + epsilon)`. On a CPU, `rms_norm` is slower."""

    def __init__(self, epsilon: float) -> None:
        super().__init__()
        self._epsilon = torch.tensor(epsilon)

    def forward(self, x: Tensor) -> Tensor:
        norms = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
        return x / norms.mul_(norms).add_(self._epsilon).sqrt_()
