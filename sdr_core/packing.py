"""Inference-only CPU layers, whose weights are prepacked for a matmul library or stored in fewer bits."""

import torch
from torch import Tensor, nn

from sdr_core.quantization import HADAMARD_SIZE, HadamardInt8Linear

_MIN_VOCABULARY_SIZE = 2**14


def pack_layer(layer: nn.Linear | nn.Embedding, weight_dtype: torch.dtype) -> nn.Module:
    """Return the replacement of `layer`. With float16 or int8 weights, its input and output are float32."""
    is_compressed = weight_dtype in (torch.float16, torch.int8)
    if isinstance(layer, nn.Embedding):
        # Models access the `weight` of position embeddings directly, so only vocabulary tables are replaced.
        return Float16Embedding(layer) if is_compressed and layer.num_embeddings > _MIN_VOCABULARY_SIZE else layer
    if weight_dtype is torch.int8 and layer.in_features % HADAMARD_SIZE == 0:
        return HadamardInt8Linear(layer.weight, layer.bias)
    return Float16Linear(layer) if is_compressed else PackedLinear(layer)


def pack_convolutions(module: nn.Module) -> None:
    """Replace the zero-padded CPU convolutions of `module`. An input shape other than the first is slower."""
    for name, layer in list(module.named_modules()):
        is_plain = type(layer) is nn.Conv2d and layer.padding_mode == "zeros" and not isinstance(layer.padding, str)
        if is_plain and layer.weight.is_cpu and torch.backends.mkldnn.is_available():
            module.set_submodule(name, PackedConvolution(layer))


class PackedLinear(nn.Module):
    """A linear layer with its weight prepacked for oneDNN, which no public operator does. `nn.Linear` repacks it."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 64)
        self.bias = None if linear.bias is None else linear.bias.detach().clone()

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")


class PackedConvolution(nn.Conv2d):
    """A convolution whose weight is prepacked for the shape of its first input. `nn.Conv2d` repacks it in each call."""

    def __init__(self, source: nn.Conv2d) -> None:
        nn.Module.__init__(self)
        vars(self).update(vars(source))

    def forward(self, x: Tensor) -> Tensor:
        geometry = self.padding, self.stride, self.dilation, self.groups
        if not self.weight.is_mkldnn:
            packed = torch.ops.mkldnn._reorder_convolution_weight(self.weight, *geometry, x.shape)
            self.weight = nn.Parameter(packed, requires_grad=False)
        return torch.ops.mkldnn._convolution_pointwise(x, self.weight, self.bias, *geometry, "none", [], "")


class Float16Linear(nn.Module):
    """A float32 linear layer with a float16 weight. A pass over few rows is bound by memory bandwidth."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        bias = None if linear.bias is None else linear.bias.detach().to(torch.float32, copy=True)
        self.packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach().float(), bias)

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.quantized.linear_dynamic_fp16(x, self.packed)


class Float16Embedding(nn.Module):
    """A float32 embedding with a float16 table."""

    def __init__(self, embedding: nn.Embedding) -> None:
        super().__init__()
        self.table = embedding.weight.detach().to(torch.float16, copy=True)

    def forward(self, ids: Tensor) -> Tensor:
        return self.table[ids].float()
