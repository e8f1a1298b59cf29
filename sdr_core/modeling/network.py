"""The screener's network, which gives a score map for each output, and its file."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModel

from sdr_core.errors import InputError
from sdr_core.imaging.radiograph import Radiograph


def resize_film(radiograph: Radiograph, size: int) -> Tensor:
    """(1, size, size) grey levels."""
    return torch.from_numpy(np.array(radiograph.resize_to(size, size)))[None]


def pool_logits(maps: Tensor) -> Tensor:
    """(..., height, width) score maps -> (...) logits, by log-mean-exp."""
    return maps.logsumexp((-2, -1)) - math.log(maps.shape[-2] * maps.shape[-1])


class Network(nn.Module):
    def __init__(self, backbone: Any, output_count: int, input_size: int | None = None) -> None:
        """With `input_size`, films are resampled to that side before the backbone."""
        super().__init__()
        self.backbone, self.input_size = backbone, input_size
        width = getattr(backbone.config, "hidden_size", None) or backbone.timm_model.num_features
        self.patches = nn.Linear(width, output_count)
        self.whole = nn.Linear(width, output_count)

    def forward(self, films: Tensor) -> Tensor:
        """(films, 1, size, size) grey levels -> (films, outputs, height, width) score maps in float32."""
        films = films.float()
        films = (films - films.mean((2, 3), keepdim=True)) / (films.std((2, 3), keepdim=True) + 1e-3)
        if self.input_size:
            films = functional.interpolate(films, self.input_size, mode="bicubic")
        pixels = films.expand(-1, 3, -1, -1).to(self.backbone.dtype, memory_format=torch.channels_last)
        features = self.backbone(pixels).last_hidden_state
        if features.ndim == 3:
            side = math.isqrt(features.shape[1])
            grid = features[:, -side * side :].unflatten(1, (side, side))
        else:
            grid = features.permute(0, 2, 3, 1)
        with torch.autocast(grid.device.type, enabled=False):
            grid = grid.float()
            scores = self.patches(grid) + self.whole(grid.mean((1, 2), keepdim=True))
        return scores.permute(0, 3, 1, 2)


def save_network(network: Network, metadata: Mapping[str, Any], path: Path) -> None:
    """The backbone's matrices are stored as int8 rows with one scale each, which halves the file."""
    tensors = {}
    for name, value in network.state_dict().items():
        value = value.cpu().contiguous()
        if value.ndim == 2 and name.startswith("backbone"):
            scale = tensors[f"{name}.scale"] = value.float().abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            value = (value / scale).round().to(torch.int8)
        tensors[name] = value.half() if value.ndim > 2 else value
    backbone = {key: value for key, value in network.backbone.config.to_dict().items() if not key.startswith("_")}
    save_file(tensors, path, metadata={"screener": json.dumps({"backbone": backbone, **metadata})})


def load_network(path: Path) -> tuple[Network, dict[str, Any]]:
    """The network, in float32 on the CPU, and the metadata that was saved with it."""
    try:
        tensors = load_file(path)
        with safe_open(path, "pt") as file:
            metadata = json.loads(file.metadata()["screener"])
    except (OSError, SafetensorError, KeyError, TypeError) as error:
        raise InputError(f"The screener {path} is missing or damaged.") from error
    for name in [name for name, value in tensors.items() if value.dtype == torch.int8]:
        tensors[name] = tensors[name] * tensors.pop(f"{name}.scale")
    backbone = AutoModel.from_config(AutoConfig.for_model(**metadata.pop("backbone")))
    network = Network(backbone, len(tensors["whole.bias"]))
    network.load_state_dict(tensors)
    return network.eval(), metadata
