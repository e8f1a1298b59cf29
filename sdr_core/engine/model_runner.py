"""Forward passes of a stock transformers model over token trees. All architecture-specific code is here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import AttentionInterface, PreTrainedModel

from sdr_core.engine.token_tree import TreeBatch, compute_attention
from sdr_core.errors import InputError

# Another architecture may keep state outside the KV cache, and would silently generate wrong text.
ARCHITECTURES = ("idefics3", "smolvlm", "qwen3_vl", "gemma3")
ATTENTION_NAME = "sdr_tree"


@dataclass(frozen=True)
class ImageInput:
    """The image tensors of a prompt, and their effect on positions and attention."""

    pixels: Mapping[str, Tensor]
    position_offsets: NDArray[np.int64]
    """(axes, prompt tokens): rotary position minus depth. Nonzero for Qwen3-VL's multimodal RoPE."""
    bidirectional_depths: NDArray[np.int64]
    """The depths of Gemma 3's image tokens, which also attend to later image tokens."""

    @classmethod
    def from_inputs(cls, model: PreTrainedModel, inputs: Mapping[str, Tensor]) -> ImageInput:
        ids = inputs["input_ids"]
        depths = positions = torch.arange(ids.shape[1])[None]
        if model.config.model_type == "qwen3_vl":
            positions = model.base_model.get_rope_index(**inputs)[0][:, 0]
        return cls(
            {name: tensor for name, tensor in inputs.items() if name.startswith(("pixel_", "image_"))},
            (positions - depths).numpy(),
            np.flatnonzero((ids == model.config.image_token_id) & (model.config.model_type == "gemma3")),
        )

    def get_positions(self, depths: NDArray[np.int64]) -> NDArray[np.int64]:
        return depths + self.position_offsets.take(depths, axis=1, mode="clip")


@dataclass(frozen=True)
class ForwardRequest:
    """One tree's part of a pass."""

    batch: TreeBatch
    image: ImageInput
    logit_rows: NDArray[np.int64]

    @property
    def is_prefill(self) -> bool:
        return bool(self.batch.depths[0] == 0)


@torch.inference_mode()
def run_forward(model: PreTrainedModel, requests: Sequence[ForwardRequest]) -> list[NDArray[np.float32]]:
    """Return the logits of each request's `logit_rows`, from one pass. A prefill request must be the only one."""
    logits = compute_requested_logits(model, requests, model).cpu().float()
    return [part.numpy() for part in logits.split([len(r.logit_rows) for r in requests])]


def compute_requested_logits(
    model: PreTrainedModel, requests: Sequence[ForwardRequest], call: Callable[..., Any]
) -> Tensor:
    """`call` is `model`, or a trainer's wrapper of it."""
    first, device = requests[0], model.device
    pixels = {}
    if first.is_prefill:
        pixels = {name: tensor.to(device) for name, tensor in first.image.pixels.items()}
        first.batch.enable_bidirectional_attention(first.image.bidirectional_depths)
    positions = torch.from_numpy(np.hstack([r.image.get_positions(r.batch.depths) for r in requests])).to(device)
    offsets = np.cumsum([0, *(len(r.batch.tokens) for r in requests[:-1])])
    logit_rows = np.hstack([offset + r.logit_rows for offset, r in zip(offsets, requests, strict=True)])
    with _use_tree_attention(model):
        return call(
            input_ids=torch.tensor([[token for r in requests for token in r.batch.tokens]], device=device),
            position_ids=positions[:, None] if len(positions) > 1 else positions,
            use_cache=False,
            logits_to_keep=torch.from_numpy(logit_rows).to(device),
            batches=[r.batch for r in requests],
            **pixels,
        ).logits[0]


def check_architecture(model: PreTrainedModel) -> None:
    if model.config.model_type not in ARCHITECTURES:
        raise InputError(
            f"model_type must be one of {', '.join(ARCHITECTURES)}, got {model.config.model_type!r}: "
            "serve this model with vLLM and pass its URL as the endpoint."
        )


@contextmanager
def _use_tree_attention(model: PreTrainedModel) -> Iterator[None]:
    """The public `set_attn_implementation` has no getter and traverses every module, which is too slow per pass."""
    config = model.get_decoder().config
    previous, config._attn_implementation = config._attn_implementation, ATTENTION_NAME
    try:
        yield
    finally:
        config._attn_implementation = previous


def _compute_tree_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    batches: Sequence[TreeBatch],
    scaling: float,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    query, key_value = query[0].transpose(0, 1), torch.cat([key[0].transpose(0, 1), value[0].transpose(0, 1)], 1)
    return compute_attention(batches, module.layer_idx, query, key_value, scaling, sliding_window)[None], None


AttentionInterface.register(ATTENTION_NAME, _compute_tree_attention)
