"""A writer's base model, processor and adapter."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import AutoModelForImageTextToText, AutoProcessor
lazy from peft import PeftModel

from sdr_core.acceleration import guard_memory
from sdr_core.errors import InputError
from sdr_core.hub import load_pretrained

ADAPTER_WEIGHTS_FILE = "adapter_model.safetensors"


def load_base(name: str, dtype: torch.dtype | str) -> Any:
    with guard_memory():
        return load_pretrained(AutoModelForImageTextToText.from_pretrained, name, dtype=dtype)


def load_processor(name: str, image_size: int | None) -> Any:
    """With `image_size`, SmolVLM encodes one image of that size, instead of upscaling and tiling it."""
    processor = load_pretrained(AutoProcessor.from_pretrained, name, "tokenizer.json")
    images = processor.image_processor
    if image_size and hasattr(images, "do_image_splitting"):
        processor.image_seq_len = processor.image_seq_len * image_size**2 // images.max_image_size["longest_edge"] ** 2
        images.do_image_splitting = False
        images.size["longest_edge"] = images.max_image_size["longest_edge"] = image_size
    return processor


def load_adapter(model: Any, adapter: Path, trainable: bool = False) -> Any:
    """Wrap `model` with PEFT, for training."""
    with _translate_adapter_errors(adapter):
        return PeftModel.from_pretrained(model, adapter, is_trainable=trainable, torch_device="cpu")


@torch.no_grad()
def merge_adapter(model: Any, adapter: Path, dtype: torch.dtype) -> None:
    """Add a plain LoRA adapter to `model` in float32, and store the sums in `dtype`. Serving does not install PEFT."""
    with _translate_adapter_errors(adapter):
        config = json.loads((adapter / "adapter_config.json").read_bytes())
        tensors = load_file(adapter / ADAPTER_WEIGHTS_FILE)
        scale = config["lora_alpha"] / config["r"]
        for key in [key for key in tensors if key.endswith(".lora_A.weight")]:
            layer = model.get_submodule(key.removeprefix("base_model.model.").removesuffix(".lora_A.weight"))
            down, up = tensors.pop(key).float(), tensors.pop(key.replace("lora_A", "lora_B")).float()
            layer.weight.data = torch.addmm(layer.weight.float(), up, down, alpha=scale).to(dtype)
    if tensors or any(map(config.get, ("use_rslora", "rank_pattern", "alpha_pattern", "alora_invocation_tokens"))):
        raise InputError(f"The adapter in {adapter} is not plain LoRA: merge it with PEFT, and pass the merged model.")


@contextmanager
def _translate_adapter_errors(adapter: Path) -> Iterator[None]:
    if not (adapter / ADAPTER_WEIGHTS_FILE).exists():
        raise InputError(f"The checkpoint has no weights in {adapter}.")
    try:
        yield
    except (OSError, ValueError, KeyError, AttributeError, SafetensorError) as error:
        raise InputError(f"The adapter in {adapter} is damaged, or belongs to another base model.") from error
