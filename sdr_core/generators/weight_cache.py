"""A disk cache of a writer's int8 weights and buffers, so that a later start does not compute them again."""

import hashlib
import zlib
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from sdr_core.acceleration import map_on_cores
from sdr_core.files import create_file_atomically, get_cache_directory
from sdr_core.quantization import HADAMARD_SIZE, Int8Linear

MAX_FILES = 3
"""Writing a file deletes the oldest beyond this count."""
_SAMPLED_VALUES = 64
"""The key reads this many values of each base tensor. Hashing all of them takes as long as the cache saves."""
_SOURCE_FILES = (
    "quantization.py",
    "packing.py",
    "modeling/weights.py",
    "engine/fusion.py",
    "engine/output_head.py",
    "engine/residual_rotation.py",
    "generators/writer_loader.py",
)


class WeightCache:
    """Its key covers the base weights, the adapter, the vocabulary, and the code that transforms them."""

    def __init__(self, base: nn.Module, adapter_directory: Path | None, vocabulary: Sequence[int]) -> None:
        key = hashlib.sha256(repr((version("torch"), version("transformers"), list(vocabulary))).encode())
        sources = [Path(__file__).parents[1] / name for name in _SOURCE_FILES]
        for path in [*sources, *(sorted(adapter_directory.glob("adapter_*")) if adapter_directory else ())]:
            # An unreadable adapter gives a new key, so `merge_adapter` reports it.
            with suppress(OSError):
                key.update(path.read_bytes())
        for tensor in (*base.parameters(), *base.buffers()):
            key.update(tensor.detach().flatten()[:_SAMPLED_VALUES].view(torch.uint8).numpy())
        self.path = get_cache_directory() / f"writer-{key.hexdigest()[:16]}.safetensors"
        # A layer that stays in float16 needs the merged weight.
        self._is_usable = all(m.in_features % HADAMARD_SIZE == 0 for m in base.modules() if type(m) is nn.Linear)

    def read_tensors(self) -> dict[str, Tensor]:
        """Empty if the file is missing or damaged."""
        with suppress(OSError, SafetensorError), safe_open(self.path, "pt", backend="pread") as file:
            tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
            if file.metadata() == _compute_checksums(tensors):
                return tensors
        return {}

    def write_tensors(self, model: nn.Module) -> None:
        """Does nothing if the cache directory is read-only or full."""
        if not self._is_usable:
            return
        with suppress(OSError, SafetensorError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with create_file_atomically(self.path) as temporary_path:
                tensors = {name: buffer.contiguous().clone() for name, buffer in model.named_buffers()}
                for name, layer in _find_int8_layers(model).items():
                    tensors[f"{name}.levels"], tensors[f"{name}.scales"] = layer.unpack_weight()
                save_file(tensors, temporary_path, _compute_checksums(tensors))
            paths = sorted(self.path.parent.glob("writer-*.safetensors"), key=lambda path: path.stat().st_mtime)
            for path in paths[:-MAX_FILES]:
                path.unlink()


def discard_linear_weights(model: nn.Module) -> None:
    """Move the weights to the meta device, where transforming them costs nothing. `restore_weights` must follow."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.weight = nn.Parameter(module.weight.to("meta"))


def restore_weights(model: nn.Module, tensors: dict[str, Tensor]) -> None:
    """Empties `tensors` as it packs them."""
    for name in dict(model.named_buffers()):
        module_name, _, attribute = name.rpartition(".")
        setattr(model.get_submodule(module_name), attribute, tensors.pop(name))
    layers = _find_int8_layers(model)
    map_on_cores(lambda n: layers[n].pack_weight(tensors.pop(f"{n}.levels"), tensors.pop(f"{n}.scales")), layers)


def _find_int8_layers(model: nn.Module) -> dict[str, Int8Linear]:
    return {name: module for name, module in model.named_modules() if isinstance(module, Int8Linear)}


def _compute_checksums(tensors: dict[str, Tensor]) -> dict[str, str]:
    return {name: str(zlib.crc32(tensor.flatten().view(torch.uint8).numpy())) for name, tensor in tensors.items()}
