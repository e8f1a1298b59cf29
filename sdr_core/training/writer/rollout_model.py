"""A CPU inference copy of a model in training. The frozen weights are packed once, and only the adapter is updated."""

import copy
from typing import Any

import torch
from peft.tuners import lora
from torch import Tensor, nn
from torch.nn.functional import linear

from sdr_core.acceleration import optimize_for_inference, select_loading_dtype
from sdr_core.engine.fusion import FusedLayer, fuse_layers

# The original projections that each linear layer of a `FusedLayer` concatenates.
_FUSED_PROJECTIONS = {
    "query_key_value": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "out": ("self_attn.o_proj",),
    "gate_up": ("mlp.gate_proj", "mlp.up_proj"),
    "down": ("mlp.down_proj",),
}


class RolloutModel:
    def __init__(self, peft_model: Any) -> None:
        base = peft_model.get_base_model()
        adapted = {name: m for name, m in base.get_decoder().named_modules() if isinstance(m, lora.Linear)}
        # Packing the vision encoder would cost more memory than its one pass per image is worth, so it is shared.
        packed = {*base.get_decoder().parameters(), *base.lm_head.parameters()}
        memo: dict[int, object] = {id(weight): weight for weight in base.parameters() if weight not in packed}
        memo |= {id(layer): copy.deepcopy(layer.base_layer) for layer in adapted.values()}
        self._model = copy.deepcopy(base, memo).eval()
        # A trainer's patched `forward` would call the original model.
        vars(self._model).pop("forward", None)
        decoder = self._model.get_decoder()
        fuse_layers(decoder)
        text_model = nn.ModuleDict({"decoder": decoder, "lm_head": self._model.lm_head})
        for weight in text_model.parameters():
            weight.data = weight.data.to(select_loading_dtype(base.device))
        optimize_for_inference(text_model)
        self._model.lm_head = text_model["lm_head"]

        sources = {}
        for name, module in decoder.named_modules():
            for attribute, projections in _FUSED_PROJECTIONS.items() if isinstance(module, FusedLayer) else ():
                sources[f"{name}.{attribute}"] = [adapted.pop(f"{name}.{projection}") for projection in projections]
        sources |= {name: [layer] for name, layer in adapted.items()}
        self._hooks = [_LoraHook(decoder.get_submodule(name), layers) for name, layers in sources.items()]

    def synchronize(self) -> Any:
        """Returns the copy, with the adapter's current weights."""
        for hook in self._hooks:
            hook.copy_weights()
        return self._model


class _LoraHook:
    """Adds the low-rank updates of `sources`, concatenated, to the output of `module`."""

    def __init__(self, module: nn.Module, sources: list[Any]) -> None:
        self._sources = sources
        module.register_forward_hook(self._add_update)

    @torch.no_grad()
    def copy_weights(self) -> None:
        self._down = torch.cat([s.lora_A["default"].weight * s.scaling["default"] for s in self._sources])
        self._up = torch.block_diag(*(s.lora_B["default"].weight for s in self._sources))

    def _add_update(self, _module: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        return output.add_(linear(linear(inputs[0].to(self._down.dtype), self._down), self._up))
