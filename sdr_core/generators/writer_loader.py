"""Loads a checkpoint's writer in the fastest form that the device supports."""

import os
from collections.abc import Sequence

import torch
from transformers import PreTrainedModel, ProcessorMixin

from sdr_core.acceleration import all_cores, guard_memory, optimize_for_inference, select_device, select_loading_dtype
from sdr_core.engine.fusion import fuse_layers
from sdr_core.engine.output_head import RestrictedHead
from sdr_core.engine.residual_rotation import quantize_decoder
from sdr_core.errors import InputError
from sdr_core.generators.weight_cache import WeightCache, discard_linear_weights, restore_weights
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.modeling.weights import load_base, load_processor, merge_adapter


def allows_approximation(checkpoint: Checkpoint) -> bool:
    """Only a writer whose every sentence must pass the consistency check is approximated, unless `SDR_EXACT` is 1."""
    if (value := os.environ.get("SDR_EXACT") or "0") not in ("0", "1"):
        raise InputError(f"SDR_EXACT must be 0 or 1, got {value!r}.")
    return value == "0" and checkpoint.is_calibrated


def select_weight_dtype(checkpoint: Checkpoint) -> torch.dtype:
    dtype = select_loading_dtype(select_device())
    return torch.int8 if allows_approximation(checkpoint) and dtype is torch.float16 else dtype


def load_writer(checkpoint: Checkpoint, vocabulary: Sequence[int] = ()) -> tuple[PreTrainedModel, ProcessorMixin]:
    """Return the model and its processor. A nonempty `vocabulary` restricts the output of an approximated model."""
    device, weight_dtype = select_device(), select_weight_dtype(checkpoint)
    dtype, vocabulary = select_loading_dtype(device), vocabulary if allows_approximation(checkpoint) else ()
    with guard_memory(), all_cores():
        # float16 and int8 layers are packed from the stored dtype, which stays memory-mapped until then.
        model = load_base(checkpoint.metadata.base, "auto" if dtype is torch.float16 else dtype)
        processor = load_processor(checkpoint.metadata.base, checkpoint.metadata.image_size)
        cache = WeightCache(model, checkpoint.adapter_directory, vocabulary) if weight_dtype is torch.int8 else None
        if cached_tensors := cache and cache.read_tensors():
            discard_linear_weights(model)
        elif checkpoint.adapter_directory:
            merge_adapter(model, checkpoint.adapter_directory, dtype)
        _optimize_model(model, device, weight_dtype, vocabulary, processor.tokenizer.bos_token_id)
        if cached_tensors:
            restore_weights(model, cached_tensors)
        elif cache:
            cache.write_tensors(model)
    return model, processor


@torch.no_grad()
def _optimize_model(
    model: PreTrainedModel,
    device: torch.device,
    weight_dtype: torch.dtype,
    vocabulary: Sequence[int],
    first_token: int | None,
) -> None:
    fuse_layers(model.get_decoder())
    if vocabulary:
        model.set_output_embeddings(RestrictedHead(model.get_output_embeddings(), vocabulary))
    if weight_dtype is torch.int8:
        quantize_decoder(model.get_decoder().requires_grad_(False), first_token)
    optimize_for_inference(model if device.type == "cpu" else model.to(device), weight_dtype)
