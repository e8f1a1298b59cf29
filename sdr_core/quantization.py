"""Linear layers that take and return float32, and multiply in int8. A row's output is independent of its batch."""

import warnings
from functools import reduce

import torch
from torch import Tensor, nn

HADAMARD_SIZE = 64
_HADAMARD = reduce(torch.kron, [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * 6) / HADAMARD_SIZE**0.5
_MAX_LEVEL = 127
_MIN_SCALE = 1e-12
_ROUNDING_OFFSET = torch.tensor(12.0)
"""The spacing of float32 is 2^-20 between 8 and 16, so adding this rounds a value in [-1, 1] to 20 bits."""
_multiply_int8 = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default

# FBGEMM prepacks only a quantized tensor. oneDNN takes a plain one, but is 1.5 times as slow on 8 rows.
warnings.filterwarnings("ignore", ".*quantized tensor creation functions", module=__name__)


class Int8Linear(nn.Module):
    """Has one weight scale per output channel, and clips its input at `input_limit`."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, input_limit: float = 1.0) -> None:
        """`weight` must have an even number of columns. If it is a meta tensor, `pack_weight` must follow."""
        super().__init__()
        self._input_step = input_limit / _MAX_LEVEL
        self._bias = None if bias is None else bias.detach().to(torch.float32, copy=True)
        if not weight.is_meta:
            self.pack_weight(*_quantize_weight(weight.detach().float()))

    def pack_weight(self, levels: Tensor, scales: Tensor) -> None:
        """`levels` is an int8 matrix, and `scales` has the scale of each of its rows."""
        quantized = torch._make_per_channel_quantized_tensor(levels, scales, torch.zeros_like(scales).long(), 0)
        self._packed = torch.ops.quantized.linear_prepack(quantized, self._bias)

    def unpack_weight(self) -> tuple[Tensor, Tensor]:
        """The arguments of `pack_weight`."""
        quantized = torch.ops.quantized.linear_unpack(self._packed)[0]
        return quantized.int_repr(), quantized.q_per_channel_scales().float()

    def forward(self, x: Tensor) -> Tensor:
        return _multiply_int8(x, self._input_step, _MAX_LEVEL + 1, self._packed)


class RowScaledInt8Linear(Int8Linear):
    """Divides each input row by its maximum, so that nothing is clipped."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__(weight)
        self.bias = None if bias is None else bias.detach().to(torch.float32, copy=True)

    def forward(self, x: Tensor) -> Tensor:
        rows, scales = self._scale_rows(x)
        output = super().forward(rows).mul_(scales)
        return output if self.bias is None else output.add_(self.bias)

    def _scale_rows(self, x: Tensor) -> tuple[Tensor, Tensor]:
        maxima = _get_row_maxima(x)
        return x / maxima, maxima


class HadamardInt8Linear(RowScaledInt8Linear):
    """Rotates the weight and the input by the same block Hadamard matrix, as in QuaRot.

    That preserves their product, and spreads outlier channels over their block.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__(weight if weight.is_meta else _rotate_blocks(weight.detach().float()), bias)

    def _scale_rows(self, x: Tensor) -> tuple[Tensor, Tensor]:
        # A matmul's summation order depends on the row count. Rounded to 20 bits, every sum is exact in any order.
        norms = torch.linalg.vector_norm(x, dim=-1, keepdim=True).clamp_min_(_MIN_SCALE)
        rows, maxima = super()._scale_rows(_rotate_blocks(_ROUNDING_OFFSET.addcdiv(x, norms).sub_(_ROUNDING_OFFSET)))
        return rows, maxima.mul_(norms)


def _quantize_weight(weight: Tensor) -> tuple[Tensor, Tensor]:
    # AVX2 adds the products of adjacent columns in int16. With 8-bit inputs, their weights may sum to 128 at most.
    scales = _get_row_maxima(weight).maximum(_get_row_maxima(weight[:, ::2] + weight[:, 1::2])) / _MAX_LEVEL
    return weight.div(scales).round_().to(torch.int8), scales[:, 0]


def _rotate_blocks(rows: Tensor) -> Tensor:
    return torch.mm(rows.reshape(-1, HADAMARD_SIZE), _HADAMARD).view(rows.shape)


def _get_row_maxima(rows: Tensor) -> Tensor:
    return rows.abs().amax(-1, keepdim=True).clamp_min_(_MIN_SCALE)
